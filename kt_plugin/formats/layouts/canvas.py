"""The student analysis of a Canvas classic quiz."""

import numpy as np

from kt_plugin.errors import InvalidInput
from kt_plugin.formats import cells, numbers
from kt_plugin.formats.batches import Table
from kt_plugin.formats.headers import Header, listed
from kt_plugin.formats.layouts.base import Answers
from kt_plugin.formats.layouts.quizzes import NOT_ASKED, UNGRADED, Question, Quiz, Sittings, time_text
from kt_plugin.formats.options import ReadOptions
from kt_plugin.formats.rows import Rows
from kt_plugin.formats.times import Clock

_QUESTION = r"(\d{1,20}):.*"
_POINTS = r"\d{1,9}([.,]\d{1,20})?(e[+-]?0?\d)?"


class Canvas(Quiz):
    FORMAT = "canvas"
    NAMES = {"student": ("id",), "student_name": ("name",), "timestamp": ("submitted",)}

    def __init__(self, table: Table, options: ReadOptions) -> None:
        super().__init__(table, options)
        # Canvas numbers questions across the whole site, so unnamed quizzes cannot merge.
        self.quiz = self.quiz or "Canvas"
        asked = sorted(table.header.matching(_QUESTION).items(), key=lambda each: int(each[1][1]))
        self._answers_at = [at for at, _ in asked]
        side = _side_of_points(table.header, self._answers_at)
        self.questions = [
            Question(found[1], _wording(table.header.names[at]), _points(table.header, at + side), at + side)
            for at, found in asked
        ]
        self.columns |= {*self._answers_at, *(question.marks_at for question in self.questions)}
        self._clock = Clock(table, [self.at.get("timestamp")], options)

    @classmethod
    def fits(cls, header: Header, options: ReadOptions) -> bool:
        has_sittings = cls.has(header, options, "student") and cls.has(header, options, "timestamp")
        return has_sittings and bool(header.matching(_QUESTION))

    def read(self, rows: Rows) -> Answers:
        at = self.at.get
        nameless = rows.text(at("student")).among("") & rows.text(at("student_name")).among("")
        rows.leave_out(nameless, "taken without logging in")
        student = rows.keys(at("student"), required=True).map(numbers.whole_id)
        name = rows.titles(at("student_name"))
        submitted = self._clock.read(rows, at("timestamp"))
        rows.reject(np.isnat(submitted), at("timestamp"), "it is empty")
        marks = self.marks(rows)
        # The attempt column is only in some reports, so it cannot be part of the key.
        written = self._clock.as_written(rows, at("timestamp"))[0]
        keys = self.numbered(student, time_text(written, "s"), rows.kept & (written == written.astype("datetime64[m]")))
        return self.answers(rows, Sittings(student, name, keys, submitted), marks)

    def marks(self, rows: Rows) -> np.ndarray:
        marks = super().marks(rows)
        answered = np.column_stack([rows.text(at).where(bool) for at in self._answers_at])
        absent = ~answered & np.isnan(marks)
        marks[answered & np.isnan(marks)] = UNGRADED
        marks[~answered & (marks == 0)] = np.nan
        # Where nobody has every question, they were drawn from a bank, and a gap is not the student's doing.
        worth_points = [question.points > 0 for question in self.questions]
        if absent[rows.kept][:, worth_points].any(axis=1).all():
            marks[absent] = NOT_ASKED
        return marks


def _side_of_points(header: Header, questions: list[int]) -> int:
    """Each question's marks are in the next column, which is named by the points that the question is worth."""
    points = header.matching(_POINTS).keys()
    unnamed = {at for at, name in enumerate(header.names) if not name}
    for side in (1, -1):
        if points <= {at + side for at in questions} <= points | unnamed:
            return side
    raise InvalidInput(
        f"Line {header.line} must pair each question, as in “501: Text”, with the points it is worth, but has "
        f"{listed(header.names)}. Download the report again."
    )


def _points(header: Header, at: int) -> float:
    return numbers.number(header.names[at] or "0")


def _wording(name: str) -> str:
    return " ".join(cells.read(name.partition(":")[2]).split())
