"""The blend's core, drawn towards the default weights."""

import numpy as np

from ..blend import DEFAULT_WEIGHTS, UNBOUNDED, Blend, Network, standardise
from ..features import NAMES
from .examples import Examples
from .logistic import fit_logistic, scales_of

# The precisions of normal priors on the intercept and on each standardised weight.
INTERCEPT_PRECISION, PRECISION = 10.0, 200.0
LEAST_SPREAD = 0.1


def fit_blend(examples: Examples) -> Blend:
    default, scales = Blend.default(), scales_of(examples.blend, LEAST_SPREAD)
    # These carry the prediction, and must keep moving it beyond the little that a young class has shown.
    core = np.isin(NAMES, list(DEFAULT_WEIGHTS))
    scales["low"][core], scales["high"][core] = -UNBOUNDED, UNBOUNDED
    scaled = np.ones((len(NAMES) + 1, len(examples.correct)), np.float32)
    scaled[1:] = standardise(scales, examples.blend)
    towards = np.append(default.log_odds(scales["centre"][:, None]), default.scales["weight"] * scales["spread"])
    penalty = np.append(INTERCEPT_PRECISION, np.full(len(NAMES), PRECISION))
    weights = fit_logistic(scaled, examples.correct, towards, penalty)
    scales["weight"] = weights[1:]
    return Blend(scales, np.array(weights[0]), Network.none())
