"""Proficiency, statuses and partial credit through the Python API, the signal and the exports."""

import io
from decimal import Decimal

import numpy as np
import pytest

from kt_plugin import api
from kt_plugin.models import Attempt, Course, ErrorScore, Flag
from kt_plugin.services.training import trainer
from tests.classes import answer, assert_equals_replay, export, mark

pytestmark = pytest.mark.usefixtures("live")


def standing(student="s", course="c"):
    return api.mastery(course=course, student=student)["add"]


def test_twelve_marks_of_90_percent_are_mastered_and_no_errors(heard):
    mark([0.9] * 12)
    row = standing()
    assert (row.status, row.attempts, row.right, row.mean_score, row.stuck) == ("mastered", 12, 0, 0.9, False)
    assert row.proficiency_low < 0.8 < row.proficiency < row.proficiency_high
    assert row.mastery > 0.95
    assert Flag.objects.count() == ErrorScore.objects.count() == 0
    (sent,) = heard["skill_mastered"]
    assert sent["proficiency"] >= 0.8
    (exported,) = export("mastery")
    for name in ("proficiency", "proficiency_low", "proficiency_high", "mean_score", "stuck"):
        assert float(exported[name]) == getattr(row, name)
    assert_equals_replay()


@pytest.mark.parametrize("score", [sum([0.1] * 10) - 1e-16, 1.0000000000000002, Decimal("0.9999999")])
def test_a_sum_that_misses_full_marks_by_rounding_is_full_marks(score):
    api.record_attempt(course="c", student="live", problem="p", score=score, correct=True)
    api.import_file(course="c", file=io.BytesIO(f"student,problem,score\nfile,p,{score}".encode()))
    assert list(Attempt.objects.values_list("correct", "score")) == [(True, None)] * 2


@pytest.mark.parametrize("score", [1.001, -0.001, float("nan"), float("inf"), "1"])
def test_a_score_out_of_range_is_still_refused(score):
    with pytest.raises(api.InvalidInput, match="score must be a number from 0 to 1"):
        api.record_attempt(course="c", student="s", problem="p", score=score)


def test_a_criterion_is_one_courses_and_applies_at_once():
    for course in ("c", "other"):
        api.create_course(course=course, curriculum="shared")
        mark([0.75] * 8, course)
    assert standing().status == "close"
    api.set_criterion(course="c", mastered_from=0.7)
    assert (standing().status, standing(course="other").status) == ("mastered", "close")
    assert Course.objects.values_list("mastered_from", "close_from").get(key="c") == (0.7, 0.5)
    assert {each.reason for each in api.recommend(course="c", student="s")} == {"review"}
    api.set_criterion(course="c", mastered_from=0.95, close_from=0.8)
    assert export("mastery")[0]["status"] == "needs_help"
    api.set_criterion(course="c", mastered_from=None)
    assert standing().status == "close"


def test_the_sites_criterion_holds_where_a_course_has_none(settings):
    mark([0.75] * 8)
    settings.KT_PLUGIN = {"MASTERED_FROM": 0.75}
    assert standing().status == "mastered"


@pytest.mark.parametrize(
    ("given", "why"),
    [
        ({"mastered_from": 80}, "from 0 to 1"),
        ({"mastered_from": 0.83}, "from 0.50 to 0.95, in steps of 0.05"),
        ({"mastered_from": 0.7, "close_from": 0.7}, "below Mastered"),
        ({"mastered_from": None, "close_from": 0.5}, "mastered_from too"),
    ],
)
def test_a_bad_criterion_is_refused(given, why):
    api.create_course(course="c")
    with pytest.raises(api.InvalidInput, match=why):
        api.set_criterion(course="c", **given)
    assert Course.objects.get().mastered_from is None


def test_the_signal_follows_the_courses_criterion(heard):
    api.create_course(course="c")
    api.set_criterion(course="c", mastered_from=0.95)
    answer("1" * 8)
    assert [sent["attempt"].problem.key for sent in heard["skill_mastered"]] == ["add-7"]


def test_the_signal_is_sent_when_work_on_another_skill_tips_one_over(heard):
    answer("0111")
    assert standing().status == "close"
    answer("1" * 8, skills=["other"], start=10)
    assert standing().status == "mastered"
    (sent,) = (each for each in heard["skill_mastered"] if each["skill"].key == "add")
    assert sent["attempt"].problem.key.startswith("other")


def test_a_student_who_keeps_failing_one_problem_is_stuck_until_they_solve_it():
    answer("0" * 25, problem="p")
    assert (standing().attempts, standing().stuck) == (1, True)
    assert_equals_replay()
    answer("1", problem="p", start=25)
    assert not standing().stuck


def test_the_skills_export_pools_active_students():
    for student, marks in {"a": "000", "b": "111", "c": "110", "gone": "000"}.items():
        answer(marks, student=student)
    api.set_active(course="c", student="gone", active=False)
    (row,) = export("skills")
    assert (row["skill"], row["students"]) == ("add", "3")
    assert float(row["proficiency_low"]) < 5 / 9 < float(row["proficiency_high"])
    assert float(row["proficiency"]) == pytest.approx(5 / 9, abs=0.05)


def test_other_work_announces_a_skill_at_most_once(heard):
    answer("1011")
    levels = []
    for spell in range(4):
        answer(("1" if spell % 2 == 0 else "0") * 12, skills=[f"other{spell}"], start=10 + 12 * spell)
        levels.append(standing().status)
    assert levels == ["mastered", "close"] * 2
    assert [sent["skill"].key for sent in heard["skill_mastered"]].count("add") == 1


def test_a_course_with_no_full_marks_is_trained_and_its_predictions_are_of_full_marks():
    random = np.random.default_rng(0)
    marks = np.clip(
        random.normal(0.7, 0.12, (90, 1)) + random.normal(0, 0.1, (90, 40)) + [0.15, -0.25] * 20, 0.05, 0.95
    )
    rows = [f"s{s},p{p},k{p // 10},{marks[s, p]:.2f}" for s, p in np.ndindex(marks.shape) if s or p % 10 < 4]
    api.import_file(course="c", file=io.BytesIO("\n".join(["student,problem,skills,score", *rows]).encode()))
    run = trainer.train(Course.objects.get().curriculum_id)
    assert run.outcome == "activated", run.reason
    assert run.scores["models"]["bkt"]["log_loss"] < 0.01
    api.set_criterion(course="c", mastered_from=0.95)
    (best,) = api.recommend(course="c", student="s0", count=1, target=0.45)
    assert int(best.problem[1:]) % 2 == 1
