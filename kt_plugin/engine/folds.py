"""Student-level cross-validation, as in both papers."""

import numpy as np

from .log import student_numbers


def student_folds(answers: np.ndarray, folds: int, seed: int = 0) -> np.ndarray:
    """A fold for each answer, `in_order`. Students are shuffled from their order of arrival, then dealt out evenly."""
    student = student_numbers(answers["student"])
    arrived = np.full(student.max(initial=-1) + 1, np.iinfo(np.int64).max)
    np.minimum.at(arrived, student, answers["id"])
    dealt = np.random.default_rng(seed).permutation(len(arrived)) % folds
    return dealt[arrived.argsort().argsort()][student]
