from datetime import timedelta

import pytest
from django.db import connection

from kt_plugin import api
from kt_plugin.models import Attempt, Course, Flag, Problem, Student
from tests.classes import START, answer, assert_equals_replay
from tests.rest.conftest import faults

ANSWER = {"course": "c", "student": "s", "problem": "p", "skills": ["add"], "correct": True}


def test_posting_answers_with_the_mastery_that_the_python_api_then_gives(teacher):
    answer("10", skills=("other",))
    sent = {**ANSWER, "skills": ["sub", "add"], "timestamp": "2026-03-02T11:30:00.123456+01:00", "duration": 4.5}
    before = api.predict(course="c", student="s", problem="p", skills=sent["skills"], at=START + timedelta(minutes=90))
    receipt = teacher.post("attempts/", {**sent, "hints": 0, "attempt_number": 1, "student_name": "Simulated 1"})
    now = api.mastery(course="c", student="s")
    assert [(row["skill"], row["mastery"]) for row in receipt["mastery"]] == [
        (k, now[k].mastery) for k in ("add", "sub")
    ]
    assert receipt["probability"] == pytest.approx(before.probability, abs=1e-4)
    assert receipt["timestamp"] == "2026-03-02T10:30:00.123456Z"
    assert (receipt["scored"], receipt["flag"], receipt["student_name"]) == (True, None, "Simulated 1")
    assert teacher.get(f"attempts/{receipt['id']}/").items() <= receipt.items()


@pytest.mark.parametrize("atomic", [False, True])
def test_posting_answers_with_the_flag_that_it_raised(teacher, monkeypatch, atomic):
    monkeypatch.setitem(connection.settings_dict, "ATOMIC_REQUESTS", atomic)
    answer("1" * 12)
    receipt = teacher.post("attempts/", {**ANSWER, "correct": False, "timestamp": "2026-03-02T09:13:00Z"})
    assert receipt["flag"] == {"kind": "slip", "reason": Flag.objects.get(pk=receipt["id"]).reason}
    assert receipt["mastery"][0]["attempts"] == 13


def test_a_repeated_event_is_200_and_a_changed_one_409(teacher):
    first = teacher.post("attempts/", {**ANSWER, "event_id": 7})
    again = teacher.post("attempts/", {**ANSWER, "event_id": "7"}, 200)
    assert again == {**first, "created": False}
    assert faults(teacher.post("attempts/", {**ANSWER, "event_id": 7, "correct": 0}, 409)) == [(None, "correct")]
    assert Attempt.objects.get().correct


def test_differing_skills_are_reported_and_the_attempt_is_stored(teacher):
    assert not teacher.post("attempts/", ANSWER)["skills_differ"]
    receipt = teacher.post("attempts/", {**ANSWER, "skills": "sub~~mul"})
    assert (receipt["skills_differ"], receipt["skills"]) == (True, ["add"])


def test_an_answer_may_name_only_skills_or_only_a_problem(teacher):
    assert teacher.post("attempts/", {**ANSWER, "problem": None})["problem"] is None
    assert teacher.post("attempts/", {**ANSWER, "skills": None})["mastery"] == []
    assert [row["key"] for row in teacher.rows("problems/")] == ["p"]


def test_posting_never_creates_a_course(instructor):
    founder = instructor("founder", "c", "add_course")
    assert faults(founder.post("attempts/", {**ANSWER, "course": "new"}, 404)) == [(None, "course")]
    assert faults(founder.post("attempts/batch/", [ANSWER, {**ANSWER, "course": "C"}], 404)) == [(1, "course")]
    assert (Course.objects.count(), Attempt.objects.count()) == (1, 0)


@pytest.mark.parametrize("path", ["attempts/", "attempts/batch/"])
@pytest.mark.parametrize(("permissions", "tags"), [((), []), (("change_shared_curriculum",), ["add"])])
def test_an_attempt_tags_a_shared_problem_only_with_the_permission(instructor, path, permissions, tags):
    caller = instructor("teacher", "c", *permissions)
    api.create_course(course="theirs", curriculum="c")
    api.record_attempt(course="theirs", student="t", problem="p", correct=True)
    caller.post(path, ANSWER if path == "attempts/" else [ANSWER])
    assert [skill.key for skill in Problem.objects.get().skills.all()] == tags


def test_a_batch_answers_in_the_order_sent(teacher):
    batch = [{**ANSWER, "student": f"s{n % 3}", "problem": f"p{n}", "event_id": n} for n in range(9)]
    results = teacher.post("attempts/batch/", [*batch, batch[0]])["results"]
    assert [(row["event_id"], row["created"]) for row in results] == [*((str(n), True) for n in range(9)), ("0", False)]
    assert {(row["student"], row["mastery"][0]["student"], row["mastery"][0]["attempts"]) for row in results} == {
        (key, key, 3) for key in ("s0", "s1", "s2")
    }
    assert not any(row["created"] for row in teacher.post("attempts/batch/", batch, 200)["results"])
    assert teacher.post("attempts/batch/", [], 200) == {"results": []}
    assert_equals_replay()


@pytest.mark.parametrize(
    ("bad", "status", "expected"),
    [
        ([{**ANSWER, "score": 2, "hints": -1}, ANSWER, 5], 400, [(1, "score"), (1, "hints"), (3, None)]),
        ([{**ANSWER, "score": 0.5}], 400, [(1, "score")]),
        ([{**ANSWER, "event_id": "e", "correct": False}], 409, [(1, "correct")]),
    ],
)
def test_a_refused_batch_names_index_and_field_and_stores_nothing(teacher, bad, status, expected):
    assert faults(teacher.post("attempts/batch/", [{**ANSWER, "event_id": "e"}, *bad], status)) == expected
    assert [model.objects.count() for model in (Attempt, Student, Problem)] == [0, 0, 0]


def test_regrading_and_deleting_replay_the_student(teacher):
    first, second, _third = answer("101")
    receipt = teacher.patch(f"attempts/{second.pk}/", {"correct": True})
    assert (receipt["correct"], receipt["mastery"][0]["right"]) == (True, 3)
    assert teacher.patch(f"attempts/{second.pk}/", {"score": 0.5})["score"] == 0.5
    assert faults(teacher.patch(f"attempts/{second.pk}/", {}, 400)) == [(None, "correct")]
    teacher.expect(204, "delete", f"attempts/{first.pk}/")
    teacher.expect(404, "get", f"attempts/{first.pk}/")
    assert api.mastery(course="c", student="s")["add"].attempts == 2
    assert_equals_replay()


def test_the_log_is_filtered_by_key_and_time(teacher):
    ids = [each.pk for each in answer("10") + answer("1", student="a/b ?", skills=("add", "sub"), event_id="e")]

    def found(**query):
        return [ids.index(row["id"]) for row in teacher.rows("attempts/", course="c", limit=1, **query)]

    assert found() == found(skill="add") == [0, 1, 2]
    assert found(order="newest") == [2, 1, 0]
    assert found(student="a/b ?") == found(skill="sub") == found(event_id="e") == [2]
    assert found(correct=False) == found(problem="add-1") == found(since="2026-03-02T09:01:00Z") == [1]
    assert found(until="2026-03-02T09:01:00Z", retry="false") == [0, 2]
    assert faults(teacher.expect(404, "get", "attempts/", course="c", student="S")) == [(None, "student")]
    assert faults(teacher.expect(400, "get", "attempts/", student="s")) == [(None, "student")]
