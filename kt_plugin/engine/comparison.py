"""IRT and IKT, which are evaluated beside the served models and never served.

Both take attempts that are `in_order` and hold no retries, and predict each from the student's earlier ones.
"""

from itertools import combinations, pairwise
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree
from scipy.special import expit, log_expit, softmax, xlogy
from sklearn.cluster import KMeans

from . import eikt, training
from .compiler import worth_compiling
from .fitting.evidence import FOLDS, Evidence
from .fitting.logistic import fit_logistic
from .fitting.problems import fit_difficulty
from .log import Catalog, Tags, find, run_starts, student_numbers
from .marks import is_right
from .model import Model
from .step import batches, walk

ABILITIES = np.linspace(-5, 5, 41)
CLUSTERS = 7
ATTEMPTS_PER_PROFILE = 20
# A profile's success rates, and the rows of IKT's tables, start from this many imagined attempts.
PROFILE_ATTEMPTS, PROFILE_SUCCESS = 2, 0.7
TABLE_ATTEMPTS = 20


class Irt(NamedTuple):
    """The Rasch model, with standard normal priors. A problem's easiness is its own term plus its skills' mean."""

    problem_ids: np.ndarray
    skill_ids: np.ndarray
    weights: np.ndarray

    @classmethod
    def fit(cls, catalog: Catalog, attempts: np.ndarray) -> Self:
        problem_ids = np.unique(attempts["problem"])
        irt = cls(problem_ids, np.unique(catalog.tags.take(catalog.rows(problem_ids)).skills), np.zeros(0))
        problems, student = irt._design(catalog, attempts), student_numbers(attempts["student"])
        students = sparse.identity(student.max(initial=0) + 1, format="csr")[student]
        design = sparse.csr_array(sparse.hstack([problems, students]).T)
        ones = np.ones(design.shape[0])
        return irt._replace(
            weights=fit_logistic(design, is_right(attempts["score"]), 0 * ones, ones)[: problems.shape[1]]
        )

    def predict(self, catalog: Catalog, attempts: np.ndarray) -> np.ndarray:
        return np.concatenate([self._predict(catalog, batch) for batch in batches(attempts)])

    def _predict(self, catalog: Catalog, attempts: np.ndarray) -> np.ndarray:
        """The chance of success, averaged over the posterior of the student's ability."""
        log_odds = (self._design(catalog, attempts) @ self.weights)[:, None] + ABILITIES
        likelihood = log_expit(np.where(is_right(attempts["score"])[:, None], log_odds, -log_odds))
        posterior = softmax(_totals_before(likelihood, attempts["student"]) - ABILITIES**2 / 2, axis=1)
        return (posterior * expit(log_odds)).sum(axis=1)

    def _design(self, catalog: Catalog, attempts: np.ndarray) -> sparse.csr_array:
        """An intercept, the problem and its skills. The columns for strangers keep the prior's weight of zero."""
        tags = catalog.tags.take(catalog.rows(attempts["problem"]))
        problems = sparse.identity(len(self.problem_ids) + 1, format="csr")[find(self.problem_ids, attempts["problem"])]
        shares = tags.spread(1 / tags.sizes), find(self.skill_ids, tags.skills), tags.starts
        skills = sparse.csr_array(shares, (len(attempts), len(self.skill_ids) + 1))
        return sparse.hstack([sparse.csr_array(np.ones((len(attempts), 1))), problems, skills], format="csr")


class ChowLiuTan(NamedTuple):
    """A tree-augmented naive Bayes classifier whose tree is learned. The first feature is the root, its own parent."""

    base: float
    parents: np.ndarray
    log_ratios: list[np.ndarray]  # For each feature, as [parent's value][value].

    @classmethod
    def fit(cls, values: np.ndarray, sizes: list[int], correct: np.ndarray, weights: np.ndarray) -> Self:
        """`values` are [feature][row], each from 0 to below its feature's size."""

        def counts(*features: int) -> np.ndarray:
            shape = (2, *(sizes[feature] for feature in features))
            cells = np.ravel_multi_index((correct.astype(int), *values[list(features)]), shape)
            return np.bincount(cells, weights, np.prod(shape)).reshape(shape)

        # Every cost is below zero, because the solver takes a zero for a missing edge.
        costs = np.zeros((len(sizes), len(sizes)))
        for pair in combinations(range(len(sizes)), 2):
            costs[pair] = -1 - conditional_information(counts(*pair))
        parents = breadth_first_order(minimum_spanning_tree(costs), 0, directed=False)[1].clip(min=0)
        tables = [counts(parent, child) if child else counts(0)[:, None] for child, parent in enumerate(parents)]
        wrong, right = np.bincount(correct, weights, 2) + 1
        return cls(float(np.log(right / wrong)), parents, [_log_ratios(table) for table in tables])

    def log_odds(self, values: np.ndarray) -> np.ndarray:
        terms = [
            table[values[parent] if child else 0, values[child]]
            for child, (parent, table) in enumerate(zip(self.parents, self.log_ratios, strict=True))
        ]
        return self.base + np.sum(terms, axis=0)


def conditional_information(counts: np.ndarray) -> float:
    """The mutual information of two features given the outcome, from counts as [outcome][first][second]."""
    joint = counts / max(counts.sum(), 1)
    parts = (joint, joint.sum(axis=(1, 2)), joint.sum(axis=1), joint.sum(axis=2))
    return float(np.dot([xlogy(part, part).sum() for part in parts], [1, 1, -1, -1]))


