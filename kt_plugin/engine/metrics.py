"""How good a set of predictions was."""

import numpy as np
from numpy.typing import ArrayLike

BINS = 10
NEAREST_CERTAINTY = 1e-15


def scores(correct: ArrayLike, probability: ArrayLike) -> dict[str, float | None]:
    """AUC, RMSE, log loss and expected calibration error, each None where it is undefined."""
    right, chance = np.asarray(correct, bool), np.asarray(probability, float)
    if not len(right):
        return dict.fromkeys(("auc", "rmse", "log_loss", "ece"))
    misses = (row["attempts"] * abs(row["predicted"] - row["observed"]) for row in calibration(right, chance))
    return {
        "auc": _auc(right, chance),
        "rmse": float(np.sqrt(np.mean((right - chance) ** 2))),
        "log_loss": float(log_losses(right, chance).mean()),
        "ece": sum(misses) / len(right),
    }


def calibration(correct: ArrayLike, probability: ArrayLike) -> list[dict[str, float]]:
    """The mean prediction and the share right in each tenth of the scale that has any predictions."""
    right, chance = np.asarray(correct, bool), np.asarray(probability, float)
    bins = np.minimum((chance * BINS).astype(int), BINS - 1)
    totals = zip(np.bincount(bins, chance), np.bincount(bins, right), np.bincount(bins), strict=True)
    return [
        {"predicted": float(predicted / attempts), "observed": float(observed / attempts), "attempts": int(attempts)}
        for predicted, observed, attempts in totals
        if attempts
    ]


def log_losses(correct: ArrayLike, probability: ArrayLike) -> np.ndarray:
    chance = np.asarray(probability, float)
    return -np.log(np.maximum(np.where(np.asarray(correct, bool), chance, 1 - chance), NEAREST_CERTAINTY))


def _auc(right: np.ndarray, chance: np.ndarray) -> float | None:
    """The chance that a right answer was given a higher probability than a wrong one; a tie counts half."""
    if right.all() or not right.any():
        return None
    of_right, of_wrong = np.sort(chance[right]), np.sort(chance[~right])
    beaten = of_wrong.searchsorted(of_right, "left").sum() + of_wrong.searchsorted(of_right, "right").sum()
    return float(beaten / (2 * len(of_right) * len(of_wrong)))
