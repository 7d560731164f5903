"""EIKT: five readable features and a tree-augmented naive Bayes classifier. Equation numbers are its paper's."""

from typing import NamedTuple, Self

import numpy as np

from .situation import Situation

LEVELS = 11
NO_HISTORY = LEVELS
USUAL_DIFFICULTY = 5
STUDENTS_FOR_DIFFICULTY = 4
PARENTS = {
    "df_profile": None,
    "difficulty": "df_profile",
    "skill": "difficulty",
    "mastery": "skill",
    "sr_profile": "mastery",
}


class Features(NamedTuple):
    """An entry for each skill of each question. `skill` is a row of the model's skills."""

    skill: np.ndarray
    mastery: np.ndarray
    sr_profile: np.ndarray
    df_profile: np.ndarray
    difficulty: np.ndarray

    def parent_of(self, feature: str) -> np.ndarray | int:
        parent = PARENTS[feature]
        return getattr(self, parent) if parent else 0


class Tan(NamedTuple):
    """P(y), and each feature's P(value | y, parent) as [wrong or right][parent's value][value].

    The last skill stands for any that training did not see.
    """

    outcome: np.ndarray
    skill: np.ndarray
    mastery: np.ndarray
    sr_profile: np.ndarray
    df_profile: np.ndarray
    difficulty: np.ndarray

    @classmethod
    def default(cls, skills: int = 0) -> Self:
        """Tables that say only that higher levels go with right answers."""

        def leaning(slope: float, parents: int, no_history: bool = False) -> np.ndarray:
            tilt = np.exp(np.outer([-slope / 2, slope / 2], np.arange(LEVELS) - USUAL_DIFFICULTY))
            if no_history:
                tilt = np.column_stack([tilt, tilt[:, USUAL_DIFFICULTY]])
            return (tilt / tilt.sum(axis=1, keepdims=True))[:, None].repeat(parents, axis=1)

        return cls(
            outcome=np.array([0.4, 0.6]),
            skill=np.full((2, LEVELS, skills + 1), 1 / (skills + 1)),
            mastery=leaning(0.15, skills + 1),
            sr_profile=leaning(0.05, LEVELS, no_history=True),
            df_profile=leaning(0.1, 1, no_history=True),
            difficulty=leaning(0.25, LEVELS + 1),
        )

    @property
    def base(self) -> float:
        return float(np.log(self.outcome[1] / self.outcome[0]))


def tenths(right: np.ndarray, attempts: np.ndarray) -> np.ndarray:
    """Equations 7 and 8, in whole tenths."""
    return np.where(attempts > 0, right * 10 // np.maximum(attempts, 1), NO_HISTORY)


def difficulty(right: np.ndarray, students: np.ndarray) -> np.ndarray:
    """Equations 5 and 6, from each student's first attempt. The level rises with success."""
    return np.where(students >= STUDENTS_FOR_DIFFICULTY, tenths(right, students), USUAL_DIFFICULTY)


def features(situation: Situation) -> Features:
    questions, student, skills = situation.questions, situation.student, situation.skills
    level = questions.problems["difficulty"].astype(np.int64)
    at_level = np.arange(len(level)), level
    df_profile = tenths(student["level_right"][at_level], student["level_attempts"][at_level])
    return Features(
        skill=questions.skill_rows,
        mastery=(skills["mastery"] * 10).astype(np.int64),
        sr_profile=tenths(skills["right"], skills["attempts"]),
        df_profile=questions.tags.spread(df_profile),
        difficulty=questions.tags.spread(level),
    )


def terms(tan: Tan, values: Features) -> np.ndarray:
    """What each factor of equation 9 adds to the log-odds, as [feature][entry]."""
    chances = np.array(
        [getattr(tan, name)[:, values.parent_of(name), value] for name, value in values._asdict().items()]
    )
    return np.log(chances[:, 1] / chances[:, 0])


def log_odds(tan: Tan, situation: Situation) -> np.ndarray:
    """Equation 9, averaged over a problem's skills."""
    return tan.base + situation.questions.tags.mean(terms(tan, features(situation)).sum(axis=0))
