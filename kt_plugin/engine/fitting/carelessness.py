"""BKFC's regression, the forest that learns the contextual slip, and the cost of haste."""

import numpy as np

from .. import behaviour
from ..carelessness import NODE, Detectors, Forest, forest_inputs
from ..compiler import THREADS
from ..log import offsets
from ..odds import sigmoid
from .examples import Examples
from .logistic import fit_logistic, scales_of

# The precisions of normal priors on the intercept and p(m), on each standardised feature, and on haste.
KNOWLEDGE_PRECISION, PRECISION, HASTE_PRECISION = 0.1, 10.0, 4.0
LEAST_SPREAD = 0.1
TREES, DEPTH, ROWS_PER_TREE, ROWS_PER_LEAF = 24, 9, 5000, 5
FEWEST_SLIPS = 20


def fit_detectors(examples: Examples, pfa_log_odds: np.ndarray, blend_log_odds: np.ndarray) -> Detectors:
    """Only timed attempts are used, as only they are scored."""
    timed = ~np.isnan(examples.behaviour[behaviour.NAMES.index("duration")])
    if not timed.any():
        return Detectors.none()
    features, correct = examples.behaviour[:, timed], examples.correct[timed]
    detectors = Detectors.none()._replace(scales=scales_of(features, LEAST_SPREAD))
    scaled = detectors.scaled(features)
    detectors.scales["weight"] = _bkfc_weights(scaled, sigmoid(pfa_log_odds[timed]), correct)
    _, rows, slips = np.intersect1d(examples.ids[timed], examples.slip_ids, return_indices=True)
    inputs = forest_inputs(scaled[:, rows], examples.mastery[timed][rows], examples.known[timed][rows])
    unaided = timed & ~examples.hinted
    return detectors._replace(
        forest=grow_forest(inputs, examples.slips[slips]),
        haste=_haste(examples.hasty[unaided], examples.correct[unaided], blend_log_odds[unaided]),
    )


def _bkfc_weights(scaled: np.ndarray, knowledge: np.ndarray, correct: np.ndarray) -> np.ndarray:
    """Equation 4 of the carelessness paper; only the weights of omega are kept."""
    design = np.concatenate([[np.ones(len(correct)), knowledge], scaled])
    penalty = np.repeat([KNOWLEDGE_PRECISION, PRECISION], [2, len(scaled)])
    return fit_logistic(design, correct, np.zeros(len(design)), penalty)[2:]


def _haste(hasty: np.ndarray, correct: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """How far hasty answers fall in log-odds beside others expected to do as well; zero if it could be chance."""
    design = np.array([np.ones(len(hasty)), hasty])
    usual, shift = fit_logistic(design, correct, np.zeros(2), np.full(2, HASTE_PRECISION), expected)
    chance = sigmoid(expected[hasty] + usual + shift)
    standard_error = (chance @ (1 - chance) + HASTE_PRECISION) ** -0.5
    return np.array(shift if abs(shift) > 2 * standard_error else 0.0)


def grow_forest(inputs: np.ndarray, slips: np.ndarray) -> Forest:
    if len(slips) < FEWEST_SLIPS:
        return Forest.none()
    from sklearn.ensemble import RandomForestRegressor

    forest = RandomForestRegressor(
        TREES,
        max_depth=DEPTH,
        min_samples_leaf=ROWS_PER_LEAF,
        max_features=0.5,
        max_samples=min(len(slips), ROWS_PER_TREE),
        n_jobs=THREADS,
        random_state=0,
    )
    # Rounded, so that noise in the last digits cannot decide between equally good splits.
    forest.fit(inputs.T, slips.round(6))
    return as_arrays([estimator.tree_ for estimator in forest.estimators_])


def as_arrays(trees: list) -> Forest:
    """Copy scikit-learn's trees into plain arrays, which outlive its versions."""
    starts = offsets(tree.node_count for tree in trees)
    nodes = np.zeros(starts[-1], NODE)
    for tree, start in zip(trees, starts, strict=False):
        own, leaf = np.arange(tree.node_count), tree.children_left < 0
        part = nodes[start : start + tree.node_count]
        part["feature"] = np.where(leaf, 0, tree.feature)
        part["left"] = start + np.where(leaf, own, tree.children_left)
        part["right"] = start + np.where(leaf, own, tree.children_right)
        part["threshold"], part["value"] = tree.threshold, tree.value.ravel()
    return Forest(nodes, starts[:-1], np.array(max(tree.max_depth for tree in trees)))
