import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from kt_plugin.engine.fitting.logistic import fit_logistic
from kt_plugin.engine.replay import advance
from kt_plugin.engine.training import fit

from .builders import answers_of, catalog_of, logit, model_of


def test_equations_2_and_3_by_hand():
    model = model_of({5: {"beta": 0.5, "gamma": 0.3, "rho": -0.2}, 6: {"beta": -1.0, "gamma": 0.1, "rho": 0.05}})
    answers = answers_of("1001", problem=[1, 1, 2, 2])
    trace = advance(model, catalog_of({1: [5], 2: [5, 6]}), answers).trace
    assert logit(trace["pfa"]) == pytest.approx([0.5, 0.8, 0.6 - 1.0, 0.4 - 0.95])


def test_the_fit_recovers_the_weights_that_made_the_log():
    truth, random = np.array([[-0.8, 0.4, 0.1], [0.6, 0.1, -0.3]]), np.random.default_rng(0)
    counts, marks = np.tile([1, 0, 0], (2000, 2, 1)), []
    for _ in range(8):
        marks.append(random.logistic(size=(2000, 2)) < (counts * truth).sum(axis=2))
        counts[:, :, 1:] += np.stack([marks[-1], ~marks[-1]], axis=2)
    correct = np.stack(marks, axis=1).ravel()
    answers = answers_of(correct, student=np.arange(2000).repeat(16), problem=np.arange(len(correct)) % 2)
    rows = fit(catalog_of({0: [5], 1: [6]}), answers, models=["pfa"]).describe()["pfa"]
    assert np.array([[row["beta"], row["gamma"], row["rho"]] for row in rows]) == pytest.approx(truth, abs=0.07)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_the_regression_agrees_with_scikit_learn(storage):
    random = np.random.default_rng(0)
    features = random.normal(size=(4, 300))
    correct = random.logistic(size=300) < np.array([2, -1, 0, 0.5]) @ features
    expected = LogisticRegression(C=1 / 3, fit_intercept=False, tol=1e-9).fit(features.T, correct).coef_[0]
    assert fit_logistic(storage(features), correct, np.zeros(4), np.full(4, 3.0)) == pytest.approx(expected, abs=1e-3)


def test_the_regression_comes_back_from_a_prior_that_is_far_off():
    features, correct = np.full((1, 200), 50.0), np.arange(200) % 2 == 0
    assert fit_logistic(features, correct, np.ones(1), np.ones(1)) == pytest.approx([0], abs=1e-3)
