import numpy as np
import pytest
from sklearn.metrics import log_loss, mean_squared_error, roc_auc_score

from kt_plugin.engine.metrics import calibration, log_losses, scores


def test_scores_agree_with_scikit_learn_where_predictions_tie():
    random = np.random.default_rng(0)
    chance = random.integers(1, 20, 500) / 20
    correct = random.random(500) < chance
    found = scores(correct, chance)
    assert found["auc"] == pytest.approx(roc_auc_score(correct, chance))
    assert found["log_loss"] == pytest.approx(log_loss(correct, chance))
    assert found["rmse"] == pytest.approx(mean_squared_error(correct, chance) ** 0.5)


def test_calibration_error_weights_each_tenth_by_its_attempts():
    correct, chance = [0, 1, 1, 1], [0.12, 0.18, 0.9, 1.0]
    assert calibration(correct, chance) == [
        {"predicted": pytest.approx(0.15), "observed": 0.5, "attempts": 2},
        {"predicted": pytest.approx(0.95), "observed": 1.0, "attempts": 2},
    ]
    assert scores(correct, chance)["ece"] == pytest.approx((0.35 + 0.05) / 2)


def test_undefined_scores_are_none():
    assert scores([], []) == {"auc": None, "rmse": None, "log_loss": None, "ece": None}
    assert scores([1, 1], [0.2, 0.7])["auc"] is None
    assert calibration([], []) == []


def test_a_certain_miss_costs_a_finite_loss():
    assert np.isfinite(log_losses([1, 0], [0.0, 1.0])).all()


def test_a_score_counts_as_that_share_of_a_right_answer():
    marks, chance = np.random.default_rng(0).integers(0, 5, (2, 200)) / 4
    doubled = {
        "y_true": np.repeat([1, 0], 200),
        "y_score": np.tile(chance, 2),
        "sample_weight": np.r_[marks, 1 - marks],
    }
    assert scores(marks, chance)["auc"] == pytest.approx(roc_auc_score(**doubled))
