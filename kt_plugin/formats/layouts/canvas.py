"""The student analysis of a Canvas classic quiz. In any language, it pairs each question with what it is worth."""

import re

import numpy as np

from kt_plugin.errors import InvalidInput
from kt_plugin.formats import cells, numbers
from kt_plugin.formats.batches import Column, Table
from kt_plugin.formats.headers import Header, listed
from kt_plugin.formats.layouts.base import shares
from kt_plugin.formats.layouts.quizzes import (
    Gap,
    Marks,
    Question,
    Quiz,
    Sittings,
    gaps_where,
    grid,
    numbered_sittings,
    time_text,
)
from kt_plugin.formats.options import ReadOptions
from kt_plugin.formats.people import People
from kt_plugin.formats.rows import Rows

_QUESTION = r"(\d{1,20}):.*"
_POINTS = r"\d{1,9}([.,]\d{1,20})?(e[+-]?0?\d)?"
# A report that names its students has their name, ids and sections before the time.
_BEFORE_TIME = 6


class Canvas(Quiz):
    FORMAT = "canvas"
    NAMES = {
        "student": ("id",),
        "student_name": ("name",),
        "section": ("section",),
        "timestamp": ("submitted",),
        "right": ("n correct",),
        "wrong": ("n incorrect",),
    }

    def __init__(self, table: Table, options: ReadOptions) -> None:
        super().__init__(table, options)
        asked = sorted(table.header.matching(_QUESTION).items(), key=lambda each: int(each[1][1]))
        self._answers_at = [at for at, _ in asked]
        side = _side_of_points(table.header, self._answers_at)
        self._marks_at = [at + side for at in self._answers_at]
        self._points = np.array([numbers.number(table.header.names[at] or "0") for at in self._marks_at])
        self._questions = [Question(found[1], _wording(table.header.names[at])) for at, found in asked]

    @classmethod
    def fits(cls, header: Header, options: ReadOptions) -> bool:
        if not (questions := header.matching(_QUESTION)):
            return False
        is_english = cls.has(header, options, "student") and cls.has(header, options, "timestamp")
        start, points = min(questions), header.matching(_POINTS)
        if is_english:
            return bool(points) or "" in header.names
        return start > _BEFORE_TIME and start + 1 in points and not re.search(r"\d", "".join(header.names[:start]))

    def locate(self, header: Header) -> dict[str, int]:
        at = super().locate(header)
        if "timestamp" in at:
            return at
        last = max(header.matching(_QUESTION)) + 1
        usual = {"student_name": 0, "student": 1} | (
            {"right": last + 1, "wrong": last + 2} if last + 3 < len(header) else {}
        )
        return {role: place for role, place in usual.items() if role not in self.options.mapping} | at

    def choose_rows(self, rows: Rows) -> None:
        at = self.at.get
        if "timestamp" not in self.at and "timestamp" not in self.options.mapping:
            # The number of the attempt comes after the time, in the reports that have it.
            last = min(self._answers_at) - 1
            time_at = last - bool(rows.text(last).where(str.isdigit)[rows.kept].any())
            self.at = {"timestamp": time_at, "section": time_at - 3} | self.at
        nameless = rows.text(at("student")).among("") & rows.text(at("student_name")).among("")
        rows.leave_out(nameless, "taken without logging in")

    def students(self, rows: Rows) -> People:
        found = super().students(rows)
        return found._replace(key=found.key.map(numbers.whole_id))

    def quiz_names(self, rows: Rows) -> Column:
        """Canvas numbers questions across the whole site, so unnamed quizzes cannot merge."""
        return Column.blank(len(rows), self.options.quiz_named() or "Canvas")

    def sitting_keys(self, rows: Rows, student: Column) -> Column:
        """The attempt column is only in some reports, so it cannot be part of the key."""
        written = self.times.as_written(rows, self.at.get("timestamp"))[0]
        if "timestamp" in self.at:
            rows.reject(np.isnat(written), self.at["timestamp"], "it is empty")
        return numbered_sittings(
            student, time_text(written, "s"), rows.kept & (written == written.astype("datetime64[m]"))
        )

    def marks(self, rows: Rows, sittings: Sittings) -> Marks:
        earned = grid(rows.parse(at, numbers.number) for at in self._marks_at)
        answered = grid(rows.text(at).where(_is_an_answer) for at in self._answers_at)
        unmarked = np.isnan(earned)
        # A choice that is an image or an equation has no text, which shows where an empty answer earned points.
        has_no_text = (~answered & (earned > 0))[rows.kept].any(axis=0)
        gaps = gaps_where(
            (self._points <= 0, Gap.WORTHLESS),
            (unmarked & ~answered, Gap.NOT_ASKED),
            (unmarked | (answered & (earned == 0) & self._essays(rows, earned, answered)), Gap.UNGRADED),
            (~answered & (earned == 0) & ~has_no_text, Gap.BLANK),
        )
        return Marks(self._questions, shares(earned, self._points, rows.kept, rows.report), gaps, self._answers_at)

    def _essays(self, rows: Rows, earned: np.ndarray, answered: np.ndarray) -> np.ndarray:
        """Which questions are marked by hand. Until then they show 0, but are not counted among the incorrect."""
        right, wrong = (rows.try_parse(self.at.get(role), numbers.count) for role in ("right", "wrong"))
        zero = (earned == 0) & (self._points > 0)
        counted = (
            rows.kept & (right + wrong > 0) & (right >= ((earned >= self._points) & (self._points > 0)).sum(axis=1))
        )
        automatic = zero[counted & (zero.sum(axis=1) <= wrong)].any(axis=0)
        # Where that leaves a choice, the essay is the question that has no marks yet, and the longest answers.
        lengths = [np.mean([*map(len, rows.text(at).values)]) for at in self._answers_at]
        likeliest = np.lexsort((np.negative(lengths), (earned > 0)[rows.kept].any(axis=0)))
        candidates = (zero & answered & ~automatic)[counted][:, likeliest]
        surplus = ((zero & answered).sum(axis=1) - wrong)[counted]
        essays = np.zeros(len(self._points), bool)
        essays[likeliest] = (candidates & (candidates.cumsum(axis=1) <= surplus[:, None])).any(axis=0)
        return essays


def _is_an_answer(text: str) -> bool:
    """A skipped matching, formula or multi-blank question keeps its separators."""
    if "=>" in text:
        return not text.endswith(",") and bool(re.search(r"=>[^,]", text))
    return bool(text.strip(", "))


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


def _wording(name: str) -> str:
    return " ".join(cells.read(name.partition(":")[2]).split())
