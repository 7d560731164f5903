"""The blend: a logistic core, plus a small network for what a straight line misses."""

from typing import NamedTuple, Self

import numpy as np

from .features import GROUPS, NAMES

# The core that serves before any training, and that training shrinks towards.
DEFAULT_WEIGHTS = {"easiness": 1.0, "ability": 1.0, "skill_ability": 0.7, "skill_right": 0.2, "skill_form_0.7": 0.5}
DEFAULT_EASINESS = 0.4
# No answer is predicted as more certain than about 999 in 1,000.
LIMIT = 7.0
UNBOUNDED = 1e9

SCALE = np.dtype([("low", "f8"), ("high", "f8"), ("centre", "f8"), ("spread", "f8"), ("weight", "f8")])


def standardise(scales: np.ndarray, features: np.ndarray) -> np.ndarray:
    """Hold [feature][row] values to the range that training saw, and centre and scale them."""
    column = scales[:, None]
    scaled = np.maximum(features, column["low"])
    np.minimum(scaled, column["high"], out=scaled)
    scaled -= column["centre"]
    scaled /= column["spread"]
    return scaled


class Network(NamedTuple):
    """One layer of rectified units: `inputs` is [unit][feature]."""

    inputs: np.ndarray
    biases: np.ndarray
    outputs: np.ndarray

    @classmethod
    def none(cls) -> Self:
        return cls(np.zeros((0, len(NAMES))), np.zeros(0), np.zeros(0))

    def activations(self, scaled: np.ndarray) -> np.ndarray:
        sums = self.inputs @ scaled
        sums += self.biases[:, None]
        return np.maximum(sums, 0, out=sums)


class Blend(NamedTuple):
    scales: np.ndarray
    intercept: np.ndarray
    network: Network

    @classmethod
    def default(cls) -> Self:
        scales = np.array([(-UNBOUNDED, UNBOUNDED, 0, 1, DEFAULT_WEIGHTS.get(name, 0)) for name in NAMES], SCALE)
        scales["centre"][NAMES.index("easiness")] = DEFAULT_EASINESS
        return cls(scales, np.array(DEFAULT_EASINESS), Network.none())

    def log_odds(self, features: np.ndarray) -> np.ndarray:
        scaled = standardise(self.scales, features)
        total = self.intercept + self.scales["weight"].copy() @ scaled
        total += self.network.outputs @ self.network.activations(scaled)
        return np.minimum(np.maximum(total, -LIMIT), LIMIT)

    def explain(self, features: np.ndarray) -> tuple[float, dict[str, float]]:
        """The log-odds of a newcomer on an average problem, and how far each group of features moves it in turn."""
        group = np.repeat(np.arange(len(GROUPS)), [len(names) for names in GROUPS.values()])
        newcomer = np.where(group == 0, self.scales["centre"], 0)
        taken = group[:, None] < np.arange(len(GROUPS) + 1)
        path = self.log_odds(np.where(taken, features[:, None], newcomer[:, None]))
        return float(path[0]), dict(zip(GROUPS, np.diff(path).tolist(), strict=True))
