"""Performance Factors Analysis."""

import numpy as np

from .situation import Situation


def log_odds(situation: Situation) -> np.ndarray:
    """Equation 2 of the carelessness paper."""
    skill, record = situation.questions.skills, situation.skills
    wrong = record["attempts"] - record["right"]
    return situation.questions.tags.total(skill["beta"] + skill["gamma"] * record["right"] + skill["rho"] * wrong)
