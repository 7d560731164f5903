"""Moodle's quiz grades report. In any language it has people, state, three times, the grade and then the questions."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kt_plugin.errors import InvalidInput
from kt_plugin.formats import numbers, people
from kt_plugin.formats.batches import Column, Table, combine
from kt_plugin.formats.headers import Header, plain, quoted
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
from kt_plugin.formats.rows import Rows

_MAXIMUM = r"(\d{1,9}(?:[.,\u066b](\d{1,9}))?)"
_RETYPED = rf"Q\.? ?(.{{1,40}}?) ?/ ?{_MAXIMUM}"
_TRANSLATED = rf"(\D{{0,20}}\S.{{0,40}}?) /{_MAXIMUM}"
_GRADE = rf"\D{{0,40}}[^\d\s]/{_MAXIMUM}"
_SITTING = ("state", "start", "timestamp", "taken")
_UNFINISHED = ("inprogress", "overdue", "neversubmitted", "notstarted", "notyetstarted", "abandoned")
_UNGRADED = ("requiresgrading", "notyetgraded", "needsgrading")
_MORE_PLACES = "In the quiz's settings, under Appearance, give question grades 2 decimal places, and download it again."
# Resits may only repeat the sitting before if this many right answers came again, and so few of them went wrong.
_CARRIED, _DROPPED_SHARE = 6, 0.02


class _Heading(NamedTuple):
    at: int
    number: str
    points: float
    # The step to which its marks are rounded.
    step: float


class Moodle(Quiz):
    FORMAT = "moodle"
    NAMES = {
        **people.NAMES,
        "student": (*people.EMAIL, "Username", "ID number"),
        "state": ("State", "Status"),
        "start": ("Started on", "Started"),
        "timestamp": ("Completed",),
        "taken": ("Time taken", "Duration"),
    }

    def __init__(self, table: Table, options: ReadOptions) -> None:
        self._translated = not self._in_english(table.header, options)
        super().__init__(table, options)
        header, self._grade = table.header, _grade(table.header)
        found = _translated_questions(header) if self._translated else header.matching(_RETYPED)
        self._headings = [_heading(at, each[1], each) for at, each in found.items()]
        if self._translated:
            # Each begins with the language's word for a question.
            word = min((re.split(r"(?<= )|\d", each.number)[0] for each in self._headings), key=len)
            self._headings = [each._replace(number=each.number.removeprefix(word)) for each in self._headings]
        self._headings.sort(key=lambda each: [part.zfill(20) for part in re.split(r"(\d+)", each.number)])

    @classmethod
    def fits(cls, header: Header, options: ReadOptions) -> bool:
        return cls._in_english(header, options) or bool(_translated_questions(header))

    @classmethod
    def _in_english(cls, header: Header, options: ReadOptions) -> bool:
        has_times = cls.has(header, options, "start", "timestamp")
        if not (has_times and header.has("Started", "Started on")) and _translated_questions(header):
            return False
        is_theirs = (has_times or options.format == cls.FORMAT) and header.matching(_RETYPED)
        return cls.has(header, options, "student", "last_name") and bool(is_theirs)

    @classmethod
    def fits_rows(cls, header: Header, top: Sequence[Header]) -> bool:
        """Known only by the places of its columns, it must have times in the one for the start."""
        if not (grade := _grade(header)) or header.has("Started", "Started on") or not _translated_questions(header):
            return True
        starts = (row.names[grade.at - 3] for row in top if row.line > header.line and len(row) > grade.at)
        return any(re.search(r"\d[:.]\d\d", start) for start in starts)

    def locate(self, header: Header) -> dict[str, int]:
        if not (self._translated and (grade := _grade(header))):
            return super().locate(header)
        return dict(zip(_SITTING, range(grade.at - 4, grade.at), strict=True)) | header.locate({}, self.options.mapping)

    def choose_rows(self, rows: Rows) -> None:
        if self._translated:
            self._choose_by_times(rows)
            self.at = self._people_by_content(rows) | self.at
            return
        at = self.at.get
        for role in ("last_name", "first_name", "student"):
            is_average = rows.words(at(role)).where(re.compile(r"((overall|group)average|total)\d*").fullmatch)
            rows.leave_out(is_average & ~rows.words(at("state")).among("finished", *_UNFINISHED), "averages")
        if "state" in self.at:
            state, written = rows.words(at("state")), rows.text(at("state"))
            if self._grade:
                is_empty = grid(rows.text(at(role)).among("") for role in (*_SITTING, "student")).all(axis=1)
                rows.leave_out(is_empty & ~np.isnan(rows.try_parse(self._grade.at, numbers.number)), "averages")
            rows.leave_out(state.among(*_UNFINISHED), "sitting not finished")
            rows.leave_out(state.among("", "na"), "quiz not attempted")
            rows.leave_out(state.among("submitted"), "not graded yet")
            unknown = ~state.among("finished")
            rows.reject(unknown, at("state"), lambda row: f"{quoted(written.text(row))} is not a state like Finished")

    def _choose_by_times(self, rows: Rows) -> None:
        state, start, end = (rows.text(self.at.get(role)) for role in _SITTING[:3])
        rows.leave_out(state.among("") & start.among(""), "averages")
        if "timestamp" in self.at:
            rows.leave_out(start.where(numbers.is_unknown), "quiz not attempted")
            rows.leave_out(end.where(numbers.is_unknown), "sitting not finished")

    def _people_by_content(self, rows: Rows) -> dict[str, int]:
        """The surname and the first name come first, and then whichever ids the site shows."""
        cells = {at: rows.text(at)[rows.kept].texts() for at in range(self.at["state"]) if rows.header.names[at]}
        emails = [at for at, texts in cells.items() if 2 * sum("@" in text for text in texts) > len(texts)]
        words = [at for at in list(cells)[:2] if at not in emails and not re.search(r"\d", "".join(cells[at]))]
        found = dict(zip(("last_name", "first_name"), words, strict=False))
        names = {*zip(*(cells[at] for at in words), strict=True)}
        ids = [
            at
            for at, texts in cells.items()
            if at not in words and all(texts) and " " not in "".join(texts) and len({*texts}) >= len(names)
        ]
        if not (words or emails or ids or "student" in self.at):
            raise InvalidInput("No column seems to name the students. Say which does (--map student=login).", "mapping")
        return found | ({"student": (emails + ids)[0]} if emails or ids else {})

    def sitting_keys(self, rows: Rows, student: Column) -> Column:
        """Moodle gives times to the minute, and a student can sit a quiz several times in one."""
        started, ended = (self.times.as_written(rows, self.at.get(role))[0] for role in ("start", "timestamp"))
        parts = (time_text(started, "m"), time_text(ended, "m"), rows.words(self.at.get("taken")))
        keys = combine(lambda *parts: " ".join(parts), *parts)
        # Longer sittings with the same times can only be one sitting, listed twice.
        return numbered_sittings(student, keys, rows.kept & ~(ended - started > np.timedelta64(1, "m")))

    def marks(self, rows: Rows, sittings: Sittings) -> Marks:
        grade = rows.try_parse(self._grade and self._grade.at, numbers.number)
        # Whatever its words, a sitting that waits for a mark has none for its grade either.
        waiting = np.isnan(grade) & self._translated
        earned, ungraded = map(grid, zip(*(_column(rows, each.at, waiting) for each in self._headings), strict=True))
        points = np.array([each.points for each in self._headings])
        self._refuse_hidden_marks(rows, earned, points, grade)
        found = shares(earned, points, rows.kept, rows.report)
        repeated = self._repeated(rows, sittings, found)
        gaps = gaps_where((points <= 0, Gap.WORTHLESS), (ungraded, Gap.UNGRADED), (repeated, Gap.REPEATED))
        # Moodle has these in a report of their own, from which they can be pasted.
        pasted = {name[1]: at for at, name in rows.header.matching(r"Response (.+)").items()}
        responses = [pasted.get(each.number) for each in self._headings]
        return Marks([Question(f"Q. {each.number}") for each in self._headings], found, gaps, responses)

    def _refuse_hidden_marks(self, rows: Rows, earned: np.ndarray, points: np.ndarray, grade: np.ndarray) -> None:
        steps = np.array([each.step for each in self._headings])
        beyond = (np.abs(earned) > points + steps) & (points > 0) & rows.kept[:, None]
        for row, column in np.argwhere(beyond)[:1]:
            message = (
                f"{earned[row, column]:g} is outside what the question is worth. Certainty-based marking does that, "
                "and hides which answers were right. Set the quiz's question behaviour to Deferred feedback for later "
                "sittings. For these, make a mark sheet from the Responses report, with a row for the answer key"
            )
            raise rows.refusal(row, self._headings[column].at, message)
        if not (self._grade and self._grade.points and ((points < 10 * steps) & ((points > 0) | (steps > 0.05))).any()):
            return
        lost = abs(points.sum() - self._grade.points) / self._grade.points
        if lost > 0 and (points == 0).any():
            raise InvalidInput(f"Moodle has rounded what questions are worth to 0, and their marks too. {_MORE_PLACES}")
        apart = np.abs(np.nansum(earned, axis=1) / max(points.sum(), 1e-9) - grade / self._grade.points)
        for row in np.flatnonzero(rows.kept & (apart > self._grade.step / 2 / self._grade.points + lost + 1e-9))[:1]:
            message = "Moodle has rounded the marks so far that they do not add up to this grade"
            raise rows.refusal(row, self._grade.at, f"{message}. {_MORE_PLACES[:-1]}")

    def _repeated(self, rows: Rows, sittings: Sittings, marks: np.ndarray) -> np.ndarray:
        """With "each attempt builds on the last", old answers appear again. The file does not show the setting."""
        kept, student = np.flatnonzero(rows.kept), sittings.students.key.codes
        order = kept[np.lexsort((sittings.time[kept], student[kept]))]
        is_resit = (np.diff(student[order]) == 0) & (np.diff(sittings.key.codes[order]) != 0)
        before, after = marks[order[:-1][is_resit]], marks[order[1:][is_resit]]
        repeated = np.zeros(marks.shape, bool)
        carried, dropped = ((before == 1) & (after == 1)).sum(), ((before == 1) & (after != 1)).sum()
        if self.options.resits == "changed":
            repeated[order[1:][is_resit]] = (before == after) | (np.isnan(before) & np.isnan(after))
        elif not self.options.resits and carried >= _CARRIED and dropped <= _DROPPED_SHARE * carried:
            raise InvalidInput(
                f"The resits repeat {carried:,} right answers from the sitting before. If the quiz has “Each attempt "
                "builds on the last”, those were given only once. Choose which answers of a resit count "
                "(--resits changed or all).",
                "resits",
            )
        return repeated


def _column(rows: Rows, at: int, waiting: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A question's marks, and which of them are yet to be given."""
    text, earned = rows.text(at), rows.try_parse(at, numbers.number)
    in_words = np.isnan(earned) & ~text.where(numbers.is_unknown)
    ungraded = rows.words(at).among(*_UNGRADED) | (in_words & waiting)
    rows.reject(in_words & ~ungraded, at, lambda row: f"{quoted(text.text(row))} is not a number")
    return earned, ungraded


def _heading(at: int, number: str, found: re.Match[str]) -> _Heading:
    maximum, places = found.groups()[-2:]
    return _Heading(at, number, numbers.number(maximum), 10.0 ** -len(places or ""))


def _grade(header: Header) -> _Heading | None:
    return next((_heading(at, "", found) for at, found in header.matching(_GRADE).items()), None)


def _translated_questions(header: Header) -> dict[int, re.Match[str]]:
    """Only where the four columns before the grade are none that a teacher's sheet would have there."""
    if not (grade := _grade(header)) or grade.at < 5:
        return {}
    before = {plain(name) for name in header.names[grade.at - 4 : grade.at]}
    if before & {plain(name) for names in people.NAMES.values() for name in names}:
        return {}
    return {at: found for at, found in header.matching(_TRANSLATED).items() if at > grade.at}
