"""How good a set of predictions was."""

import numpy as np
from numpy.typing import ArrayLike

BINS = 10
NEAREST_CERTAINTY = 1e-15


def scores(outcomes: ArrayLike, probability: ArrayLike) -> dict[str, float | None]:
    """AUC, RMSE, log loss and expected calibration error, each None where it is undefined.

    An outcome is right or wrong, or a score, which is that share of a right answer and the rest of a wrong one.
    """
    right, chance = np.asarray(outcomes, float), np.asarray(probability, float)
    if not len(right):
        return dict.fromkeys(("auc", "rmse", "log_loss", "ece"))
    misses = (row["attempts"] * abs(row["predicted"] - row["observed"]) for row in calibration(right, chance))
    return {
        "auc": _auc(right, chance),
        "rmse": float(np.sqrt(np.mean((right - chance) ** 2))),
        "log_loss": float(log_losses(right, chance).mean()),
        "ece": sum(misses) / len(right),
    }


def calibration(outcomes: ArrayLike, probability: ArrayLike) -> list[dict[str, float]]:
    """The mean prediction and the share right in each tenth of the scale that has any predictions."""
    right, chance = np.asarray(outcomes, float), np.asarray(probability, float)
    bins = np.minimum((chance * BINS).astype(int), BINS - 1)
    totals = zip(np.bincount(bins, chance), np.bincount(bins, right), np.bincount(bins), strict=True)
    return [
        {"predicted": float(predicted / attempts), "observed": float(observed / attempts), "attempts": int(attempts)}
        for predicted, observed, attempts in totals
        if attempts
    ]


def log_losses(outcomes: ArrayLike, probability: ArrayLike) -> np.ndarray:
    right, chance = np.asarray(outcomes, float), np.asarray(probability, float)
    if_right, if_wrong = np.log(np.maximum([chance, 1 - chance], NEAREST_CERTAINTY))
    return -right * if_right - (1 - right) * if_wrong


def _auc(right: np.ndarray, chance: np.ndarray) -> float | None:
    """The chance that a right answer was given a higher probability than a wrong one; a tie counts half."""
    if (right == 1).all() or not right.any():
        return None
    level = np.unique(chance, return_inverse=True)[1]
    rights, wrongs = np.bincount(level, right), np.bincount(level, 1 - right)
    return float((rights * (wrongs.cumsum() - wrongs / 2)).sum() / (rights.sum() * wrongs.sum()))
