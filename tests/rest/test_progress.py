import math

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from kt_plugin import api
from kt_plugin.models import Problem, Skill
from kt_plugin.rest import limits
from tests.classes import answer, export, mark, simulated_course
from tests.rest.conftest import Caller, faults


def cells(rows, column):
    return sorted((row["student"], row["skill"], pytest.approx(float(row[column]), abs=1e-4)) for row in rows)


@pytest.mark.parametrize("limit", [1, 2, 3, 7, 12, 1000])
def test_pages_of_any_size_add_up_to_the_exports(teacher, limit):
    simulated_course(students=4)
    api.record_attempt(course="c", student="only untagged", problem="untagged", correct=True)
    for kind, column in (("mastery", "mastery"), ("predictions", "probability")):
        rows = teacher.rows(f"{kind}/", course="c", limit=limit)
        assert len(rows) == 12
        assert cells(rows, column) == cells(export(kind), column)


def test_rows_that_come_and_go_between_pages_move_no_other_row(teacher):
    for student in "abc":
        answer("1", student=student, skills=("x", "y"))
    first = teacher.get("mastery/", limit=3)
    answer("1", student="a", skills=("z",), start=1)
    api.erase_student(course="c", student="b")
    rest = teacher.get(first["next"])
    assert [row["student"] + row["skill"] for row in first["results"] + rest["results"]] == [
        "ax",
        "ay",
        "bx",
        "cx",
        "cy",
    ]
    assert rest["next"] is None


@pytest.mark.parametrize("window", [2, 5000])
def test_mastery_is_filtered_by_key_and_status(teacher, monkeypatch, window):
    monkeypatch.setattr(limits, "STATES_PER_PAGE", window)
    for student, marks in {"a": "0000", "b": "1", "c": "1", "d": "1", "e": "1" * 8}.items():
        answer(marks, student=student)
    answer("1", student="d", skills=("sub",), start=9)
    api.set_active(course="c", student="b", active=False)

    def found(**query):
        return [f"{row['student']} {row['skill']}" for row in teacher.rows("mastery/", course="c", **query)]

    assert found(status="mastered") == ["e add"]
    assert found(status="needs_help") == found(student="a") == ["a add"]
    assert found(skill="sub") == ["d sub"]
    assert found(active=False) == ["b add"]
    assert faults(teacher.expect(404, "get", "mastery/", course="c", skill="Sub")) == [(None, "skill")]


def test_the_key_of_a_merged_duplicate_still_finds_the_student(teacher):
    answer("1", student="old")
    answer("1", student="new", start=1)
    api.merge_students(course="c", duplicate="old", into="new")
    (row,) = teacher.rows("mastery/", course="c", student="old")
    assert (row["student"], row["attempts"]) == ("new", 2)


def test_history_is_in_the_order_answered_and_ends_at_todays_mastery(teacher):
    late, early = answer("10", start=5), answer("01", skills=("add", "sub"))
    steps = teacher.rows("mastery/history/", course="c", student="s", skill="add", limit=1)
    assert [step["attempt"] for step in steps] == [attempt.pk for attempt in early + late]
    assert steps[-1]["mastery"] == pytest.approx(api.mastery(course="c", student="s")["add"].mastery)
    assert len(teacher.rows("mastery/history/", course="c", student="s", limit=3)) == 6
    first = teacher.get("mastery/history/", course="c", student="s", limit=1)
    early[0].delete()
    assert faults(teacher.expect(409, "get", first["next"])) == [(None, "cursor")]


@pytest.mark.parametrize("limit", [1, 2, 3, 100])
@pytest.mark.parametrize(("name", "model"), [("problem", Problem), ("skill", Skill)])
def test_named_targets_are_predicted_as_the_python_api_does(teacher, name, model, limit):
    simulated_course(students=3)
    teacher.post("students/", {"course": "c", "key": "newcomer"})
    keys = list(model.objects.order_by("pk").values_list("key", flat=True)[:2])
    rows = teacher.rows("predictions/", course="c", limit=limit, **{name: keys})
    expected = api.predict_many(course="c", **{f"{name}s": keys})
    assert [(row["student"], row[name], row["probability"]) for row in rows] == [
        (each.student, getattr(each, name), pytest.approx(each.probability, abs=1e-5)) for each in expected
    ]


def test_an_explanation_sums_to_its_prediction(teacher):
    answer("1101")
    (row,) = teacher.rows("predictions/", course="c", student="s", problem="add-0")
    why = row["explanation"]
    assert why["base_rate"] + sum(part["change"] for part in why["contributions"]) == pytest.approx(row["probability"])
    logit = why["eikt_base_log_odds"] + sum(part["log_odds"] for part in why["eikt"])
    assert 1 / (1 + math.exp(-logit)) == pytest.approx(row["eikt"])
    assert teacher.rows("predictions/", explain=False)[0]["explanation"] is None


