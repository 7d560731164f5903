"""Between probabilities and log-odds, for numbers and arrays alike."""

from typing import Any, TypeAlias

import numpy as np

# One number or an array of them; one record or an array of them.
Numbers: TypeAlias = Any
Record: TypeAlias = Any


def sigmoid(log_odds: Numbers) -> Numbers:
    """Equation 3 of the carelessness paper, in a form that cannot overflow."""
    return 0.5 + 0.5 * np.tanh(0.5 * log_odds)


def logit(probability: Numbers) -> Numbers:
    return np.log(probability / (1 - probability))
