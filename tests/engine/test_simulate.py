import json
import operator
import re
from datetime import UTC, datetime, timedelta
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

from kt_plugin.engine.simulate import simulate
from kt_plugin.errors import InvalidInput
from tests.conftest import ROOT

FRACTIONS = json.loads((ROOT / "fixtures" / "fractions.json").read_text(encoding="utf-8"))
OPERATIONS = {"+": operator.add, "-": operator.sub, "\N{MULTIPLICATION SIGN}": operator.mul, "÷": operator.truediv}


def test_the_seed_decides_the_class():
    pd.testing.assert_frame_equal(simulate(seed=3).log, simulate(seed=3).log)
    assert not simulate(seed=3).log.equals(simulate(seed=4).log)


def test_answers_follow_the_true_bkt_parameters():
    simulation = simulate(students=8000, skills=3, answers_per_skill=4, rushed_share=0, retry_share=0)
    for skill, log in simulation.log.groupby("skills", observed=True):
        true = simulation.skills.loc[skill]
        known = log["known"].to_numpy().reshape(-1, 4)
        assert known.mean(axis=0) == pytest.approx(1 - (1 - true.prior) * (1 - true.learn) ** np.arange(4), abs=0.02)
        assert (np.diff(known.astype(int)) >= 0).all()
        assert log["correct"][~log["known"]].mean() == pytest.approx(true.guess, abs=0.015)
        assert log["correct"][log["known"]].mean() == pytest.approx(1 - true.slip, abs=0.015)


def test_every_wrong_first_attempt_has_a_cause_that_fits_it():
    log = simulate(students=200, slip=0.1).log
    assert ((log["cause"] != "") == (~log["correct"] & (log["attempt_number"] == 1))).all()
    assert log["known"][log["cause"] == "slip"].all()
    assert not log["known"][log["cause"] == "not_known"].any()
    seconds = log.groupby("cause", observed=True)["duration"].median()
    assert 4 * seconds["rushed"] < seconds["slip"] < seconds["not_known"]


def test_a_retry_follows_a_wrong_answer_to_the_same_problem():
    log = simulate(retry_share=0.5).log
    retries = log[log["attempt_number"] == 2]
    before = log.loc[retries.index - 1]
    assert not before["correct"].any()
    assert before[["student", "problem"]].to_numpy().tolist() == retries[["student", "problem"]].to_numpy().tolist()
    assert len(retries) / (log["cause"] != "").sum() == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize("answers_per_skill", [10, 500])
def test_sittings_fill_the_weeks_and_answers_never_overlap(answers_per_skill):
    start = datetime(2024, 1, 8, 9, tzinfo=UTC)
    log = simulate(students=3, answers_per_skill=answers_per_skill, start=start, weeks=4).log
    assert start < log["timestamp"].min() < start + timedelta(weeks=1)
    assert start + timedelta(weeks=3) < log["timestamp"].max() < start + timedelta(weeks=4)
    gaps = log.groupby("student", observed=True)["timestamp"].diff().dt.total_seconds().dropna()
    assert (gaps >= log["duration"][gaps.index] - 1).all()


def test_a_given_curriculum_is_followed_and_its_hard_problems_are_harder():
    problems = {"easy": ["a"], "hard": ["a"], "both": ["b", "a"]}
    log = simulate(students=300, problems=problems, difficulties={"easy": -1, "hard": 1}, retry_share=0).log
    assert set(zip(log["problem"], log["skills"], strict=True)) == {("easy", "a"), ("hard", "a"), ("both", "b~~a")}
    right = log.groupby("problem", observed=True)["correct"].mean()
    assert right["easy"] > right["hard"] + 0.15


def test_students_differ_in_ability_and_pace_when_asked():
    def by_student(**options):
        return simulate(students=200, retry_share=0, **options).log.groupby("student", observed=True)["correct"]

    assert by_student(ability_spread=1).mean().std() > 1.5 * by_student().mean().std()
    assert (by_student().size() == 80).all()
    assert (by_student(behind_share=0.3).size() < 80).mean() == pytest.approx(0.3, abs=0.1)


def test_a_share_of_made_up_problems_has_two_skills():
    problems = simulate(students=1, skills=20, problems_per_skill=50, multi_skill_share=0.3).problems
    assert np.mean([len(skills) == 2 for skills in problems.values()]) == pytest.approx(0.3, abs=0.05)


@pytest.mark.parametrize("options", [{"students": 0}, {"skills": 0}, {"problems": {"untagged": []}}])
def test_an_empty_simulation_is_refused(options):
    with pytest.raises(InvalidInput, match="A simulation needs"):
        simulate(**options)


@pytest.mark.parametrize("problem", FRACTIONS["problems"], ids=operator.itemgetter("key"))
def test_the_fractions_curriculum_has_right_answers(problem):
    question, answer = problem["question"], problem["answer"]
    if question.startswith("Find the missing number: "):
        left, right = question.split(": ")[1].replace("?", answer).split(" = ")
        assert Fraction(left) == Fraction(right)
        return
    numbers = [Fraction(number) for number in re.findall(r"\d+(?:/\d+)?", question)]
    if question.startswith("What is"):
        expected = {**OPERATIONS, "of": operator.mul}[question.split()[3]](*numbers)
    else:
        expected = max(numbers)
    assert answer == str(expected)


def test_the_fractions_curriculum_tags_problems_with_its_own_skills():
    tags = {skill for problem in FRACTIONS["problems"] for skill in problem["skills"]}
    assert tags == {skill["key"] for skill in FRACTIONS["skills"]}
