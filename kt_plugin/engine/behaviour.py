"""The carelessness paper's 17 features of how an answer was given. NaN is unknown."""

import numpy as np

from .situation import Situation

# A longer duration is a student who walked away.
LONGEST_DURATION = 600.0
# Feature 15, the input type, has three values and so takes two columns.
NAMES = (
    "duration",
    "z_problem",
    "z_skill",
    "student_difference",
    "total_duration",
    "skill_duration",
    "previous_duration",
    "previous_two_durations",
    "skill_duration_sd",
    "attempts",
    "skill_attempts",
    "previous_correct",
    "previous_two_correct",
    "percent_errors",
    "input_choice",
    "input_text",
    "one_action",
    "multiple_gaming",
)


def known_durations(durations: np.ndarray) -> np.ndarray:
    return np.where(durations > 0, np.minimum(durations, LONGEST_DURATION), np.nan)


def features(situation: Situation, durations: np.ndarray, descriptors: np.ndarray) -> np.ndarray:
    """The features as [feature][attempt], in the order of NAMES. Totals and counts are of earlier attempts."""
    questions, student, skills, _, _ = situation
    tags, by_tag = questions.tags, questions.tags.spread(durations)
    last, before = student["recent"] & 1, student["recent"] >> 1 & 1
    return np.array(
        [
            durations,
            _z_score(durations, questions.problems),
            tags.mean(_z_score(by_tag, questions.skills)),
            durations - _ratio(student["total_duration"], student["timed"]),
            student["total_duration"],
            tags.mean(skills["total_duration"]),
            student["last_duration"],
            student["last_duration"] + student["duration_before"],
            tags.mean(_deviation(by_tag, skills["last_duration"], skills["duration_before"])),
            student["attempts"],
            tags.mean(skills["attempts"]),
            np.where(student["attempts"] > 0, last, np.nan),
            np.where(student["attempts"] > 0, last + before, np.nan),
            _ratio(tags.total(_error_share(skills)), tags.total(np.sign(skills["attempts"]))),
            descriptors["choice_input"],
            descriptors["text_input"],
            descriptors["one_action"],
            descriptors["multiple_gaming"],
        ]
    )


def _ratio(total: np.ndarray, count: np.ndarray) -> np.ndarray:
    return total / np.where(count > 0, count, np.nan)


def _z_score(durations: np.ndarray, others: np.ndarray) -> np.ndarray:
    return _ratio(durations - others["duration_mean"], others["duration_sd"])


def _deviation(first: np.ndarray, second: np.ndarray, third: np.ndarray) -> np.ndarray:
    """The sample standard deviation of three values."""
    return np.sqrt(((first - second) ** 2 + (second - third) ** 2 + (third - first) ** 2) / 6)


def _error_share(skills: np.ndarray) -> np.ndarray:
    return (skills["attempts"] - skills["right"]) / np.maximum(skills["attempts"], 1)
