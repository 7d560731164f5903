"""Quiz exports: a row for each sitting, and a column of marks for each question."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from kt_plugin.formats import cells, numbers
from kt_plugin.formats.batches import Column, Table, combine
from kt_plugin.formats.headers import plain
from kt_plugin.formats.keys import compose
from kt_plugin.formats.layouts.base import BLANK, Answers, Layout
from kt_plugin.formats.options import ReadOptions
from kt_plugin.formats.report import tally
from kt_plugin.formats.rows import Rows, shortened_title
from kt_plugin.limits import without_rounding_error

# A grid of marks holds NaN for a blank answer, and these for the other cells that have no mark.
UNGRADED, NOT_ASKED = math.inf, -math.inf


@dataclass(frozen=True)
class Question:
    key: str
    title: str
    points: float
    marks_at: int


@dataclass(frozen=True)
class Sittings:
    """`key` tells a student's sittings apart without using marks or positions, so it is the same in every export."""

    student: Column
    student_name: Column
    key: Column
    submitted: np.ndarray


class Quiz(Layout):
    quiz: str
    questions: list[Question]

    def __init__(self, table: Table, options: ReadOptions) -> None:
        super().__init__(table, options)
        self.quiz = cells.read(options.quiz or "")
        self._seen: Counter[tuple[str, str]] = Counter()

    def marks(self, rows: Rows) -> np.ndarray:
        """A row for each sitting and a column for each question."""
        return np.column_stack([rows.parse(question.marks_at, _mark) for question in self.questions])

    def numbered(self, student: Column, key: Column, which: np.ndarray) -> Column:
        """Number the sittings whose times cannot tell them apart, in file order."""
        keys = key.texts()
        for row in np.flatnonzero(which):
            pair = (student.text(row), keys[row])
            self._seen[pair] += 1
            if self._seen[pair] > 1:
                keys[row] += f" #{self._seen[pair]}"
        return Column.of(keys)

    def answers(self, rows: Rows, sittings: Sittings, marks: np.ndarray) -> Answers:
        points = np.array([question.points for question in self.questions])
        counted = rows.kept[:, None] & np.ones(marks.shape, bool)
        rows.report.blank_answers += int((counted & np.isnan(marks) & (points > 0)).sum())
        for reason, which in (
            ("question worth no points", points <= 0),
            ("question not in this sitting", marks == NOT_ASKED),
            ("not graded yet", marks == UNGRADED),
            (BLANK, np.isnan(marks) & (not self.options.blanks_wrong)),
        ):
            tally(rows.report.answers_left_out, reason, np.count_nonzero(counted & which))
            counted &= ~which
        rows.leave_out(counted.sum(axis=1) == 0, "no marked answer")

        row, asked = np.nonzero(counted)
        question = Column(asked, [each.key for each in self.questions])
        student = sittings.student[row]
        texts = {
            "student": student,
            "student_name": sittings.student_name[row],
            "problem": question.map(lambda key: compose(self.quiz, key)),
            "problem_title": Column(asked, [shortened_title(each.title) for each in self.questions]),
            "event_id": combine(lambda *parts: compose(self.quiz, *parts), question, student, sittings.key[row]),
        }
        # Penalties take a mark below zero, and extra credit above the maximum.
        scores = without_rounding_error(np.clip(np.nan_to_num(marks[row, asked]) / points[asked], 0, 1))
        values = {"score": scores, "timestamp": sittings.submitted[row], "attempt_number": np.ones(len(row))}
        return Answers(texts, values, row)


def time_text(times: np.ndarray, unit: str) -> Column:
    return Column.of(np.datetime_as_string(times.astype(f"datetime64[{unit}]")).tolist())


def _mark(text: str) -> float:
    return UNGRADED if plain(text) in ("requiresgrading", "notyetgraded", "needsgrading") else numbers.number(text)
