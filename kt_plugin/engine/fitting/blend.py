"""The blend: first its core, drawn towards the default weights, and then its network."""

import numpy as np

from ..blend import DEFAULT_WEIGHTS, UNBOUNDED, Blend, standardise
from ..features import NAMES, TIMED
from ..model import Model
from .examples import Examples
from .logistic import fit_logistic, scales_of
from .network import DISGUISED, fit_network

# The precisions of normal priors on the intercept and on each standardised weight.
INTERCEPT_PRECISION, PRECISION = 40.0, 200.0
LEAST_SPREAD = 0.2
RARE_BREAKS = 20


def fit_blend(examples: Examples, model: Model) -> tuple[Blend, np.ndarray]:
    """The blend, and each example's log-odds under its core."""
    features = _dependable_times(examples.blend)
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
    log_odds = weights.astype(np.float32) @ scaled
    network, correction = fit_network(scaled, log_odds, examples, model)
    weights += correction
    scales["weight"] = weights[:-1]
    return Blend(scales, np.array(weights[-1]), network), log_odds


def _dependable_times(features: np.ndarray) -> np.ndarray:
    """Cap breaks at a length that enough attempts followed, and hide a few times, to learn to do without them."""
    features = features.astype(np.float32)
    hidden = np.random.default_rng(1).random(features.shape[1]) < DISGUISED
    for name in TIMED:
        breaks = features[NAMES.index(name)]
        breaks[hidden] = 0
        np.minimum(breaks, np.sort(breaks)[:-RARE_BREAKS].max(initial=0), out=breaks)
    features[NAMES.index("undated"), hidden] = 1
    return features
