"""Students who were erased, moved or merged here, while the host still has their rows."""

import pytest
from django.test import override_settings
from django.utils import timezone

from kt_plugin import api
from kt_plugin.models import Attempt, Student
from kt_plugin.services.people import erasure
from tests.classes import assert_equals_replay, run
from tests.sources.school import mapped, marks


@pytest.fixture(params=["user", "user.username"])
def ann(request, school):
    """Ann as the API names her, whether the source gives users or keys."""
    by_key = request.param != "user"
    with mapped(student=request.param), mapped("ROSTER", student="students.username" if by_key else "students"):
        school.a.students.add(school.ann)
        yield "ann" if by_key else school.ann


def test_an_erased_students_old_answers_and_name_do_not_come_back(school, ann):
    rows = school.answer("11")
    api.erase_student(course="a", student=ann)
    run("kt_backfill")
    rows[0].correct = False
    rows[0].save()
    school.a.save()
    assert (marks(), Student.objects.count()) == ("", 0)
    school.answer("0", answered_at=timezone.now())
    run("kt_backfill")
    assert marks() == "0"


def test_an_erased_students_undated_answers_do_not_come_back(school, ann):
    with mapped(timestamp=None):
        (row,) = school.answer("1")
        api.erase_student(course="a", student=ann)
        row.save()
        school.answer("0")
        run("kt_backfill")
    assert marks() == "0"


def test_a_user_who_is_erased_before_the_first_backfill_stays_out(school):
    school.answer_silently("11")
    assert api.erase_student(student=school.ann) == 0
    run("kt_backfill")
    assert (marks(), Student.objects.count()) == ("", 0)


def test_deleting_the_user_leaves_nothing(school):
    school.a.students.add(school.ann)
    school.answer("11")
    school.ann.delete()
    run("kt_backfill")
    assert (marks(), Student.objects.count()) == ("", 0)


def test_a_moved_student_is_not_duplicated(school, ann):
    rows = school.answer("11")
    api.create_course(course="elsewhere")
    api.move_student(course="a", student=ann, to="elsewhere")
    rows[0].correct = False
    rows[0].save()
    school.answer("1")
    school.answer_silently("0")
    run("kt_backfill")
    assert Student.objects.get().course.key == "elsewhere"
    assert marks(course__key="elsewhere", problem__curriculum__key="elsewhere") == marks() == "0110"
    assert_equals_replay()


def test_a_merged_student_and_the_answers_that_both_had_are_not_duplicated(school, ann):
    shared, _ = school.answer("10")
    api.record_attempt(course="a", student="S-17", problem="q0", correct=True, timestamp=shared.answered_at)
    api.merge_students(course="a", duplicate=ann, into="S-17")
    school.answer("1")
    run("kt_backfill")
    assert (Student.objects.get().key, marks()) == ("S-17", "101")
    assert_equals_replay()


def test_a_moved_student_who_is_erased_does_not_come_back_in_the_course_that_they_left(school):
    api.link_student(course="a", student="S-17", user=school.ann)
    school.answer("11")
    erasure.erase([api.move_student(course="a", student="S-17", to="b")])
    run("kt_backfill")
    assert (marks(), Student.objects.count()) == ("", 0)


def test_a_roster_row_of_a_merged_duplicate_does_not_unlink_the_student(school):
    accounts = {"course": lambda row: "a", "user": lambda row: row if row == school.ann else None}
    with mapped("ROSTER", model="auth.User", student="username", **accounts):
        run("kt_backfill")
        api.merge_students(course="a", duplicate="bob", into="ann")
        for _night in range(2):
            run("kt_backfill")
            assert Student.objects.get().user == school.ann


def test_twin_rows_that_a_merge_counted_once_stay_so_and_can_be_regraded(school):
    with mapped(student="user.username"):
        (first,), (twin,) = (school.answer("1", user=user) for user in (school.ann, school.bob))
        twin.answered_at, twin.question = first.answered_at, first.question
        twin.save()
        api.merge_students(course="a", duplicate="bob", into="ann")
        twin.save(), run("kt_backfill")
        assert marks() == "1"
        twin.correct = False
        twin.save(), run("kt_backfill")
        assert marks() == "0"
        twin.question = school.questions[3]
        twin.save()
        assert Attempt.objects.count() == 2


def test_a_twin_row_keeps_the_answer_when_the_other_row_is_deleted(school):
    with mapped(student="user.username"):
        (first,), (twin,) = (school.answer("1", user=user) for user in (school.ann, school.bob))
        twin.answered_at, twin.question = first.answered_at, first.question
        twin.save()
        api.merge_students(course="a", duplicate="bob", into="ann")
        first.delete()
        assert marks() == "1"
        twin.delete()
        assert marks() == ""


def test_erased_rows_stay_erased_when_the_host_gives_them_another_course_or_key(school):
    with mapped(student="user.username"):
        school.answer("10")
        api.erase_student(course="a", student="ann")
        school.ann.username = "renamed"
        school.ann.save(), run("kt_backfill")
        school.a.answers.update(section=school.b), run("kt_backfill")
    assert marks() == ""


def test_a_moved_student_gives_up_their_key_when_the_host_lists_someone_else_under_it(school):
    roster = {"model": "practice.Answer", "course": "section.key", "student": lambda row: "1", "user": "user"}
    with override_settings(KT_PLUGIN={"ROSTER": [roster]}):
        school.answer("?")
        api.move_student(course="a", student="1", to="b")
        school.answer("?", section=school.b, user=school.bob)
    assert {each.user: each.key == "1" for each in Student.objects.all()} == {school.ann: False, school.bob: True}
