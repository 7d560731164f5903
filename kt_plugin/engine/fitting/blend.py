"""The blend: first its core, drawn towards the default weights, and then its network."""

import numpy as np

from ..blend import DEFAULT_WEIGHTS, UNBOUNDED, Blend, standardise
from ..features import NAMES, TIMED
from .examples import Examples
from .logistic import fit_logistic, scales_of
from .network import DISGUISED, fit_network

# The precisions of normal priors on the intercept and on each standardised weight.
INTERCEPT_PRECISION, PRECISION = 10.0, 200.0
LEAST_SPREAD = 0.1


def fit_blend(examples: Examples) -> Blend:
    features = _with_some_undated(examples.blend)
    default, scales = Blend.default(), scales_of(features, LEAST_SPREAD)
    # These carry the prediction, and must keep moving it beyond the little that a young class has shown.
    core = np.isin(NAMES, list(DEFAULT_WEIGHTS))
    scales["low"][core], scales["high"][core] = -UNBOUNDED, UNBOUNDED
    scaled = np.ones((len(NAMES) + 1, len(examples.correct)), np.float32)
    for row in range(len(NAMES)):
        scaled[row] = standardise(scales[row : row + 1], features[row : row + 1])
    at_centre = default.log_odds(scales["centre"][:, None], np.zeros((0, 1)))
    towards = np.append(default.scales["weight"] * scales["spread"], at_centre)
    penalty = np.append(np.full(len(NAMES), PRECISION), INTERCEPT_PRECISION)
    weights = fit_logistic(scaled, examples.correct, towards, penalty)
    skill_rows = examples.tags._replace(skills=examples.skill_network_rows)
    log_odds = weights.astype(np.float32) @ scaled
    network, correction = fit_network(scaled, log_odds, examples.correct, skill_rows, examples.network_rows)
    weights += correction
    scales["weight"] = weights[:-1]
    return Blend(scales, np.array(weights[-1]), network)


def _with_some_undated(features: np.ndarray) -> np.ndarray:
    """Hide the times of a few attempts, so that a model of a dated log can also serve answers that come without."""
    features = features.copy()
    hidden = np.flatnonzero(np.random.default_rng(1).random(features.shape[1]) < DISGUISED)
    features[np.ix_(np.isin(NAMES, TIMED), hidden)] = 0
    features[NAMES.index("undated"), hidden] = 1
    return features
