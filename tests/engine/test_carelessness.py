from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm
from sklearn.ensemble import RandomForestRegressor

from kt_plugin.engine import behaviour
from kt_plugin.engine.carelessness import RUSHED_FLAG, SLIP_FLAG
from kt_plugin.engine.fitting.carelessness import as_arrays
from kt_plugin.engine.model import Model
from kt_plugin.engine.replay import advance
from kt_plugin.engine.simulate import simulate
from kt_plugin.engine.training import fit
from kt_plugin.offline.logs import EncodedLog

from .builders import MIXED, answers_of, catalog_of, mixed_log, mixed_model, walked

NAN = np.nan
ONE_SKILL = catalog_of({1: [5]})


def test_the_stored_forest_predicts_as_scikit_learns_does():
    random = np.random.default_rng(0)
    seen, unseen = random.normal(size=(2, 300, 5))
    forest = RandomForestRegressor(7, max_depth=6, random_state=0).fit(seen, seen[:, 0] * seen[:, 1])
    stored = as_arrays([tree.tree_ for tree in forest.estimators_])
    assert stored.predict(unseen.T) == pytest.approx(forest.predict(unseen), abs=1e-6)


def test_bkfc_is_the_normal_cdf_of_minus_omega_with_the_published_coefficients():
    model, answers = mixed_model(), answers_of("10110", problem=[4, 8, 4, 8, 12], duration=[20, 25, 30, 35, 12])
    walk = walked(model, MIXED, answers)
    values = behaviour.features(walk.situation, walk.durations, walk.descriptors)[:, -1]
    coefficients = [row["coefficient"] for row in model.describe()["bkfc"]]
    omega = np.dot(coefficients, values - model.detectors.scales["centre"])
    assert advance(model, MIXED, answers).trace["bkfc"][-1] == pytest.approx(norm.cdf(-omega))


def test_bkfc_recovers_a_planted_coefficient():
    random = np.random.default_rng(0)
    duration = random.uniform(5, 65, 8000)
    correct = random.logistic(size=8000) < 0.04 * (duration - 35)
    model = fit(ONE_SKILL, answers_of(correct, student=range(8000), duration=duration))
    weights = {row["feature"]: row["coefficient"] for row in model.describe()["bkfc"]}
    per_second = weights["duration"] + (weights["z_problem"] + weights["z_skill"]) / duration.std()
    assert per_second == pytest.approx(0.04, abs=0.004)


def test_timed_errors_are_scored_at_once_multi_skill_ones_too():
    answers = answers_of("0000", problem=[4, 5, 0, 8], duration=[20, 20, 20, NAN])
    trace = advance(mixed_model(), MIXED, answers).trace
    assert (~np.isnan(trace["bkfc"])).tolist() == [True, True, True, False]
    assert (~np.isnan(trace["ml_slip"])).tolist() == [True, True, False, False]


@pytest.mark.parametrize(
    ("marks", "flagged"), [("11110", True), ("110", False), ("00010", False), ("11111", False), ("1111000", False)]
)
def test_with_no_training_a_slip_is_an_error_after_enough_success(marks, flagged):
    assert advance(Model.default(), ONE_SKILL, answers_of(marks)).trace["flag"][-1] == SLIP_FLAG * flagged


@pytest.mark.parametrize("skills", [[5, 6], []])
def test_an_error_is_no_slip_if_the_problem_has_a_new_skill_or_none(skills):
    answers = answers_of("1111110", problem=[1] * 6 + [2])
    assert not advance(Model.default(), catalog_of({1: skills[:1], 2: skills}), answers).trace["flag"].any()


@pytest.mark.parametrize(
    ("last", "flag"),
    [
        ({}, RUSHED_FLAG),
        ({"hints": -1}, RUSHED_FLAG),
        ({"hints": 1}, SLIP_FLAG),
        ({"duration": 15}, SLIP_FLAG),
        ({"duration": 0}, SLIP_FLAG),
        ({"duration": NAN}, SLIP_FLAG),
        ({"problem": 500}, SLIP_FLAG),
        ({"score": True}, 0),
        ({"attempt_number": 2}, 0),
    ],
    ids=str,
)
def test_rushed_is_a_very_fast_unaided_error_on_a_known_problem_and_wins_over_slip(last, flag):
    answers = answers_of("1" * 12 + "0", problem=8, duration=[30] * 12 + [3], hints=0)
    for name, value in last.items():
        answers[name][-1] = value
    assert advance(mixed_model(), catalog_of({8: [10], 500: [10]}), answers).trace["flag"][-1] == flag


def test_nothing_is_rushed_where_fast_answers_do_as_well_as_others():
    answers = mixed_log(0, students=40)
    answers["duration"] = np.random.default_rng(0).permutation(answers["duration"])
    model = fit(MIXED, answers)
    assert not model.haste_hurts
    assert RUSHED_FLAG not in advance(model, MIXED, answers).trace["flag"]


def test_a_quick_problem_among_slow_ones_makes_nobody_rushed():
    answers = mixed_log(0, students=40)
    quick = np.flatnonzero(answers["problem"] == 8)
    answers["duration"][quick] = NAN
    answers["duration"][quick[:2]] = 3
    model = replace(fit(MIXED, answers, carelessness=False), detectors=mixed_model().detectors)
    assert advance(model, MIXED, answers_of("0", problem=8, duration=3)).trace["flag"].tolist() == [0]


def test_a_log_without_durations_has_slips_and_no_scores_that_need_time():
    answers = mixed_log(0, students=40)
    model = fit(MIXED, answers_of(answers["score"], student=answers["student"], problem=answers["problem"]))
    trace = advance(model, MIXED, answers).trace
    assert not model.has_durations
    assert set(trace["flag"]) == {0, SLIP_FLAG}
    assert np.isnan([trace["bkfc"], trace["ml_slip"], trace["usual_duration"]]).all()


@pytest.mark.parametrize("slip", [0.05, 0.15])
@pytest.mark.parametrize("variety", [{}, {"ability_spread": 0.7, "difficulty_spread": 0.5, "multi_skill_share": 0.2}])
def test_flags_find_planted_causes(slip, variety):
    log = simulate(students=100, answers_per_skill=8, slip=slip, **variety).log
    encoded = EncodedLog.of(log)
    catalog, answers = encoded.catalog, encoded.answers
    flags, truth = (
        advance(fit(catalog, answers), catalog, answers, compiled=True).trace["flag"],
        log.iloc[answers["id"]],
    )
    cause, known = truth["cause"].to_numpy(), truth["known"].to_numpy()
    assert (cause[flags == RUSHED_FLAG] == "rushed").mean() >= 0.85
    assert (flags[cause == "rushed"] == RUSHED_FLAG).mean() >= 0.70
    assert known[flags == SLIP_FLAG].mean() >= 0.85
    assert (flags[cause == "slip"] == SLIP_FLAG).mean() >= 0.30