@pytest.mark.parametrize(
    ("query", "status", "field"),
    [
        ({"problem": "add-0", "skill": "add"}, 400, "problem"),
        ({"problem": ["add-0", "nothing"]}, 404, "problem"),
        ({"at": "2026-03-03T09:00:00Z"}, 400, "at"),
    ],
)
def test_a_question_that_cannot_be_predicted_is_refused(teacher, query, status, field):
    answer("1")
    assert faults(teacher.expect(status, "get", "predictions/", course="c", **query)) == [(None, field)]


def test_recommendations_are_those_of_the_python_api(teacher):
    answer("0010")
    rows = teacher.rows("recommendations/", course="c", student="s", count=2, target=0.5)
    expected = api.recommend(course="c", student="s", count=2, target=0.5)
    assert len(rows) == 2
    assert [row["problem"] for row in rows] == [each.problem for each in expected]
    assert faults(teacher.expect(400, "get", "recommendations/", course="c")) == [(None, "student")]


def test_a_student_reads_their_own_progress_in_every_course_without_knowing_a_key(make_user):
    pupil = Caller(make_user("pupil"))
    for course in ("c", "d"):
        answer("00", course=course, student=pupil.user)
        answer("1", course=course, student="classmate")
    for path in ("mastery/", "predictions/"):
        assert [(row["course"], row["student"]) for row in pupil.rows(path)] == [
            (course, f"user:{pupil.user.pk}") for course in ("c", "d")
        ]
    assert len(pupil.rows("mastery/history/", course="c")) == len(pupil.rows("recommendations/", course="c")) == 2


def test_lists_take_no_more_queries_for_a_larger_class(instructor):
    paths = ["mastery/", "predictions/", "attempts/", "flags/", "flags/rates/students/", "flags/rates/skills/"]
    counts = []
    for key, students in (("small", 2), ("large", 20)):
        simulated_course(key, students=students, skills=students // 2)
        answer("1" * 12 + "0", course=key)
        caller = instructor(key, key)
        with CaptureQueriesContext(connection) as queries:
            for path in (*paths, "students/", "skills/", "problems/"):
                assert caller.get(path, course=key)["results"]
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_proficiency_is_served_with_the_answer_the_list_and_the_history(teacher):
    for number in range(4):
        sent = {"course": "c", "student": "s", "problem": f"q{number}", "skills": ["add"], "score": 0.9}
        (after,) = teacher.post("attempts/", sent)["mastery"]
    expected, last = (
        api.mastery(course="c", student="s")["add"],
        teacher.rows("mastery/history/", course="c", student="s")[-1],
    )
    assert teacher.rows("mastery/", status="mastered") == [{**after, "course": "c"}]
    assert (after["mean_score"], after["stuck"], last["score"], last["correct"]) == (0.9, False, 0.9, False)
    for name in ("proficiency", "proficiency_low", "proficiency_high", "mastery"):
        assert after[name] == last[name] == getattr(expected, name)


def test_a_rounding_error_past_full_marks_is_full_marks(teacher):
    assert teacher.post("attempts/", {"course": "c", "student": "s", "problem": "q", "score": 1 + 2e-16})["correct"]


def test_one_list_judges_each_course_by_its_own_criterion(teacher):
    api.add_instructor(course="lenient", user=teacher.user)
    (lenient,) = teacher.rows("courses/", course="lenient")
    assert (lenient["mastered_from"], lenient["close_from"]) == (0.8, 0.6)
    changed = teacher.patch(f"courses/{lenient['id']}/", {"mastered_from": 0.7})
    assert (changed["mastered_from"], changed["close_from"]) == (0.7, 0.5)
    for course in ("c", "lenient"):
        mark([0.75] * 8, course)
    assert [(row["course"], row["status"]) for row in teacher.rows("mastery/")] == [
        ("c", "close"),
        ("lenient", "mastered"),
    ]
    refused = teacher.patch(f"courses/{lenient['id']}/", {"title": "New", "mastered_from": 0.72}, 400)
    assert faults(refused) == [(None, "mastered_from")]
    assert teacher.get(f"courses/{lenient['id']}/") == changed
    assert faults(teacher.patch(f"courses/{lenient['id']}/", {"close_from": 0.3}, 400)) == [(None, "mastered_from")]
    assert teacher.patch(f"courses/{lenient['id']}/", {"mastered_from": None}) == lenient
