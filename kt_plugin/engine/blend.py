"""The blend: a logistic core, plus a small network for what a straight line misses."""

from typing import NamedTuple, Self

import numpy as np

from .attribution import Usual
from .features import GROUPS, NAMES, OPTIONAL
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

_OPTIONAL, _DEFAULTS = (np.array([NAMES.index(name) for name in names]) for names in (OPTIONAL, DEFAULT_WEIGHTS))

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


def distances(scales: np.ndarray, features: np.ndarray) -> np.ndarray:
    """The squared distance of each [feature][row] column from training's mean, in its standard deviations.

    Features that a log may lack are held to training's range, so times, durations and hints can come and go.
    """
    offsets, optional = features - scales["centre"][:, None], scales[_OPTIONAL]
    offsets[_OPTIONAL] = standardise(optional, features[_OPTIONAL]) * optional["spread"][:, None]
    offsets *= offsets
    return weighted_sum(scales["spread"] ** -2, offsets)


def default_log_odds(features: np.ndarray) -> np.ndarray:
    return DEFAULT_INTERCEPT + weighted_sum(np.array(list(DEFAULT_WEIGHTS.values())), features[_DEFAULTS])


class Blend(NamedTuple):
    """Past a distance of `reach` from the training data, what was fitted gives way to the default weights."""

    scales: np.ndarray
    intercept: np.ndarray
    network: Network
    usual: Usual
    reach: np.ndarray

    @classmethod
    def default(cls) -> Self:
        scales = np.array([(-UNBOUNDED, UNBOUNDED, 0, 1, DEFAULT_WEIGHTS.get(name, 0)) for name in NAMES], SCALE)
        scales["centre"][NAMES.index("easiness")] = DEFAULT_EASINESS
        intercept = np.array(DEFAULT_EASINESS + DEFAULT_INTERCEPT)
        return cls(scales, intercept, Network.none(), Usual.around(scales["centre"]), np.array(UNBOUNDED))

    def offsets(self, questions: Questions) -> np.ndarray:
        return self.network.offsets(questions.tags, questions.skills["network_row"], questions.problems["network_row"])

    def trust(self, features: np.ndarray) -> np.ndarray:
        """For each question, the share of its log-odds that comes from what was fitted."""
        return (self.reach / np.maximum(distances(self.scales, features), self.reach)) ** 2

    def log_odds(self, features: np.ndarray, offsets: np.ndarray, trust: np.ndarray | None = None) -> np.ndarray:
        scaled, trust = standardise(self.scales, features), self.trust(features) if trust is None else trust
        total = self.intercept + weighted_sum(self.scales["weight"], scaled) + self.network.log_odds(scaled, offsets)
        if trust.min(initial=1) < 1:
            total = trust * total + (1 - trust) * default_log_odds(features)
        return np.minimum(np.maximum(total, -LIMIT), LIMIT)

    def explain(self, features: np.ndarray, offsets: np.ndarray) -> tuple[float, dict[str, float]]:
        """For one question: the log-odds usual after this much practice, and how far each group moves them in turn."""
        average = (self.network.skill_offsets[0] + self.network.problem_offsets[0])[:, None]
        offsets = np.where(np.arange(len(GROUPS)) > 0, offsets, average)
        path = self.log_odds(self.usual.path(features), offsets, self.trust(features))
        return float(path[0]), dict(zip(list(GROUPS)[1:], np.diff(path).tolist(), strict=True))
