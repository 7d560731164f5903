"""A log's marks as columns, which is what questions and changes are judged from."""

from typing import NamedTuple, Self

import numpy as np

from .log import Catalog, Tags, run_starts, stable_order, student_numbers


class MarkLog(NamedTuple):
    """All but `student_ids` have a value for each mark. A problem is its row in the catalog."""

    student_ids: np.ndarray
    student: np.ndarray  # The place in `student_ids`.
    problem: np.ndarray
    score: np.ndarray
    time: np.ndarray
    tags: Tags

    @classmethod
    def of(cls, catalog: Catalog, attempts: np.ndarray) -> Self:
        """From ANSWER rows that are `in_order`, without retries."""
        students, problems = attempts["student"], catalog.rows(attempts["problem"])
        ids, places = students[run_starts(students)], student_numbers(students)
        return cls(
            ids, places, problems, attempts["score"].copy(), attempts["time"].copy(), catalog.tags.take(problems)
        )

    @classmethod
    def firsts(cls, catalog: Catalog, attempts: np.ndarray) -> "MarkLog":
        """Only each student's first mark on each problem. Every answer to a hidden problem is a first one."""
        marks = cls.of(catalog, attempts)
        order, first = stable_order(marks.student, marks.problem), catalog.descriptors["hidden"][marks.problem]
        first[order] |= run_starts(marks.student[order]) | run_starts(marks.problem[order])
        return marks.only(first)

    def only(self, kept: np.ndarray) -> "MarkLog":
        student, problem, score, time = (column[kept] for column in (self.student, self.problem, self.score, self.time))
        return MarkLog(self.student_ids, student, problem, score, time, self.tags.take(np.flatnonzero(kept)))


def group_means(groups: np.ndarray, values: np.ndarray, count: int = 0) -> np.ndarray:
    """0 for an empty group."""
    return np.bincount(groups, values, count) / np.maximum(np.bincount(groups, minlength=count), 1)


def pair_numbers(owners: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """Number the distinct pairs 0, 1, 2... in sorted order, with a number for each row."""
    order, numbers = stable_order(owners, ids), np.empty(len(ids), np.int64)
    numbers[order] = (run_starts(owners[order]) | run_starts(ids[order])).cumsum() - 1
    return numbers
