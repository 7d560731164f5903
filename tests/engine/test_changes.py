"""Trends and shifts, against hand computation, a dense solution and what a simulation planted."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from benchmarks.changes import rates
from benchmarks.department import simulate_department
from kt_plugin.engine import timeline, trends
from kt_plugin.engine.log import Catalog, ProblemFacts
from kt_plugin.engine.mark_log import MarkLog
from tests.engine.builders import marks_table


def marks_of(table, skills=1):
    """Question `n` is answered at time `n`."""
    catalog = Catalog.of(ProblemFacts(n, (n % skills,)) for n in range(table.shape[1]))
    return MarkLog.firsts(catalog, marks_table(table))


def drawn(log_odds, seed=0):
    return (np.random.default_rng(seed).random(log_odds.shape) < expit(log_odds)) * 1.0


def test_harder_questions_make_nobody_slip_and_one_who_falls_on_easier_ones_is_found():
    ability, later = np.linspace(-1, 2, 60)[:, None], np.arange(120) >= 80
    assert np.count_nonzero(trends.changes_since(marks_of(drawn(ability - 2 * later)), 80)["trend"]) <= 3
    log_odds = ability + 2 * later
    log_odds[59, 80:], log_odds[0, :80], log_odds[0, 80:] = 0.5, -3, 4
    changes = trends.changes_since(marks_of(drawn(log_odds)), 80)
    assert changes["trend"][[59, 0]].tolist() == [trends.Trend.SLIPPING, trends.Trend.IMPROVING]


@pytest.mark.parametrize(("recent", "trend"), [(7, 0), (8, -1)])
def test_a_trend_takes_eight_marks_on_each_side(recent, trend):
    table = drawn(np.ones((20, 30 + recent)))
    table[0] = np.arange(30 + recent) < 30
    first = trends.changes_since(marks_of(table), 30)[0]
    assert first[["answers_before", "answers_after", "mean_before", "mean_after", "trend"]].item() == (
        30,
        recent,
        1,
        0,
        trend,
    )


def test_the_change_in_ability_is_that_of_dense_generalised_least_squares():
    marks = marks_of(drawn(np.random.default_rng(1).normal(0, 1.5, (12, 5))[:, np.arange(40) % 5]), skills=5)
    expected, after = trends.expected_marks(marks), (marks.time >= 27) * 1
    residual, variance = marks.score - expected, expected * (1 - expected)
    dispersion = (residual**2).sum() / variance.sum()
    cells = pd.DataFrame({"g": residual, "i": variance}).groupby([marks.student, marks.tags.skills]).sum() / dispersion
    spread = (cells["g"] ** 2 - cells["i"]).sum() / (cells["i"] ** 2).sum()
    own, skills = marks.student == 3, marks.tags.skills[marks.student == 3]
    precision = np.linalg.inv(np.diag(dispersion / variance[own]) + spread * (skills[:, None] == skills))
    design = np.column_stack([np.ones(40), after[own]])
    covariance = np.linalg.inv(design.T @ precision @ design)
    change = (covariance @ design.T @ precision @ (residual / variance)[own])[1]
    assert spread > 0
    assert trends._ability_change(marks, expected, after)[3] == pytest.approx(change / np.sqrt(covariance[1, 1]))


def test_a_shift_compares_the_same_students():
    table = np.array([[0, 1, 1], [0, 0, 1], [0.5, 1, 1], [0, 0, 0], [1, 1, 0], [np.nan, 1, 1], [0, np.nan, np.nan]])
    shifts = timeline.skill_shifts(marks_of(table), np.array([0.0, 1, 2]))
    assert shifts[["end", "students"]].tolist() == [(1, 5), (2, 6)]
    assert shifts[0][["before", "after"]].item() == pytest.approx((0.3, 0.6))
    # The five differences vary by 0.325, and the questions' shares are 1 before, and a half each after.
    assert shifts["error"][0] == pytest.approx(np.sqrt(0.325 / 5 + timeline.QUESTION_SPREAD**2 * 1.5))


@pytest.mark.parametrize("seed", range(3))
def test_a_reteach_shows_and_one_that_did_nothing_does_not(seed):
    random, question = np.random.default_rng(seed), np.arange(24)
    log_odds = random.normal(-0.6, 1, (26, 1)) + random.normal(0, 0.4, 24) + 2 * (question >= 12) * (question % 2 == 0)
    shifts = timeline.skill_shifts(marks_of(drawn(log_odds, seed), skills=2), np.array([11.0, 23]))
    assert (abs(shifts["after"] - shifts["before"]) >= timeline.margin(shifts["error"])).tolist() == [True, False]


@pytest.mark.parametrize("world", ["known or not", "gradual"])
def test_what_was_planted_in_a_department_is_found_with_few_others(world):
    departments = (simulate_department(world, seed, mixed=seed > 1, coin_flips=1, sudden_fall=3) for seed in range(4))
    found = pd.DataFrame(map(rates, departments))
    assert found[["Miskeyed", "Coin flips"]].min().tolist() == [1, 1]
    assert found[["Other questions", "Other students"]].max().max() <= 0.05
    assert found["Falls"].min() >= 2 / 3


def test_a_log_with_no_times_has_no_changes():
    marks = marks_of(drawn(np.zeros((9, 20))))
    marks.time[:] = np.nan
    assert (len(trends.changes_since(marks, np.nan)), len(timeline.skill_shifts(marks, np.empty(0)))) == (0, 0)
