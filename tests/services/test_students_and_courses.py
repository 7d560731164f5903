import pytest

from kt_plugin import access, api
from kt_plugin.models import Attempt, Course, Curriculum, Flag, Problem, Student, Verdict
from kt_plugin.services import verdicts
from tests.classes import answer, assert_equals_replay, export, run

pytestmark = pytest.mark.usefixtures("live")


def test_a_new_course_gets_content_of_its_own_even_if_a_curriculum_has_its_key():
    api.create_course(course="section", curriculum="c")
    answer("1", course="section"), answer("1")
    assert Problem.objects.count() == 2
    with pytest.raises(api.Conflict):
        api.create_course(course="c")
    assert Curriculum.objects.count() == 2


def test_a_course_moves_to_another_curriculum_whose_tags_win():
    answer("110")
    answer("1", course="other", problem="add-0", skills=["sums"])
    run("kt_train")
    api.move_course(course="c", curriculum="other")

    assert {key: row.attempts for key, row in api.mastery(course="c", student="s").items()} == {"add": 2, "sums": 1}
    assert set(Attempt.objects.values_list("problem__curriculum__key", flat=True)) == {"other"}
    assert_equals_replay()


@pytest.mark.parametrize("curriculum", ["c", None])
def test_a_student_moves_with_their_history_and_verdicts(curriculum):
    answer("1111111110")
    verdicts.give_verdict(Flag.objects.all(), "confirmed")
    before = export("mastery")
    api.create_course(course="b", curriculum=curriculum)
    api.move_student(course="c", student="s", to="b")

    assert (export("mastery"), export("attempts"), export("mastery", "b")) == ([], [], before)
    assert Verdict.objects.get().attempt.course.key == "b"
    assert_equals_replay()


def test_a_move_that_would_clash_changes_nothing():
    answer("1", event_id="e"), answer("0", course="b", student="t", event_id="e")
    with pytest.raises(api.Conflict, match="event id"):
        api.move_student(course="c", student="s", to="b")
    assert len(export("attempts")) == 1


def test_merging_counts_shared_answers_once_and_the_old_key_finds_the_student():
    answer("110", student="old@example.com")
    answer("11011", student="new@example.com")
    answer("0", student="old@example.com", start=20)
    api.merge_students(course="c", duplicate="old@example.com", into="new@example.com")
    answer("1", student="old@example.com", start=30)

    assert Student.objects.get().key == "new@example.com"
    assert api.mastery(course="c", student="old@example.com")["add"].attempts == 7
    assert_equals_replay()


def test_two_accounts_are_never_merged_or_linked_to_one_student(make_user):
    one, two = make_user("one"), make_user("two")
    answer("1", student=one), answer("1", student=two)
    with pytest.raises(api.Conflict):
        api.merge_students(course="c", duplicate=one, into=two)
    with pytest.raises(api.Conflict):
        api.link_student(course="c", student=one, user=two)
    assert Student.objects.count() == 2


def test_a_verdict_outlasts_retraining_and_even_its_flag(heard):
    attempts = answer("1111111110")
    (flag,) = Flag.objects.all()
    verdicts.give_verdict([flag], "confirmed")
    verdicts.give_verdict([flag], "dismissed", note="The key was wrong.")
    run("kt_train"), run("kt_rebuild")
    api.regrade(attempt=attempts[-1], correct=True)

    verdict = Verdict.objects.get()
    assert (verdict.decision, verdict.note, verdict.reason) == ("dismissed", "The key was wrong.", flag.reason)
    assert (Flag.objects.count(), len(heard["carelessness_flagged"])) == (0, 1)


def test_changing_a_curriculum_that_others_use_takes_a_further_permission(make_user):
    owner, colleague = make_user("owner"), make_user("colleague", "change_shared_curriculum")
    api.add_instructor(course="c", user=owner)
    curriculum = Curriculum.objects.get()
    assert [access.may_change_curriculum(user, curriculum) for user in (owner, colleague)] == [True, False]

    api.add_instructor(course=api.create_course(course="b", curriculum="c"), user=colleague)
    assert [access.may_change_curriculum(user, curriculum) for user in (owner, colleague)] == [False, True]
    assert not access.joinable_curricula(owner)

    api.remove_instructor(course="c", user=owner)
    assert not access.visible(Course, owner)
