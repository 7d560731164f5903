"""Two children are never joined unasked, and what a merge counted once stays so."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from kt_plugin import api
from kt_plugin.models import Attempt, Problem, Student
from tests.classes import answer, assert_equals_replay, export
from tests.importing.files import load, marks, moodle, plain, table, timed
from tests.pages.conftest import Teacher
from tests.rest.conftest import Caller

pytestmark = pytest.mark.usefixtures("live")


@pytest.mark.parametrize("names", [("", ""), ("Ann", ""), ("", "Ann"), ("Ann", "Bob"), ("Maria", "Jose Maria")])
@pytest.mark.parametrize("door", ["api", "rest", "page"])
def test_a_move_asks_before_it_joins_two_students_who_only_share_a_key(client, make_user, names, door):
    teacher = Teacher(client, make_user("teacher"))
    answer("1", student="1", student_name=names[0]), answer("0", "d", "1", start=1, student_name=names[1])
    api.add_instructor(course="d", user=teacher.user)
    pk, section = teacher.student("1").pk, Student.objects.get(course__key="d").course_id

    def move(**choice):
        if door == "page":
            return teacher.posts(f"students/{pk}/move/", section=section, **choice)
        if door == "rest":
            return Caller(teacher.user).send("post", f"students/{pk}/move/", {"course": "d", **choice}).content.decode()
        try:
            return api.move_student(course="c", student="1", to="d", **choice)
        except api.Conflict as refusal:
            return str(refusal)

    assert "If that is the same person" in move()
    assert marks("d") == {"1": "0"}
    move(merge=True)
    assert marks("d") == {"1": "10"}


def test_a_students_other_keys_go_with_them_but_not_onto_someone_else():
    for number, key in enumerate(("s", "old", "taken")):
        answer("1", student=key, start=number)
    answer("0", "d", "taken")
    for key in ("old", "taken"):
        api.merge_students(course="c", duplicate=key, into="s")
    api.move_student(course="c", student="s", to="d")
    answer("0", "d", "old", start=5), answer("0", "d", "taken", start=6)
    assert marks("d") == {"s": "1110", "taken": "00"}


@pytest.mark.parametrize("moved", [False, True])
def test_a_resend_of_either_twin_adds_nothing(moved):
    for student in ("old", "new"):
        answer("1", student=student, event_id=student)
    file = table(
        "student,problem,correct,timestamp,event_id",
        *(f"{key},add-0,1,2026-03-02 09:00,{key}" for key in ("old", "new")),
    )
    api.merge_students(course="c", duplicate="new", into="old")
    course = "d" if moved else "c"
    if moved:
        api.move_student(course="c", student="old", to=api.create_course(course="d"))
    for where, student in [("c", "old"), ("c", "new"), (course, "new")]:
        assert answer("1", where, student, event_id=student) == [Attempt.objects.get()]
    assert load(file, course).already_there == 2
    assert not api.regrade(course="c", event_id="new", correct=False).correct
    assert_equals_replay()


def test_a_file_that_holds_both_keys_adds_nothing_after_the_merge():
    both = timed("old,p,1,05", "old,p,1,05", "new,p,1,05", "new,p,1,05", "new,q,0,06")
    load(both)
    api.merge_students(course="c", duplicate="new", into="old")
    assert (load(both).stored, sorted(marks()["old"])) == (0, [*"011"])


def test_a_quiz_sat_under_two_emails_counts_once_in_the_course_that_the_student_moves_to():
    load(moodle(old="10"), quiz="Quiz"), load(moodle(new="10"), quiz="Quiz")
    api.merge_students(course="c", duplicate="new@example.com", into="old@example.com")
    api.move_student(course="c", student="old@example.com", to=api.create_course(course="d", curriculum="c"))
    assert (load(moodle(new="10"), "d", quiz="Quiz").stored, marks("d")) == (0, {"old": "10"})


@pytest.mark.parametrize(
    ("theirs", "undated", "expected"),
    [
        (["p,1", "q,0", "r,1"], None, "101"),
        (["p,1", "q,0"], "twice", "1010"),
        (["r,1"], None, "101"),
        (["q,0", "r,1"], None, None),
        (["q,0", "r,1"], "once", "101"),
        (["q,0", "r,1"], "twice", "1001"),
    ],
)
def test_undated_answers_that_both_records_hold_do_not_double_unasked(theirs, undated, expected):
    load(plain("old,p,1", "old,q,0")), load(plain(*(f"new,{row}" for row in theirs)))
    if expected:
        api.merge_students(course="c", duplicate="new", into="old", undated=undated)
    else:
        with pytest.raises(api.Conflict, match="once or twice"):
            api.merge_students(course="c", duplicate="new", into="old")
    assert marks() == ({"old": expected} if expected else {"old": "10", "new": "01"})
    assert_equals_replay()


def test_moving_a_course_takes_no_more_queries_for_more_problems():
    def queries(size):
        rows = (f"s{n % 3},q{n},Title {n},k{n % 7},1" for n in range(size))
        load(table("student,problem,problem_title,skills,correct", *rows), f"c{size}")
        before, target = export("attempts", f"c{size}"), api.create_course(course=f"to{size}").curriculum
        with CaptureQueriesContext(connection) as seen:
            api.move_course(course=f"c{size}", curriculum=target)
        assert export("attempts", f"c{size}") == before
        assert Problem.objects.filter(curriculum=target).count() == size
        return len(seen)

    assert queries(100) <= queries(10) + 2


def test_answers_that_a_student_took_along_stay_theirs_when_someone_else_has_their_key(make_user):
    teacher, file = make_user("teacher"), timed("1,p,1,05")
    for course in "cd":
        api.add_instructor(course=course, user=teacher)
    load(file), answer("1", student="1", event_id="e")
    api.move_student(course="c", student="1", to="d")
    api.remove_instructor(course="c", user=teacher)
    for _before_and_after_a_newcomer in range(2):
        api.record_attempt(course="c", student="1", problem="add-0", correct=True, event_id="e")
        assert load(file).left_out == {"moved": 1}
        answer("0", student="1", timestamp=None)
    assert (marks(), marks("d")) == ({"1": "00"}, {"1": "11"})


def test_a_move_that_is_taken_back_frees_the_key_and_rows_that_were_left_out_can_be_uploaded():
    answer("1", student="1"), api.create_course(course="d")
    api.move_student(course="c", student="1", to="d")
    file = plain("1,p,0", "2,p,0")
    assert load(file).left_out == {"moved": 1}
    api.move_student(course="d", student="1", to="c")
    load(file), answer("1", "d", "1", start=1)
    assert (marks(), marks("d")) == ({"1": "10", "2": "0"}, {"1": "1"})


def test_a_copy_without_times_does_not_double_unasked_nor_when_both_keys_are_uploaded_again():
    load(timed("old,p,1,01", "old,q,0,02")), load(plain("new,p,1", "new,q,0"))
    with pytest.raises(api.Conflict, match="once or twice"):
        api.merge_students(course="c", duplicate="new", into="old")
    api.merge_students(course="c", duplicate="new", into="old", undated="once")
    load(plain("old,p,1", "old,q,0", "new,p,1", "new,q,0"))
    assert marks() == {"old": "10"}
