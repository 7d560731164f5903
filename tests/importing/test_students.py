"""Who a file's students are, and which course each goes to."""

import pytest

from kt_plugin import api
from kt_plugin.models import Attempt, Course, FormerKey, Import, StagedUpload, Student
from tests.classes import assert_equals_replay, run
from tests.formats.files import upload
from tests.importing.files import counts, everything, load, marks, moodle, table, undo


def enrol(header, *rows, course="c", **choices):
    return api.import_roster(course=course, file=upload(table(header, *rows)), **choices)


def students(course="c"):
    return sorted(Student.objects.filter(course__key=course).values_list("key", flat=True))


@pytest.mark.parametrize(
    "roster",
    [
        ("student,name", "ANN@Example.com,Annie"),
        ("Student,Email", "A. P.,Ann@example.com"),
        ("Name", '"Pupil, Ann"'),
        ("student,name,email", "s1,,ann@example.com"),
    ],
)
@pytest.mark.parametrize("roster_first", [True, False])
def test_a_roster_and_a_quiz_have_the_same_student(roster, roster_first):
    api.create_course(course="c")
    empty = everything()
    steps = [
        lambda: api.import_roster(course="c", file=upload("\n".join(roster))),
        lambda: load(moodle(ann="10"), quiz="w"),
    ]
    outcomes = [step() for step in steps[:: 1 if roster_first else -1]]
    assert (Student.objects.count(), Attempt.objects.count()) == (1, 2)
    outcomes.append(load(moodle(ann="11"), quiz="w"))
    assert counts(outcomes[-1]) == (0, 1, 1)
    for outcome in outcomes:
        undo(outcome)
    assert (everything(), FormerKey.objects.count()) == (empty, 0)


def test_children_who_share_a_parents_address_stay_apart():
    enrol("Student,Email", "Ida Ash,home@x.org", "Jo Ash,home@x.org")
    enrol("Student,Email", "Kit Oak,oak@x.org")
    enrol("Student,Email", "Lu Oak,oak@x.org")
    assert students() == ["Ida Ash", "Jo Ash", "Kit Oak", "Lu Oak"]


@pytest.mark.parametrize("row", ["9,Ida Ash", "Ida Ashe,", "Ida May Ash,"])
def test_one_who_only_looks_like_a_stored_student_is_named_and_can_be_matched(row):
    enrol("student,name", "ida@x.org,Ida Ash", "jo@x.org,Jo Elm")
    file = table("student,name,Q1,Q2", f"{row},1,0")
    preview = load(file, quiz="w", dry_run=True)
    assert (preview.new_students, "looks like Ida Ash (ida@x.org)" in str(preview)) == (1, True)
    outcome = load(file, quiz="w", match="all")
    load(file, quiz="v")
    assert marks() == {"ida": "1010"}
    assert "Ida" not in str(Import.objects.get(pk=outcome.import_id).outcome)


def test_a_name_that_two_students_have_matches_neither_and_a_match_can_be_declined():
    enrol("student,name", "1,Ida Ash", "2,Ida Ash", "3,Jo Elm")
    load(table("Student,Q1,Q2", "Ida Ash,1,0", "Jo Elm,1,0"), quiz="w", match="none")
    assert students() == ["1", "2", "3", "Ida Ash", "Jo Elm"]


def test_the_page_offers_to_match(teacher):
    enrol("student,name", "1,Ida Ash", "2,Jo Elm")
    page = teacher.upload(table("Student,Q1,Q2", "ash ida,1,0", "Joe Elm,0,1"))
    assert "Joe Elm is Jo Elm (2)" in page
    assert teacher.page.context["first"]["visible_fields"][2].value() == ["ash ida"]
    assert "Your choices changed" in teacher.press(match=["ash ida", "Joe Elm"])
    teacher.press()
    assert marks() == {"1": "10", "2": "01"}


@pytest.mark.parametrize(
    ("key", "again"), [("Ida@X.org", "IDA@x.ORG,"), ("Ida Ash", "ASH IDA,"), ("ida@x.org", "Ida Ash,Ida@x.org")]
)
def test_an_erased_student_in_other_capitals_stays_erased(teacher, key, again):
    load(table("Student,Q1,Q2", f"{key},1,0", "Jo,1,1"), quiz="w")
    api.erase_student(course="c", student=key)
    file = table("Student,Email,Q1,Q2", f"{again},1,0", "Jo,,1,1")
    assert load(file, quiz="w").left_out == {"erased": 2}
    assert enrol("Student,Email", again, "Jo,").left_out == {"erased": 1}
    assert "ida" not in teacher.upload(file).casefold().replace("novalidate", "")
    assert students() == ["Jo"]


def test_listing_an_inactive_student_again_says_so():
    enrol("student,name", "1,Ida Ash", "2,Jo Elm")
    enrol("student", "2", deactivate_unlisted=True)
    for outcome in (enrol("student", "1"), load(table("student,Q1,Q2", "1,1,0"), quiz="w")):
        assert "inactive, so the class's pages do not show them: “Ida Ash”" in str(outcome)
    outcome = enrol("student", "1", reactivate=True)
    assert Student.objects.get(key="1").active
    undo(outcome)
    assert not Student.objects.get(key="1").active


