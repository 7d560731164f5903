"""Whose course a key stands for, as teachers and the host choose, change and reuse keys."""

from contextlib import nullcontext

import pytest
from django.conf import settings
from django.test import override_settings

from kt_plugin import api
from kt_plugin.models import Attempt, Course, Student
from tests.classes import answer, assert_equals_replay, run
from tests.importing.files import load, plain
from tests.rest.conftest import Caller
from tests.sources.school import mapped, marks, unheard
from tutor_site.practice.models import Section, Unit


def names(user):
    return sorted({row["student_name"] or row["student"] for row in Caller(user).rows("attempts/")})


def only(*kinds):
    return override_settings(KT_PLUGIN={kind: settings.KT_PLUGIN[kind] for kind in kinds})


def rename(section, key):
    section.key = key
    section.save()


@pytest.fixture
def early(make_user):
    """Has made the course "wanted", and put a student of their own in it."""
    caller = Caller(make_user("early", "add_course"))
    caller.post("courses/", {"key": "wanted"})
    caller.post("attempts/", {"course": "wanted", "student": "own", "problem": "mine", "correct": True})
    return caller.user


@pytest.mark.parametrize("heard", [True, False])
@pytest.mark.parametrize("kinds", [("SOURCES", "INSTRUCTORS"), ("SOURCES", "INSTRUCTORS", "COURSES", "ROSTER")])
def test_a_key_that_a_teacher_took_first_gives_them_nothing(school, early, kinds, heard):
    with only(*kinds):
        with nullcontext() if heard else unheard():
            section = Section.objects.create(key="wanted", unit=school.unit)
            school.answer("1", section=section)
            section.teachers.add(school.bob)
        assert names(early) == ["own"]
        run("kt_backfill")
    assert (names(early), names(school.bob)) == (["own"], ["ann"])
    assert [row["title"] for row in Caller(early).rows("courses/")] == ["wanted"]


@pytest.mark.parametrize("steps", ["add record", "record add", "record create add", "import add"])
def test_nor_does_it_on_a_host_that_uses_the_python_api(make_user, early, steps):
    teacher = make_user("teacher")
    actions = {
        "add": lambda: api.add_instructor(course="wanted", user=teacher),
        "create": lambda: api.create_course(course="wanted"),
        "record": lambda: answer("1", "wanted", "pupil"),
        "import": lambda: load(plain("pupil,p,1"), "wanted"),
    }
    for step in steps.split():
        actions[step]()
    assert (names(early), names(teacher)) == (["own"], ["pupil"])
    assert_equals_replay()


def test_a_teacher_whom_the_host_names_keeps_the_course_that_they_made(make_user, early):
    colleague = make_user("colleague")
    for user in (early, colleague):
        api.add_instructor(course="wanted", user=user)
    assert names(colleague) == ["own"]


@pytest.mark.parametrize("door", ["mapping", "api"])
def test_a_curriculum_key_that_a_teacher_took_first_gives_them_nothing(school, early, door):
    if door == "api":
        api.create_course(course="hosts", curriculum="wanted")
    else:
        Section.objects.create(key="hosts", unit=Unit.objects.create(key="wanted"))
    answer("1", "hosts")
    assert [row["key"] for row in Caller(early).rows("problems/")] == ["mine"]


@pytest.mark.parametrize("heard", [True, False])
@pytest.mark.parametrize("by_function", [False, True])
def test_a_course_follows_its_row_to_a_new_key_and_the_old_key_starts_afresh(school, make_user, by_function, heard):
    key = {"course": lambda row: getattr(row, "section", row).key} if by_function else {}
    with mapped(**key), mapped("COURSES", **key), mapped("INSTRUCTORS", **key), mapped("ROSTER", **key):
        run("kt_backfill")
        teacher, successor = make_user("teacher"), make_user("successor")
        school.a.teachers.add(teacher)
        school.answer("1"), school.answer("0", user=school.bob), load(plain("cat,p,1", "dan,p,1"), "a")
        api.regrade(attempt=Attempt.objects.get(student__user=school.bob), correct=True)
        api.erase_student(course="a", student="dan"), api.erase_student(course="a", student=f"user:{school.ann.pk}")
        with nullcontext() if heard else unheard():
            rename(school.a, "a-2026")
            Section.objects.create(key="a", unit=school.unit).teachers.add(successor)
        for _run in range(2):
            assert (names(teacher), names(successor)) == (["bob", "cat"], [])
            run("kt_backfill")
    assert marks(course__key="a-2026") == "11"
    assert load(plain("dan,p,1"), "a-2026").left_out == {"erased": 1}
    assert load(plain("dan,p,1"), "a").stored == 1


