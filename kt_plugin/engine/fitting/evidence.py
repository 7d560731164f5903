"""A log's attempts as the fits read them: numbered densely, and dealt into folds by student."""

from typing import NamedTuple, Self

import numpy as np

from ..behaviour import known_durations
from ..log import Catalog, Tags, run_starts

FOLDS = 10


def arrival_ranks(answers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each student's answers start, and the student's place in order of first arrival."""
    starts = np.flatnonzero(run_starts(answers["student"]))
    return starts, np.minimum.reduceat(answers["id"], starts).argsort(kind="stable").argsort()


class Evidence(NamedTuple):
    """An entry for each attempt, by student and in order. `problem` and `tags` count along the ids."""

    skill_ids: np.ndarray
    problem_ids: np.ndarray
    tags: Tags  # Of each problem.
    student: np.ndarray  # The place in order of first arrival, so that folds do not depend on ids.
    problem: np.ndarray
    score: np.ndarray
    duration: np.ndarray

    @classmethod
    def of(cls, catalog: Catalog, answers: np.ndarray, kept: np.ndarray) -> Self:
        starts, ranks = arrival_ranks(answers)
        rows = catalog.rows(answers["problem"][kept])
        seen = np.bincount(rows, minlength=len(catalog.ids)) > 0
        tags = catalog.tags.take(np.flatnonzero(seen))
        skill_ids, skills = np.unique(tags.skills, return_inverse=True)
        return cls(
            skill_ids,
            catalog.ids[seen],
            tags._replace(skills=skills),
            ranks.repeat(np.diff(starts, append=len(answers)))[kept],
            (seen.cumsum() - 1)[rows],
            answers["score"][kept],
            known_durations(answers["duration"][kept]),
        )

    def by_problem(self, values: np.ndarray | None = None) -> np.ndarray:
        """Totals, or with no values counts, for each problem."""
        return np.bincount(self.problem, values, len(self.problem_ids))

    def by_fold(self, values: np.ndarray | None = None) -> np.ndarray:
        """Totals as [fold][problem], each leaving out that fold's students; the last row leaves out nobody."""
        problems = len(self.problem_ids)
        cells = self.student % FOLDS * problems + self.problem
        within = np.bincount(cells, values, (FOLDS + 1) * problems).reshape(FOLDS + 1, problems)
        return within.sum(axis=0) - within

    def by_skill(self, totals: np.ndarray) -> np.ndarray:
        """Add totals for each problem up into totals for each skill."""
        return np.bincount(self.tags.skills, self.tags.spread(totals), len(self.skill_ids))

    def over_skills(self, values: np.ndarray) -> np.ndarray:
        """Average values for each skill into a value for each problem."""
        return self.tags.mean(values[self.tags.skills])