def _log_ratios(counts: np.ndarray) -> np.ndarray:
    """A value that training never saw says nothing."""
    totals = counts.sum(axis=(0, 1))
    imagined = TABLE_ATTEMPTS * (totals + 1) / (totals + 1).sum()
    wrong, right = (counts + imagined) / (counts.sum(axis=2, keepdims=True) + TABLE_ATTEMPTS)
    return np.log(right / wrong) * (totals > 0)


class Ikt(NamedTuple):
    """Minn et al. 2022: skill, mastery, difficulty and a cluster of the student's success rates, in a learned tree."""

    model: Model
    centres: np.ndarray
    classifier: ChowLiuTan

    @classmethod
    def fit(cls, catalog: Catalog, attempts: np.ndarray) -> Self:
        attempts = _as_first_tries(attempts)
        model = training.fit(catalog, attempts, carelessness=False, models=["bkt"])
        profiles = sparse.vstack([_profiles(model, catalog, batch)[0] for batch in batches(attempts)], format="csr")
        centres = _cluster_centres(profiles)
        tags, values = _ikt_features(model, centres, catalog, attempts)
        if len(attempts):
            # As for EIKT, a training student meets the difficulty that other students found.
            evidence = Evidence.of(catalog, attempts, np.ones(len(attempts), bool))
            levels = fit_difficulty(evidence)
            values[-1] = tags.spread(levels[evidence.student % FOLDS, evidence.problem])
            model.problems["difficulty"][:-1] = levels[FOLDS]
        sizes = [len(model.skills), eikt.LEVELS, CLUSTERS + 1, eikt.LEVELS]
        classifier = ChowLiuTan.fit(
            values, sizes, tags.spread(is_right(attempts["score"])), tags.spread(1 / tags.sizes)
        )
        return cls(model, centres, classifier)

    def predict(self, catalog: Catalog, attempts: np.ndarray) -> np.ndarray:
        tags, values = _ikt_features(self.model, self.centres, catalog, _as_first_tries(attempts))
        return expit(tags.mean(self.classifier.log_odds(values)))


def _as_first_tries(attempts: np.ndarray) -> np.ndarray:
    """With the retries gone from between them, other attempts could be taken for retries."""
    numbered = attempts.copy()
    numbered["attempt_number"] = 1
    return numbered


def _ikt_features(model: Model, centres: np.ndarray, catalog: Catalog, attempts: np.ndarray) -> tuple[Tags, np.ndarray]:
    """Skill, mastery, cluster and difficulty, as [feature][tag]. Before the first profile, the cluster is CLUSTERS."""
    parts = []
    for batch in batches(attempts):
        situation = walk(model, catalog, batch, {}, worth_compiling(len(attempts))).situation
        shared = eikt.features(situation)
        profiles, profile = _profiles(model, catalog, batch)
        nearest = ((centres**2).sum(axis=1) - 2 * (profiles @ centres.T)).argmin(axis=1)
        cluster = situation.questions.tags.spread(np.append(nearest, CLUSTERS)[profile])
        parts.append(np.array([shared.skill, shared.mastery, cluster, shared.difficulty]))
    return catalog.tags.take(catalog.rows(attempts["problem"])), np.concatenate(parts, axis=1)


def _profiles(model: Model, catalog: Catalog, attempts: np.ndarray) -> tuple[sparse.csr_matrix, np.ndarray]:
    """Success rates by skill after every 20 attempts, less PROFILE_SUCCESS, and each attempt's row in them or -1."""
    position = _totals_before(np.ones(len(attempts), int), attempts["student"])
    begins = position % ATTEMPTS_PER_PROFILE == 0
    stretch, shape = begins.cumsum() - 1, (begins.sum(), len(model.skills))
    tags = catalog.tags.take(catalog.rows(attempts["problem"]))
    counts = np.zeros((*shape, 2))
    outcome = tags.spread(is_right(attempts["score"])).astype(int)
    np.add.at(counts, (tags.spread(stretch), find(model.skill_ids, tags.skills), outcome), 1)
    has_history = position[begins] > 0
    wrong, right = _totals_before(counts, attempts["student"][begins])[has_history].transpose(2, 0, 1)
    lead = (right - PROFILE_SUCCESS * (right + wrong)) / (right + wrong + PROFILE_ATTEMPTS)
    return sparse.csr_matrix(lead), np.where(has_history, has_history.cumsum() - 1, -1)[stretch]


def _cluster_centres(profiles: sparse.csr_matrix) -> np.ndarray:
    # k-means wants as many different points as clusters. Points that differ along one direction do differ.
    direction = np.random.default_rng(0).random(profiles.shape[1])
    clusters = min(CLUSTERS, len(np.unique((profiles @ direction).round(6))))
    if not clusters:
        return np.zeros((1, profiles.shape[1]))
    return KMeans(clusters, n_init=3, random_state=0).fit(profiles).cluster_centers_


def _totals_before(values: np.ndarray, students: np.ndarray) -> np.ndarray:
    """For each row, the sum of the same student's earlier rows. Nobody else's rows touch it, even in rounding."""
    totals = np.zeros_like(values)
    for start, end in pairwise([*np.flatnonzero(run_starts(students)), len(students)]):
        values[start : end - 1].cumsum(axis=0, out=totals[start + 1 : end])
    return totals
