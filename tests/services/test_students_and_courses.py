import io
from datetime import timedelta

import pytest

from kt_plugin import access, api
from kt_plugin.models import Attempt, Course, Curriculum, Flag, Import, Problem, Student, Verdict
from kt_plugin.services import verdicts
from tests.classes import START, answer, assert_equals_replay, export, run
from tests.importing.files import load, table, undo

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


@pytest.mark.parametrize(("duplicate", "into"), ["ab", "ba"])
def test_of_two_verdicts_on_one_answer_a_merge_keeps_the_later_with_both_notes(duplicate, into):
    for day, (student, decision) in enumerate({"a": "confirmed", "b": "dismissed"}.items()):
        attempt, at = answer("0", student=student)[0], START + timedelta(days=day)
        Verdict.objects.create(attempt=attempt, decision=decision, note=f"Of {student}", given_at=at)
    api.merge_students(course="c", duplicate=duplicate, into=into)
    assert Verdict.objects.values_list("attempt", "decision", "note").get() == (
        Attempt.objects.get().pk,
        "dismissed",
        "Of a\nOf b",
    )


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
    assert (list(access.joinable_curricula(owner)), list(access.receptive_curricula(owner))) == ([curriculum], [])

    api.remove_instructor(course="c", user=owner)
    assert not access.visible(Course, owner)


def test_a_move_does_not_merge_two_people_who_have_one_key():
    answer("1", student="1", student_name="Simulated Ann")
    answer("0", course="b", student="1", student_name="Simulated Bob")
    with pytest.raises(api.Conflict, match="Simulated Bob"):
        api.move_student(course="c", student="1", to="b")
    assert (len(export("attempts")), len(export("attempts", "b"))) == (1, 1)

    Student.objects.filter(course__key="b").update(name="ann, simulated")
    api.move_student(course="c", student="1", to="b")
    assert len(export("attempts", "b")) == 2


def test_a_move_that_finds_one_student_by_key_and_another_by_account_is_refused(make_user):
    user = make_user("pupil")
    answer("1"), answer("1", course="b"), answer("1", course="b", student=user)
    api.link_student(course="c", student="s", user=user)
    with pytest.raises(api.Conflict, match="Merge"):
        api.move_student(course="c", student="s", to="b")
    assert Student.objects.count() == 3


def test_a_move_finds_the_student_under_a_key_from_before_a_merge():
    answer("1", student="old"), answer("1", "b", "old", start=1), answer("1", "b", "new", start=2)
    api.merge_students(course="b", duplicate="old", into="new")
    api.move_student(course="c", student="old", to="b", merge=True)
    assert [row["student"] for row in export("attempts", "b")] == ["new"] * 3


def test_a_merged_student_is_active_if_either_record_was():
    answer("1", student="old"), answer("1", student="new", start=1)
    api.set_active(course="c", student="old", active=False)
    api.merge_students(course="c", duplicate="new", into="old")
    assert Student.objects.get().active


def test_an_event_that_a_merge_dropped_as_a_twin_is_still_known_when_it_is_sent_again():
    answer("1", student="new"), answer("1", student="old", event_id="e")
    api.merge_students(course="c", duplicate="old", into="new")
    answer("1", student="old", event_id="e")
    assert Attempt.objects.count() == 1


@pytest.mark.parametrize("course", ["c", "b"])
def test_undoing_an_import_keeps_an_answer_that_a_merged_record_had_from_elsewhere(course):
    rows = [f"s,add-{n},1,{(START + timedelta(minutes=n)).isoformat()}" for n in range(2)]
    imported = load(table("student,problem,correct,timestamp", *rows))
    if course == "c":
        answer("1", student="live")
        api.merge_students(course="c", duplicate="live", into="s")
    else:
        load(table("student,problem,correct,timestamp", rows[0]), "b")
        api.move_student(course="b", student="s", to="c", merge=True)
    undo(imported)
    assert [row["problem"] for row in export("attempts")] == ["add-0"]
    assert_equals_replay()


@pytest.mark.parametrize("by_account", [False, True])
def test_answers_sent_to_the_old_course_follow_a_moved_student(make_user, by_account):
    student = make_user("pupil") if by_account else "s"
    answer("1", student=student, event_id="e")
    api.move_student(course="c", student=student, to=api.create_course(course="b", curriculum="c"))
    answer("1", student=student, event_id="e"), answer("0", student=student, start=1)

    assert Student.objects.get().course.key == "b"
    assert api.mastery(course="b", student=student)["add"].attempts == 2


def test_rest_does_not_follow_a_student_into_someone_elses_course(make_user, client):
    answer("1")
    api.move_student(course="c", student="s", to=api.create_course(course="b"))
    api.add_instructor(course="c", user=(teacher := make_user("teacher")))
    client.force_login(teacher)
    body = {"course": "c", "student": "s", "problem": "p", "correct": True}
    assert client.post("/kt/api/v1/attempts/", body, content_type="application/json").status_code == 409
    assert Attempt.objects.count() == 1


def test_undoing_an_import_leaves_an_answer_that_also_came_live():
    api.import_file(course="c", file=io.BytesIO(b"student,problem,correct,event_id\ns,p,1,e\ns,q,1,f\n"))
    api.record_attempt(course="c", student="s", problem="p", correct=True, event_id="e")
    api.undo_import(course="c", import_id=Import.objects.get().pk)
    assert Attempt.objects.get().event_id == "e"


def test_a_moved_course_keeps_tags_of_problems_that_nobody_has_answered_yet():
    api.import_qmatrix(course="c", file=io.BytesIO(b"problem,skill\nnext-week,adding\n"))
    api.move_course(course="c", curriculum=api.create_course(course="other").curriculum)
    api.record_attempt(course="c", student="s", problem="next-week", correct=True)
    assert list(api.mastery(course="c", student="s")) == ["adding"]
