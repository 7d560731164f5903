"""Logistic regression with a ridge penalty towards given weights, by Newton's method."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg

from ..blend import SCALE
from ..odds import sigmoid

MOST_STEPS = 30
# In nats over all rows.
WORTH_A_STEP = 0.01


def fit_logistic(
    features: np.ndarray | sparse.csr_array,
    correct: np.ndarray,
    towards: np.ndarray,
    penalty: np.ndarray,
    offset: np.ndarray | float = 0.0,
) -> np.ndarray:
    """The weights of [feature][row] values. Each `penalty` is the precision of a normal prior around `towards`."""

    def cost(weights: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds = weights.astype(features.dtype) @ features + offset
        losses = np.maximum(log_odds, 0) + np.log1p(np.exp(-np.abs(log_odds))) - log_odds * correct
        return losses.sum(dtype=float) + penalty @ (weights - towards) ** 2 / 2, sigmoid(log_odds)

    weights = towards.astype(float)
    current, chance = cost(weights)
    for _ in range(MOST_STEPS):
        gradient = features @ (chance - correct).astype(features.dtype) + penalty * (weights - towards)
        step = _solve(features, (chance * (1 - chance)).astype(features.dtype), penalty, gradient)
        while gradient @ step > WORTH_A_STEP and (tried := cost(weights - step))[0] > current:
            step /= 2
        weights -= step
        if gradient @ step <= WORTH_A_STEP:
            break
        current, chance = tried
    return weights


def scales_of(features: np.ndarray, least_spread: float) -> np.ndarray:
    """The range, mean and spread of the known [feature][row] values, as SCALE records with no weight yet."""
    scales = np.zeros(len(features), SCALE)
    for scale, row in zip(scales, features, strict=True):
        values = row[~np.isnan(row)].astype(float)
        if len(values):
            scale["low"], scale["high"], scale["centre"] = values.min(), values.max(), values.mean()
            scale["spread"] = values.std()
    scales["spread"] = np.maximum(scales["spread"], least_spread)
    return scales


def _solve(
    features: np.ndarray | sparse.csr_array, information: np.ndarray, penalty: np.ndarray, gradient: np.ndarray
) -> np.ndarray:
    curvature = (features * information) @ features.T
    if isinstance(curvature, np.ndarray):
        return np.linalg.solve(curvature + np.diag(penalty), gradient)
    curvature = sparse.csr_array(curvature + sparse.diags(penalty))
    return cg(curvature, gradient, M=sparse.diags(1 / curvature.diagonal()), atol=1e-9, maxiter=200)[0]
