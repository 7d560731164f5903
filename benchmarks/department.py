"""A simulated maths department with a weekly quiz, in which each student's true level on each skill is known.

No world here follows the models' assumptions. Questions differ in difficulty and discrimination, some can be guessed,
two are miskeyed, students miss quizzes, some fall away, and two skills are taught again.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

# How a student's grasp of a skill is distributed, and whether it moves during the term.
WORLDS = ("known or not", "known or not, fixed", "gradual", "gradual, fixed")
QUESTIONS, WITH_PARTS = 10, 4
TERM_START = pd.Timestamp("2025-09-05 09:00", tz="UTC")
TURNING_WEEK = 8
TURNING_POINT = TERM_START.normalize() + pd.Timedelta(weeks=TURNING_WEEK)


class Department(NamedTuple):
    """`log` is in our own columns. `truth[student, skill]` is the mean mark to expect at the end of term.

    The rest is what was planted, by key. Students fall, and skills are taught again, from `TURNING_POINT`.
    """

    log: pd.DataFrame
    truth: pd.Series
    miskeyed: set[str]
    coin_flips: set[str]
    falling: set[str]
    retaught: set[str]


def simulate_department(
    world: str,
    seed: int,
    students: int = 156,
    weeks: int = 12,
    skills: int = 12,
    mixed: bool = False,
    coin_flips: int = 0,
    sudden_fall: float = 0,
) -> Department:
    """A quiz is mostly on the newest skill or, if `mixed`, has two questions on each of any five.

    With a `sudden_fall`, in log-odds, those who fall away are strong students, and they lose that much at once.
    """
    random = np.random.default_rng(seed)
    # In log-odds, as [student, skill].
    grasp = random.normal(0, 0.9, (students, 1)) + random.normal(0.6, 1.0, skills)
    grasp = grasp + random.normal(0, 1.0, grasp.shape)
    falling = random.permutation(students)[: students // 13]
    retaught = random.permutation(skills // 2)[:2]
    miskeyed = random.permutation(weeks * QUESTIONS)[: weeks // 6]
    coins = np.random.default_rng(seed).choice(np.setdiff1d(range(weeks * QUESTIONS), miskeyed), coin_flips, False)
    if sudden_fall:
        falling = np.argsort(-grasp.mean(axis=1))[: 5 * len(falling) : 5]
    quizzes = []
    for week in range(weeks):
        skill = random.permutation(skills)[:5].repeat(2) if mixed else _quiz_skills(random, week * skills // weeks)
        if "fixed" not in world:
            grasp[:, np.unique(skill)] += random.normal(0.12, 0.3, (students, len(np.unique(skill))))
            grasp[:, retaught] += 1.8 * (week == TURNING_WEEK)
            grasp[falling] -= sudden_fall * (week == TURNING_WEEK) if sudden_fall else 0.7 * (week >= TURNING_WEEK)
        number = week * QUESTIONS + np.arange(QUESTIONS)
        parts = np.where(random.permutation(QUESTIONS) < WITH_PARTS, random.integers(2, 6, QUESTIONS), 1)
        chance = _chance(world, grasp[:, skill], *_questions(random, QUESTIONS))
        chance = np.where(np.isin(number, miskeyed), (1 - chance) / 3, chance)
        chance = np.where(np.isin(number, coins), 0.5, chance)
        student, question = np.nonzero((random.random(students) > 0.05)[:, None].repeat(QUESTIONS, axis=1))
        quiz = {
            "student": student,
            "problem": number[question],
            "skills": skill[question],
            "score": (random.binomial(parts, chance) / parts)[student, question],
            "timestamp": TERM_START + pd.Timedelta(weeks=week),
        }
        quizzes.append(pd.DataFrame(quiz))
    log = pd.concat(quizzes, ignore_index=True)
    names = {"student": "sim-{:03}".format, "problem": "q{:03}".format, "skills": "skill-{:02}".format}
    cells = [map(names["student"], range(students)), map(names["skills"], range(skills))]
    truth = _chance(world, grasp[:, :, None], *_questions(random, 200)).mean(axis=2)
    return Department(
        log.assign(**{column: log[column].map(name) for column, name in names.items()}),
        pd.Series(truth.ravel(), pd.MultiIndex.from_product(list(map(list, cells)), names=["student", "skill"])),
        *({names["problem"](each) for each in planted} for planted in (miskeyed, coins)),
        set(map(names["student"], falling)),
        set(map(names["skills"], retaught)),
    )


def _quiz_skills(random: np.random.Generator, newest: int) -> np.ndarray:
    """Four questions on the newest skill, and two on each of three that have been taught."""
    return np.concatenate([[newest] * 4, random.integers(0, newest + 1, 3).repeat(2)])


def _questions(random: np.random.Generator, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Difficulty, discrimination and the chance of a lucky guess."""
    return random.normal(0, 0.5, count), random.lognormal(0, 0.25, count), random.choice([0, 0.25], count)


def _chance(
    world: str, grasp: np.ndarray, difficulty: np.ndarray, discrimination: np.ndarray, guess: np.ndarray
) -> np.ndarray:
    level = np.where(grasp > 0, 2.3, -1.5) if world.startswith("known") else grasp
    return guess + (1 - guess) * expit(discrimination * level - difficulty)
