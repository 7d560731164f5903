"""Bayesian Knowledge Tracing. Equation numbers are the EIKT paper's; `skill` holds prior, learn, guess and slip."""

import numpy as np

from .compiler import piece
from .odds import Numbers, Record

# Without a cap, a long good run makes mastery so certain that no run of errors can move it.
MASTERY_CAP = 0.99


@piece
def chance_right(mastery: Numbers, skill: Record) -> Numbers:
    """The denominator of equation 1."""
    return mastery * (1 - skill["slip"]) + (1 - mastery) * skill["guess"]


@piece
def known_if_right(mastery: Numbers, skill: Record) -> Numbers:
    """Equation 1."""
    return mastery * (1 - skill["slip"]) / chance_right(mastery, skill)


@piece
def known_if_wrong(mastery: Numbers, skill: Record) -> Numbers:
    """Equation 2."""
    return mastery * skill["slip"] / (1 - chance_right(mastery, skill))


@piece
def after_learning(known: Numbers, skill: Record) -> Numbers:
    """Equation 3, capped."""
    return np.minimum(known + (1 - known) * skill["learn"], MASTERY_CAP)


@piece
def after_answer(mastery: Numbers, correct: bool, skill: Record) -> Numbers:
    """Equation 4: the mastery that the next answer starts from."""
    return after_learning(known_if_right(mastery, skill) if correct else known_if_wrong(mastery, skill), skill)


@piece
def contextual_slip(mastery: float, next_right: bool, second_right: bool, skill: Record) -> float:
    """Equation 1 of the carelessness paper: P(known at an error | the error and the next two answers).

    `mastery` is from before the error.
    """
    slip, guess, learn = skill["slip"], skill["guess"], skill["learn"]
    next_known, next_unknown = (1 - slip, guess) if next_right else (slip, 1 - guess)
    second_known, second_unknown = (1 - slip, guess) if second_right else (slip, 1 - guess)
    if_known = next_known * second_known
    if_unknown = learn * if_known + (1 - learn) * next_unknown * (learn * second_known + (1 - learn) * second_unknown)
    known = known_if_wrong(mastery, skill)
    return known * if_known / (known * if_known + (1 - known) * if_unknown)
