"""Each of the carelessness paper's 17 features, on a log small enough to work by hand."""

import statistics

import numpy as np
import pytest

from kt_plugin.engine import behaviour
from kt_plugin.engine.log import Catalog, ProblemFacts
from kt_plugin.engine.training import fit

from .builders import answers_of, catalog_of, model_of, walked

NAN = np.nan
CATALOG = Catalog.of(
    [
        ProblemFacts(1, (5,), input_type="text", actions="one", gaming="limited"),
        ProblemFacts(2, (6,), input_type="choice", actions="multiple", gaming="multiple"),
        ProblemFacts(3, (5, 6), input_type="other"),
    ]
)
MODEL = model_of(
    {5: {"duration_mean": 30, "duration_sd": 10}, 6: {"duration_mean": 10, "duration_sd": 5}},
    {1: {"duration_mean": 20, "duration_sd": 5}, 2: {"duration_mean": 24, "duration_sd": 2}},
)
BY_HAND = {
    "duration": [10, 20, 30, 60, 40],
    "z_problem": [-2, -2, 2, 8, NAN],
    "z_skill": [-2, 2, 0, 3, (1 + 6) / 2],
    "student_difference": [NAN, 10, 15, 40, 10],
    "total_duration": [0, 10, 30, 60, 120],
    "skill_duration": [0, 0, 10, 40, (100 + 20) / 2],
    "previous_duration": [NAN, 10, 20, 30, 60],
    "previous_two_durations": [NAN, NAN, 30, 50, 90],
    "skill_duration_sd": [NAN, NAN, NAN, statistics.stdev([10, 30, 60]), NAN],
    "attempts": [0, 1, 2, 3, 4],
    "skill_attempts": [0, 0, 1, 2, (3 + 1) / 2],
    "previous_correct": [NAN, 1, 1, 0, 0],
    "previous_two_correct": [NAN, 1, 2, 1, 0],
    "percent_errors": [NAN, NAN, 0, 1 / 2, (2 / 3 + 0) / 2],
    "input_choice": [0, 1, 0, 0, 0],
    "input_text": [1, 0, 1, 1, 0],
    "one_action": [1, 0, 1, 1, 0],
    "multiple_gaming": [0, 1, 0, 0, 0],
}


def features_of(answers):
    walk = walked(MODEL, CATALOG, answers)
    return dict(zip(behaviour.NAMES, behaviour.features(walk.situation, walk.durations, walk.descriptors), strict=True))


@pytest.mark.parametrize("name", behaviour.NAMES)
def test_feature_by_hand(name):
    answers = answers_of(
        "110101", problem=[1, 2, 1, 1, 1, 3], duration=[10, 20, 30, 99, 60, 40], attempt_number=[1, 1, 1, 2, 1, 1]
    )
    np.testing.assert_allclose(features_of(answers)[name], BY_HAND[name])


def test_unknown_durations_stay_unknown_and_outliers_are_capped():
    found = features_of(answers_of("11111", duration=[0, -3, NAN, 7200, 100]))
    np.testing.assert_array_equal(found["duration"], [NAN, NAN, NAN, 600, 100])
    np.testing.assert_array_equal(found["student_difference"], [NAN, NAN, NAN, NAN, -500])


def test_training_finds_the_mean_spread_and_median_of_durations():
    durations = [10, 20, 60] * 300 + [NAN, 0]
    model = fit(catalog_of({1: [5]}), answers_of("1" * 902, student=range(902), duration=durations))
    for table in (model.problems, model.skills):
        assert (table[0]["duration_mean"], table[0]["duration_sd"]) == pytest.approx((30, np.std([10, 20, 60])))
    np.testing.assert_allclose(model.usual_duration([1, 2]), [20, NAN])
