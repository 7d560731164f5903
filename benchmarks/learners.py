"""Simulated learners and the course that they take. Only the first two kinds learn as BKT assumes."""

from typing import NamedTuple

import numpy as np

from kt_plugin.engine.odds import logit, sigmoid

SKILLS, PROBLEMS_PER_SKILL = 12, 40
DAY = 86_400
# The chance of a right answer to an average problem, with no knowledge and with all of it.
GUESS, SURE = 0.2, 0.92


class Kind(NamedTuple):
    # The share of skills that are known at the start, on average. Earlier skills are known more often.
    prior: float
    # The chance of learning a skill from one problem or, if gradual, the share of what is left that it teaches.
    rate: float
    gradual: bool = False
    # In days. Each day on which a skill is answered right doubles it.
    half_life: float = np.inf
    # What is left of the rate while a prerequisite is unknown.
    unready: float = 1.0
    # Problems teach most at an even chance, and little when they are far too easy or too hard.
    needs_challenge: bool = False


KINDS = {
    "Quick": Kind(0.4, 0.3),
    "Slow": Kind(0.1, 0.08),
    "Forgetful": Kind(0.2, 0.2, gradual=True, half_life=30),
    "With prerequisites": Kind(0.2, 0.2, unready=0.1),
    "Gradual": Kind(0.2, 0.15, gradual=True, needs_challenge=True),
}


class Syllabus(NamedTuple):
    """Skills are numbered in the order of teaching. Problem `p` is on skill `p // PROBLEMS_PER_SKILL`."""

    prerequisites: dict[int, list[int]]
    # For each skill, a multiple of the learner's rate.
    pace: np.ndarray
    # For each problem, in log-odds.
    easiness: np.ndarray

    @classmethod
    def draw(cls, random: np.random.Generator) -> "Syllabus":
        needs = {skill: [int(random.integers(max(skill - 3, 0), skill))] for skill in range(2, SKILLS)}
        return cls(needs, random.lognormal(0, 0.3, SKILLS), random.normal(0, 0.8, SKILLS * PROBLEMS_PER_SKILL))


class Learner:
    """`knowledge` is the truth about each skill, from 0 to 1. No policy sees it."""

    def __init__(self, kind: Kind, syllabus: Syllabus, seed: list[int]) -> None:
        self.kind, self.syllabus, self.random = kind, syllabus, np.random.default_rng(seed)
        self.rates = np.minimum(kind.rate * self.random.lognormal(0, 0.3) * syllabus.pace, 0.9)
        self.knowledge = 1.0 * (self.random.random(SKILLS) < kind.prior * np.linspace(1.6, 0.4, SKILLS))
        self.half_lives, self.recalled = np.full(SKILLS, kind.half_life, float), np.zeros(SKILLS, bool)

    def answer(self, problem: int) -> bool:
        skill, kind = problem // PROBLEMS_PER_SKILL, self.kind
        known = self.knowledge[skill]
        chance = sigmoid(logit(GUESS + (SURE - GUESS) * known) + self.syllabus.easiness[problem])
        right, rate = bool(self.random.random() < chance), self.rates[skill]
        ready = self.knowledge[self.syllabus.prerequisites.get(skill, [])].prod()
        rate *= kind.unready + (1 - kind.unready) * ready
        if kind.needs_challenge:
            rate *= 4 * chance * (1 - chance)
        self.knowledge[skill] += (1 - known) * (rate if kind.gradual else self.random.random() < rate)
        self.recalled[skill] |= right
        return right

    def sleep(self) -> None:
        self.half_lives[self.recalled] *= 2
        self.recalled[:] = False
        self.knowledge *= 0.5 ** (1 / self.half_lives)
