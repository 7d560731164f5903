import pytest

from kt_plugin import api
from kt_plugin.models import Change, Problem, Student
from tests.classes import answer, assert_equals_replay, run
from tests.formats.files import upload
from tests.importing.files import counts, everything, load, moodle, plain, table, tags, undo


def enrol(*rows, **choices):
    return api.import_roster(course="c", file=upload(table("student,name,section", *rows)), **choices)


def tag(header, *rows, **choices):
    return api.import_qmatrix(course="c", file=upload(table(header, *rows)), **choices)


def test_a_roster_enrols_renames_and_deactivates_and_can_be_undone():
    load(moodle(ann="1", bo="1", gone="0"), quiz="w")
    before, rows = everything(), ["ann@example.com,Ann Renamed,", "bo@example.com,,", "cy@example.com,Cy,"]
    preview = enrol(*rows, dry_run=True)
    assert (counts(preview), preview.unlisted, everything()) == ((1, 1, 1), 1, before)
    outcome = enrol(*rows, deactivate_unlisted=True)
    assert sorted(Student.objects.values_list("name", "active")) == [
        ("Ann Renamed", True),
        ("Bo Pupil", True),
        ("Cy", True),
        ("Gone Pupil", False),
    ]
    undo(outcome)
    assert everything() == before


def test_a_roster_keeps_its_students_when_their_answers_are_undone():
    outcome = load(moodle(ann="1", bo="1"), quiz="w")
    enrol("ann@example.com,Ann Pupil,")
    undo(outcome)
    assert list(Student.objects.values_list("name", flat=True)) == ["Ann Pupil"]


def test_one_section_of_a_roster_can_be_chosen():
    rows = ["ann,Ann,7A", ["bo", "Bo", "7B, Chess"]]
    with pytest.raises(api.InvalidInput, match="Its sections are: 7A"):
        enrol(*rows, section="7C")
    assert enrol(*rows, section="7B").left_out == {"section": 1}
    assert Student.objects.get().key == "bo"


def test_a_roster_brings_back_no_erased_moved_or_merged_student():
    rows = ["ann,Ann,", "bo,Bo,", "cy,Cy,", "cy2,Cy,"]
    enrol(*rows)
    api.erase_student(course="c", student="ann")
    assert "Ann" not in str(list(Change.objects.values()))
    api.move_student(course="c", student="bo", to=api.create_course(course="other"))
    api.merge_students(course="c", duplicate="cy", into="cy2")
    assert enrol(*rows).left_out == {"erased": 1, "moved": 1}
    assert list(Student.objects.filter(course__key="c").values_list("key", flat=True)) == ["cy2"]


@pytest.mark.parametrize(
    ("file", "choices", "expected"),
    [
        (("problem,skill", "p,c"), {"add": True}, ["a", "b", "c"]),
        (("problem,skill", "p,c"), {}, ["c"]),
        (("problem,skill", "p,"), {}, []),
        (("problem,skill,Skill 2", "p,A,c"), {}, ["a", "c"]),
        (("problem,skill,skill", "p,b,c"), {}, ["b", "c"]),
        (("problem,skill,", "p,b,c"), {}, ["b", "c"]),
        (("problem,skill", "p,c"), {"replace": True}, ["c"]),
        (("problem,b,c", "p,0,1"), {}, ["a", "c"]),
    ],
)
def test_a_q_matrix_changes_only_the_problems_that_it_lists_and_can_be_undone(file, choices, expected):
    for problem in "pq":
        answer("1", problem=problem, skills=("a", "b"))
    before = everything()
    outcome = tag(*file, **choices)
    assert tags() == {"p": expected, "q": ["a", "b"]}
    assert_equals_replay()
    undo(outcome)
    assert everything() == before
    assert_equals_replay()


def test_without_the_right_to_tag_a_q_matrix_only_adds_problems():
    load(plain("ann,old,1"))
    outcome = tag("problem,problem_title,skill", "old,Old,a", "new,New,b", may_tag=False)
    assert (outcome.left_out, tags()) == ({"shared": 1}, {"old": [], "new": ["b"]})
    assert Problem.objects.get(key="old").title == ""


@pytest.mark.parametrize("shape", [(), ("--wide",)])
def test_a_q_matrix_goes_out_and_comes_in_unchanged(tmp_path, shape):
    for problem, skills in {"=p": ("-x", "a,b"), "007": ("NA",)}.items():
        answer("1", problem=problem, skills=skills)
    file = tmp_path / "tags.csv"
    file.write_text(run("kt_qmatrix", "--course", "c", *shape), newline="")
    assert "'=p" in file.read_text()
    assert run("kt_qmatrix", str(file), "--course", "c").startswith("0 new problems, 2 already there.")
    run("kt_qmatrix", str(file), "--course", "copy")
    assert run("kt_qmatrix", "--course", "copy", *shape) == run("kt_qmatrix", "--course", "c", *shape)


def test_the_roster_command(tmp_path):
    file = tmp_path / "class.csv"
    file.write_text(table("login,name", "ann,Ann"))
    assert run("kt_roster", str(file), "--course", "c", "--map", "student=login").startswith("1 new student.")
    assert Student.objects.get().name == "Ann"