@pytest.fixture
def sections(teacher):
    Course.objects.update(title="Maths 7A")
    for key in "bd":
        api.create_course(course=key, curriculum="maths", title=f"Maths 7{key.upper()}")
    api.add_instructor(course="b", user=teacher.course.instructors.get())


BY_SECTION = table("Student,Class,Q1,Q2", "ida,7A,1,0", "jo,7b,0,1", "kit,7D,1,1", "lu,9Z,0,0")


def test_one_file_goes_to_each_sections_course_and_is_undone_there(sections, tmp_path):
    (tmp_path / "Week 1.csv").write_text(BY_SECTION)
    assert "other sections: 2" in run("kt_import", str(tmp_path / "Week 1.csv"), "--course", "c", "--dry-run")
    said = run("kt_import", str(tmp_path / "Week 1.csv"), "--course", "c", "--split")
    assert [marks(key) for key in "cbd"] == [{"ida": "10"}, {"jo": "01"}, {"kit": "11"}]
    assert all(text in said for text in ("6 new answers", "Maths 7B: 2 new answers", "In no course: “lu”"))
    assert counts(load(BY_SECTION.replace("0,1", "1,1"), name="Week 1.csv", quiz="Week 1", split=True)) == (0, 1, 5)
    assert_equals_replay()
    for record in Import.objects.filter(course__key="c"):
        run("kt_undo", str(record.pk), "--all-sections")
    assert not Attempt.objects.exists()


def test_the_rosters_say_where_each_student_goes(sections):
    enrol("email,name,group", "ann@example.com,Ann,7A", "bo@example.com,Bo,7B", "cy@example.com,Cy,7D", split=True)
    load(moodle(ann="1", bo="0", cy="1"), quiz="w", split=True)
    assert [marks(key) for key in "cbd"] == [{"ann": "1"}, {"bo": "0"}, {"cy": "1"}]
    # A newcomer goes where the rest of their section is.
    load(table("Email,Set,Q1,Q2", "bo@example.com,Red,1,1", "di@example.com,Red,0,0"), quiz="v", split=True)
    assert marks("b") == {"bo": "011", "di": "00"}


def test_the_page_splits_a_file_among_the_courses_that_the_user_teaches(sections, teacher):
    page = teacher.upload(BY_SECTION)
    assert "Maths 7B: 2 new answers" in page
    assert "Maths 7D" not in page
    assert "This file also went to" in teacher.press()
    assert [marks(key) for key in "cbd"] == [{"ida": "10"}, {"jo": "01"}, {}]
    teacher.post(teacher.url("undo_import", teacher.course.imports.get().pk), {"all": "on"})
    assert not Attempt.objects.exists()
    teacher.upload(BY_SECTION)
    assert "8 new answers" in teacher.press("preview", split="")


def test_a_class_whose_keys_another_class_also_has_is_not_sent_there_unasked(sections, teacher):
    enrol("student", "1", "2", "3", course="b")
    teacher.upload(table("Student,Q1,Q2", "1,1,0", "2,1,0", "3,1,0"))
    teacher.press()
    assert (len(marks()), marks("b")) == (3, {})


def test_a_waiting_file_goes_when_a_student_of_another_section_is_erased(sections, teacher):
    enrol("student", "jo", course="b")
    teacher.upload(BY_SECTION)
    api.erase_student(course="b", student="jo")
    assert not StagedUpload.objects.exists()


def test_a_namesake_in_another_section_is_another_child(sections):
    enrol("student", "Sam")
    load(table("Name,Class,Q1,Q2", "Sam,7B,0,0", "Ida,7A,1,1"), quiz="w", split=True)
    assert (marks(), marks("b")) == ({"Ida": "11"}, {"Sam": "00"})


def test_an_id_under_another_childs_name_stops_a_sheet():
    load(table("Student No,Name,Q1,Q2", "14,Ida Ash,1,1"), quiz="w")
    shifted = table("Student No,Name,Q1,Q2", "14,Jo Elm,0,0", "15,Ida Ash,1,0")
    with pytest.raises(api.Conflict, match="has that id as “Ida Ash”"):
        load(shifted, quiz="v")
    load(shifted, quiz="v", mapping={"student": "Name"})
    assert marks() == {"14": "1110", "Jo Elm": "00"}


@pytest.mark.parametrize(
    "rows", [("14,Sam Ash,0,0", "21,Ida Ash,1,1"), ("14,Abe Ash,0,0", "28,Ida Ash,1,1"), ("14,Sam Ash,0,0",)]
)
def test_so_does_a_brothers_or_a_sisters_but_not_a_new_surname(rows):
    header = "Student No,Name,Q1,Q2"
    load(table(header, "14,Ida Ash,1,1", "21,Sam Ash,0,0"), quiz="w")
    with pytest.raises(api.Conflict, match="has that id as “Ida Ash”"):
        load(table(header, *rows), quiz="v")
    load(table(header, "14,Ida Elm,1,0", "21,Sam J Ash,0,1"), quiz="v")
    assert marks() == {"14": "1110", "21": "0001"}


def test_an_id_in_other_capitals_is_only_offered():
    enrol("student,name", "ab1,Ida Ash")
    assert "AB1 looks like Ida Ash (ab1)" in str(load(table("Student,Q1,Q2", "AB1,1,0"), quiz="w", dry_run=True))
