import numpy as np
import pandas as pd
import pytest
from scipy import stats

from kt_plugin.engine.folds import student_folds
from kt_plugin.engine.log import ANSWER, in_order
from kt_plugin.engine.study import regression, spearman

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("seed", range(3))
def test_a_regression_agrees_with_regressions_on_residuals(seed):
    rng, n = np.random.default_rng(seed), 30
    knowledge, carelessness = rng.random((2, n))
    measure = 2 * knowledge - carelessness + rng.normal(0, 0.5, n)
    found = regression(*map(pd.Series, (np.append(measure, np.nan), [*knowledge, 0], [*carelessness, 0])))

    def residual(values, control):
        return values - np.polyval(np.polyfit(control, values, 1), control)

    for name, own, other in (("knowledge", knowledge, carelessness), ("carelessness", carelessness, knowledge)):
        line = stats.linregress(residual(own, other), residual(measure, other))
        t = line.slope / line.stderr * np.sqrt((n - 3) / (n - 2))
        expected = [line.slope, t, 2 * stats.t.cdf(-abs(t), n - 3)]
        assert [found[f"{name}_{figure}"] for figure in "btp"] == pytest.approx(expected)
    correlations = np.corrcoef([measure, knowledge, carelessness])
    r2 = 1 - 1 / np.linalg.inv(correlations)[0, 0]
    expected = [n, r2, r2 / (1 - r2) * (n - 3) / 2, (1 - r2) ** ((n - 3) / 2)]
    assert [found[name] for name in ("n", "r2", "f", "p")] == pytest.approx(expected)


@pytest.mark.parametrize(
    "columns",
    [
        ([1, 2, 4], [1, 3, 2], [2, 1, 5]),
        ([1, 1, 1, 1, 1], [1, 3, 2, 5, 4], [2, 1, 5, 3, 3]),
        ([1, 2, 4, 3, 9], [1, 3, 2, 5, 4], [2, 6, 4, 10, 8]),
    ],
    ids=["too few students", "one score for all", "collinear"],
)
def test_a_regression_that_cannot_be_estimated_is_empty(columns):
    assert pd.Series(regression(*map(pd.Series, columns))).dropna().to_dict() == {"n": len(columns[0])}


def test_spearman_uses_the_students_with_both_values():
    found = spearman(pd.Series([1, 2, 3, 4, 5, np.nan]), pd.Series([20, 10, 40, 30, 500, 1]))
    assert (found["n"], found["rho"]) == (5, pytest.approx(1 - 6 * 4 / (5 * 24)))
    assert np.isnan(spearman(pd.Series([1, 2, 3]), pd.Series([7, 7, 7]))["rho"])


def test_folds_hold_whole_students_whatever_their_ids():
    def folds_by_arrival(students):
        answers = np.zeros(3 * len(students), ANSWER)
        answers["id"], answers["student"] = np.arange(len(answers)), np.tile(students, 3)
        answers = in_order(answers)
        return student_folds(answers, 5)[answers["id"].argsort()].reshape(3, -1)

    folds = folds_by_arrival(np.arange(12))
    assert (folds == folds[0]).all()
    assert np.bincount(folds[0]).tolist() == [3, 3, 2, 2, 2]
    assert (folds_by_arrival(np.random.default_rng(0).permutation(12) * 97) == folds).all()
