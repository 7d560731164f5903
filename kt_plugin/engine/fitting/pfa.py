"""PFA's three weights for each skill, drawn towards weights pooled over all skills."""

import numpy as np
from scipy import sparse

from ..model import PFA_FIELDS, SKILL_DEFAULTS
from .examples import Examples
from .logistic import fit_logistic

# The precisions of normal priors on beta, gamma and rho. Skills may differ more as the log grows past YOUNG attempts.
FIRM, LOOSE, YOUNG = np.array([4.0, 200.0, 200.0]), np.array([1.0, 3.0, 3.0]), 2000


def fit_pfa(examples: Examples, skills: np.ndarray) -> np.ndarray:
    """Fill in the PFA columns of `skills`, whose last row takes the pooled values, and give each example's log-odds."""
    tags, width = examples.tags, len(PFA_FIELDS)
    counts = np.array([np.ones(len(tags.skills)), examples.right, examples.wrong])
    defaults = np.array([SKILL_DEFAULTS[name] for name in PFA_FIELDS])
    precisions = np.maximum(FIRM * min(1, YOUNG / len(examples.correct)), LOOSE)
    pooled = fit_logistic(tags.total(counts), examples.correct, defaults, precisions)
    columns = tags.skills[:, None] * width + np.arange(width)
    shape = len(examples.correct), len(skills) * width
    design = sparse.csr_array((counts.T.ravel(), columns.ravel(), tags.starts * width), shape).T
    weights = fit_logistic(design, examples.correct, np.tile(pooled, len(skills)), np.tile(precisions, len(skills)))
    for name, column in zip(PFA_FIELDS, weights.reshape(-1, width).T, strict=True):
        skills[name] = column
    return weights @ design
