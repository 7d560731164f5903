"""Scores and flags for wrong answers. The contextual slip, which is pure BKT, lives in `bkt`."""

import math
from typing import NamedTuple, Self

import numpy as np

from . import behaviour
from .blend import SCALE, standardise, weighted_sum

SLIP_FLAG, RUSHED_FLAG = 1, 2
SLIP_KNOWN, SLIP_EARLIER, SLIP_PROBABILITY = 0.8, 3, 0.7
RUSHED_SHARE = 1 / 3
# What the forest reads after the behaviour features.
FOREST_INPUTS = ("mastery", "known")

NODE = np.dtype([("feature", "i4"), ("left", "i4"), ("right", "i4"), ("threshold", "f8"), ("value", "f4")])

_erf = np.frompyfunc(math.erf, 1, 1)


class Forest(NamedTuple):
    """Regression trees in one array of nodes. A leaf is its own child, so every descent takes `depth` steps."""

    nodes: np.ndarray
    roots: np.ndarray
    depth: np.ndarray

    @classmethod
    def none(cls) -> Self:
        return cls(np.zeros(0, NODE), np.zeros(0, np.int64), np.array(0))

    def predict(self, features: np.ndarray) -> np.ndarray:
        """The trees' mean for [feature][row] values, compared in the single precision that they were grown in."""
        rows = features.shape[1]
        if not len(self.roots):
            return np.full(rows, np.nan)
        flat, starts = features.T.astype(np.float32).ravel(), np.arange(rows) * len(features)
        nodes = self.nodes.take(self.roots[:, None].repeat(rows, axis=1))
        for _ in range(self.depth):
            left = flat.take(starts + nodes["feature"]) <= nodes["threshold"]
            nodes = self.nodes.take(np.where(left, nodes["left"], nodes["right"]))
        return nodes["value"].sum(axis=0, dtype=float) / len(self.roots)


class Detectors(NamedTuple):
    """BKFC's weights, on features scaled so that ordinary behaviour is zero; the forest; and what haste costs."""

    scales: np.ndarray
    forest: Forest
    haste: np.ndarray  # The change in the log-odds of success when an answer is hasty.

    @classmethod
    def none(cls) -> Self:
        return cls(np.zeros(0, SCALE), Forest.none(), np.array(0.0))

    @property
    def are_fitted(self) -> bool:
        return len(self.scales) > 0

    def scaled(self, features: np.ndarray) -> np.ndarray:
        """An unknown value counts as ordinary."""
        scaled = standardise(self.scales, features)
        scaled[np.isnan(scaled)] = 0
        return scaled

    def bkfc(self, scaled: np.ndarray) -> np.ndarray:
        """The standard normal CDF of minus omega, which is equation 5."""
        omega = weighted_sum(self.scales["weight"], scaled)
        return 0.5 + 0.5 * _erf(-omega / math.sqrt(2)).astype(float)

    def ml_slip(self, scaled: np.ndarray, mastery: np.ndarray, known: np.ndarray) -> np.ndarray:
        return self.forest.predict(forest_inputs(scaled, mastery, known))

    def coefficients(self) -> dict[str, float]:
        """BKFC's coefficients per natural unit, as in the paper's Table I."""
        return dict(zip(behaviour.NAMES, (self.scales["weight"] / self.scales["spread"]).tolist(), strict=False))


def forest_inputs(scaled: np.ndarray, mastery: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The behaviour features, and mastery before and given the error."""
    return np.concatenate([scaled, [mastery, known]])


def is_hasty(attempts: np.ndarray, problems: np.ndarray) -> np.ndarray:
    """Far faster than the problem usually takes. Asking for a hint is quick, and is no haste."""
    return (attempts["duration"] > 0) & (attempts["duration"] < problems["hasty_below"]) & (attempts["hints"] <= 0)


def is_slip(known: np.ndarray, earlier: np.ndarray, probability: np.ndarray) -> np.ndarray:
    return (known >= SLIP_KNOWN) & (earlier >= SLIP_EARLIER) & (probability >= SLIP_PROBABILITY)
