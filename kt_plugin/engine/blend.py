"""The blend: a logistic core, plus a small network for what a straight line misses."""

from typing import NamedTuple, Self

import numpy as np

from .attribution import Usual
from .features import GROUPS, NAMES
from .log import Tags
from .situation import Questions

# The core that serves before any training, and that training shrinks towards.
DEFAULT_WEIGHTS = {
    "easiness": 1.0,
    "ability": 0.8,
    "skill_ability": 0.4,
    "skill_mastery_gain": 1.0,
    "skill_started": 0.3,
    "problem_last": 0.4,
    "form_0.7": 0.4,
    "skill_staleness": -0.3,
}
DEFAULT_EASINESS = 0.4
# Easiness is an average over all practice, and a first attempt does a little worse.
DEFAULT_INTERCEPT = -0.3
# No answer is predicted as more certain than about 999 in 1,000.
LIMIT = 7.0
UNBOUNDED = 1e9
BLOCK = 48

SCALE = np.dtype([("low", "f8"), ("high", "f8"), ("centre", "f8"), ("spread", "f8"), ("weight", "f8")])


def standardise(scales: np.ndarray, features: np.ndarray) -> np.ndarray:
    """Hold [feature][row] values to the range that training saw, and centre and scale them."""
    column = scales[:, None]
    scaled = np.maximum(features, column["low"])
    np.minimum(scaled, column["high"], out=scaled)
    scaled -= column["centre"]
    scaled /= column["spread"]
    return scaled


def weighted_sum(weights: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """`weights @ columns`, without waking BLAS's threads, which on a busy server wait far longer than they work."""
    return np.einsum("i,ij->j", np.ascontiguousarray(weights), columns)


def _product_in_blocks(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """`rows @ matrix`, in blocks too small for BLAS to spread over threads."""
    blocks = len(rows) // BLOCK
    if not blocks:
        return rows @ matrix
    whole, product = blocks * BLOCK, np.empty((len(rows), matrix.shape[1]))
    np.matmul(rows[:whole].reshape(blocks, BLOCK, -1), matrix, out=product[:whole].reshape(blocks, BLOCK, -1))
    product[whole:] = rows[whole:] @ matrix
    return product


class Network(NamedTuple):
    """One layer of rectified units, with `inputs` as [feature][unit].

    Skills and problems with enough attempts have their own [row][unit] offsets; all others share row 0.
    """

    inputs: np.ndarray
    skill_offsets: np.ndarray
    problem_offsets: np.ndarray
    outputs: np.ndarray

    @classmethod
    def none(cls) -> Self:
        return cls(np.zeros((len(NAMES), 0)), np.zeros((1, 0)), np.zeros((1, 0)), np.zeros(0))

    def offsets(self, tags: Tags, skill_rows: np.ndarray, problem_rows: np.ndarray) -> np.ndarray:
        """As [unit][question]."""
        of_skills = self.skill_offsets.take(skill_rows, axis=0, mode="clip")
        return tags.mean(of_skills.T) + self.problem_offsets.take(problem_rows, axis=0, mode="clip").T

    def log_odds(self, scaled: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        sums = _product_in_blocks(scaled.T, self.inputs)
        sums += offsets.T
        return weighted_sum(self.outputs, np.maximum(sums, 0, out=sums).T)


class Blend(NamedTuple):
    scales: np.ndarray
    intercept: np.ndarray
    network: Network
    usual: Usual

    @classmethod
    def default(cls) -> Self:
        scales = np.array([(-UNBOUNDED, UNBOUNDED, 0, 1, DEFAULT_WEIGHTS.get(name, 0)) for name in NAMES], SCALE)
        scales["centre"][NAMES.index("easiness")] = DEFAULT_EASINESS
        return cls(
            scales, np.array(DEFAULT_EASINESS + DEFAULT_INTERCEPT), Network.none(), Usual.around(scales["centre"])
        )

    def offsets(self, questions: Questions) -> np.ndarray:
        return self.network.offsets(questions.tags, questions.skills["network_row"], questions.problems["network_row"])

    def log_odds(self, features: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        scaled = standardise(self.scales, features)
        total = self.intercept + weighted_sum(self.scales["weight"], scaled) + self.network.log_odds(scaled, offsets)
        return np.minimum(np.maximum(total, -LIMIT), LIMIT)

    def explain(self, features: np.ndarray, offsets: np.ndarray) -> tuple[float, dict[str, float]]:
        """For one question: the log-odds usual after this much practice, and how far each group moves them in turn."""
        average = (self.network.skill_offsets[0] + self.network.problem_offsets[0])[:, None]
        path = self.log_odds(self.usual.path(features), np.where(np.arange(len(GROUPS)) > 0, offsets, average))
        return float(path[0]), dict(zip(list(GROUPS)[1:], np.diff(path).tolist(), strict=True))
