"""Attempts that a host changes through an old instance, or through a queryset."""

import pytest

from kt_plugin import api
from kt_plugin.models import Attempt
from tests.classes import answer, assert_equals_replay, export

pytestmark = pytest.mark.usefixtures("live")


def test_a_regrade_goes_by_the_stored_mark_and_not_by_an_old_instances():
    (attempt,) = answer("1", event_id="e")
    api.regrade(course="c", event_id="e", correct=False)
    api.regrade(attempt=attempt, correct=True)
    assert Attempt.objects.get().correct


@pytest.mark.parametrize("change", [Attempt.save, lambda attempt: api.regrade(attempt=attempt, correct=False)])
def test_changing_an_old_instance_leaves_a_moved_answer_in_its_new_course(change):
    (attempt,) = answer("1")
    api.create_course(course="b", curriculum=attempt.student.course.curriculum)
    api.move_student(course="c", student="s", to="b")
    attempt.correct = False
    change(attempt)
    assert Attempt.objects.values_list("course__key", "correct").get() == ("b", False)


def test_a_regrade_of_a_deleted_attempt_is_refused():
    (attempt,) = answer("1")
    Attempt.objects.all().delete()
    with pytest.raises(api.NotFound):
        api.regrade(attempt=attempt, correct=False)


def test_answers_given_to_another_student_by_a_queryset_replay_both_and_follow_them():
    wrong = answer("110")[0].student
    api.create_course(course="b", curriculum="c")
    right = answer("1", course="b", start=5)[0].student
    Attempt.objects.filter(student=wrong).update(student=right)
    assert set(Attempt.objects.values_list("course__key", flat=True)) == {"b"}
    assert_equals_replay()


def test_marking_answers_right_by_a_queryset_replaces_their_partial_credit():
    api.record_attempt(course="c", student="s", problem="p", score=0.5)
    Attempt.objects.update(correct=True)
    assert [(row["correct"], row["score"]) for row in export("attempts")] == [("1", "1")]