def test_two_courses_can_swap_keys(school):
    school.answer("1"), school.answer("00", section=school.b)
    for old, new in ("ax", "ba", "xb"):
        Section.objects.filter(key=old).update(key=new)
    run("kt_backfill")
    assert (marks(course__key="b"), marks(course__key="a"), Course.objects.count()) == ("1", "00", 2)


def test_with_only_answers_mapped_a_new_key_is_followed_at_once(school):
    with only("SOURCES"):
        section = Section.objects.create(key="new", unit=school.unit)
        school.answer("1", section=section)
        rename(section, "newer")
    assert marks(course__key="newer") == "1"


def test_a_deleted_rows_key_gives_the_next_course_none_of_its_students(school):
    load(plain("cat,p,1"), "a")
    school.a.delete()
    Section.objects.create(key="a", unit=school.unit).teachers.add(school.bob)
    assert (names(school.bob), Attempt.objects.count()) == ([], 1)


def test_rows_that_share_a_key_share_a_course_when_one_of_them_goes(school):
    with only("COURSES"), mapped("COURSES", course=lambda section: "all"):
        run("kt_backfill")
        answer("1", "all")
        for section in (school.a, school.b):
            section.save()
            section.delete()
            run("kt_backfill")
            assert marks(course__key="all") == "1"


@pytest.mark.parametrize("how", ["remove", "clear", "reverse"])
def test_a_moved_students_new_answers_do_not_reach_a_teacher_who_has_left_their_course(school, make_user, how):
    old, new = make_user("old"), make_user("new")
    old.sections_taught.set([school.a, school.b])
    school.a.teachers.add(new), school.a.students.add(school.ann)
    api.move_student(course="a", student=school.ann, to="b")
    school.answer("1")
    assert (names(old), names(new)) == (["ann"], [])

    course = Course.objects.get(key="a")
    with unheard():
        school.a.teachers.remove(old)
    {"remove": lambda: None, "clear": course.instructors.clear, "reverse": lambda: old.kt_courses.remove(course)}[how]()
    run("kt_backfill")
    school.answer("0"), answer("0", "a", school.ann, start=500)
    assert (marks(course__key="b"), marks(course__key="a"), names(new)) == ("1", "00", ["ann"])


def test_a_moved_student_still_reads_their_progress_in_the_hosts_course(school, client):
    school.a.students.add(school.ann)
    school.answer("111")
    api.move_student(course="a", student=school.ann, to="b")
    who = {"course": "a", "student": school.ann}
    assert api.mastery(**who)["add"].attempts == 3
    assert api.predict(**who, problem="q3") == api.predict(**who | {"course": "b"}, problem="q3")
    assert [row["attempts"] for row in Caller(school.ann).rows("mastery/", course="a")] == [3]
    client.force_login(school.ann)
    assert "3 of 3" in client.get("/practice/").content.decode()


def test_saving_a_merged_duplicates_roster_row_keeps_the_link(school):
    rows = {"model": "practice.Answer", "course": "section.key", "student": "question.key"}
    roster = rows | {"user": lambda row: row.user if row.question.key == "q0" else None}
    with override_settings(KT_PLUGIN={"ROSTER": [roster]}):
        own, duplicate = school.answer("??")
        api.merge_students(course="a", duplicate="q1", into="q0")
        duplicate.save()
        assert Student.objects.get().user == school.ann
        own.user = school.bob
        own.save()
        assert Student.objects.get().user == school.bob


def test_inviting_the_real_teacher_or_enrolling_their_students_first_gains_nothing(make_user, early):
    teacher = make_user("teacher")
    Course.objects.get(key="wanted").instructors.add(teacher)
    Caller(early).post("students/", {"course": "wanted", "key": "pupil"})
    api.record_attempt(course="wanted", student="pupil", problem="mine", correct=True)
    answer("1", "wanted", "gone"), api.erase_student(course="wanted", student="gone")
    api.add_instructor(course="wanted", user=teacher)
    assert (names(early), marks(course__key="wanted")) == (["own"], "1")
    with pytest.raises(api.Conflict, match="erased"):
        answer("1", "wanted", "gone")


def test_a_course_from_before_choices_were_recorded_is_not_adopted_by_a_new_row(school, early):
    Course.objects.filter(key="wanted").update(key_chosen=None, chosen_by=None)
    school.answer("1", section=Section.objects.create(key="wanted", unit=school.unit))
    assert names(early) == ["own"]


def test_a_live_answer_notices_a_key_that_was_reused_with_no_signal(school):
    school.a.teachers.add(school.bob)
    Section.objects.filter(key="a").update(key="old")
    with unheard():
        section = Section.objects.create(key="a", unit=school.unit)
    school.answer("1", section=section)
    assert (names(school.bob), marks(course__key="a")) == ([], "1")
