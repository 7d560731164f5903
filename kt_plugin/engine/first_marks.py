"""Each student's first mark on each problem, which is what questions and trends are judged from."""

from typing import NamedTuple, Self

import numpy as np

from .log import Catalog, Tags, run_starts, stable_order, student_numbers


class FirstMarks(NamedTuple):
    """All but `student_ids` have a value for each mark. A problem is its row in the catalog."""

    student_ids: np.ndarray
    student: np.ndarray  # The place in `student_ids`.
    problem: np.ndarray
    score: np.ndarray
    time: np.ndarray
    tags: Tags

    @classmethod
    def of(cls, catalog: Catalog, attempts: np.ndarray) -> Self:
        """From ANSWER rows that are `in_order`, without retries. Every answer to a hidden problem is a first one."""
        students, problems = student_numbers(attempts["student"]), catalog.rows(attempts["problem"])
        order = stable_order(students, problems)
        first = catalog.descriptors["hidden"][problems]
        first[order] |= run_starts(students[order]) | run_starts(problems[order])
        ids = attempts["student"][run_starts(attempts["student"])]
        scores, times = attempts["score"][first], attempts["time"][first]
        return cls(ids, students[first], problems[first], scores, times, catalog.tags.take(problems[first]))

    def only(self, kept: np.ndarray) -> "FirstMarks":
        student, problem, score, time = (column[kept] for column in (self.student, self.problem, self.score, self.time))
        return FirstMarks(self.student_ids, student, problem, score, time, self.tags.take(np.flatnonzero(kept)))


def group_means(groups: np.ndarray, values: np.ndarray, count: int = 0) -> np.ndarray:
    """0 for an empty group."""
    return np.bincount(groups, values, count) / np.maximum(np.bincount(groups, minlength=count), 1)


def pair_numbers(owners: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """Number the distinct pairs 0, 1, 2... in sorted order, with a number for each row."""
    order, numbers = stable_order(owners, ids), np.empty(len(ids), np.int64)
    numbers[order] = (run_starts(owners[order]) | run_starts(ids[order])).cumsum() - 1
    return numbers
