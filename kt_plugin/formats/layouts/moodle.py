"""Moodle's quiz grades report."""

import re

import numpy as np

from kt_plugin.errors import InvalidInput
from kt_plugin.formats import cells, numbers
from kt_plugin.formats.batches import Column, Table, combine
from kt_plugin.formats.headers import Header, quoted
from kt_plugin.formats.layouts.base import Answers
from kt_plugin.formats.layouts.quizzes import Question, Quiz, Sittings, time_text
from kt_plugin.formats.options import ReadOptions
from kt_plugin.formats.rows import Rows, shortened_title
from kt_plugin.formats.times import Clock

PEOPLE = {
    "student": ("Email address", "Email", "Username", "ID number"),
    "first_name": ("First name", "Given name"),
    "last_name": ("Last name", "Surname", "Family name"),
}
KEYED_BY_NAME = "The file has no email address or other id, so students who share a name cannot be told apart."
_QUESTION = r"Q\.? ?(\S{1,20}?) ?/ ?(\d{1,9}(?:[.,]\d{1,9})?)"
_UNFINISHED = ("inprogress", "overdue", "neversubmitted", "notstarted", "notyetstarted", "abandoned")


class Moodle(Quiz):
    FORMAT = "moodle"
    NAMES = PEOPLE | {
        "state": ("State", "Status"),
        "started": ("Started on", "Started"),
        "timestamp": ("Completed",),
        "taken": ("Time taken", "Duration"),
    }

    def __init__(self, table: Table, options: ReadOptions) -> None:
        super().__init__(table, options)
        self.needs_quiz = not self.quiz
        self.quiz = self.quiz or _quiz_in_file_name(table.name)
        self.questions = [
            Question(f"Q. {found[1]}", f"{self.quiz}: Q. {found[1]}", numbers.number(found[2]), at)
            for at, found in table.header.matching(_QUESTION).items()
        ]
        if len({question.key for question in self.questions}) < len(self.questions):
            raise InvalidInput("A question number is in the header twice. Import each quiz from its own file.")
        self.questions.sort(key=lambda question: [part.zfill(20) for part in re.split(r"(\d+)", question.key)])
        self.columns |= {question.marks_at for question in self.questions}
        self._clock = Clock(table, [self.at.get("started"), self.at.get("timestamp")], options)

    @classmethod
    def fits(cls, header: Header, options: ReadOptions) -> bool:
        return cls.has(header, options, "student", "last_name") and bool(header.matching(_QUESTION))

    def read(self, rows: Rows) -> Answers:
        at = self.at.get
        self._keep_finished(rows)
        name = full_names(rows, self.at)
        if "student" not in self.at:
            rows.report.note(KEYED_BY_NAME)
            rows.reject(name.among(""), at("last_name"), "it is empty")
        student = rows.keys(at("student"), required=True) if "student" in self.at else name
        submitted = self._clock.read(rows, at("timestamp"))
        marks = self.marks(rows)
        return self.answers(rows, Sittings(student, name, self._sitting_keys(rows, student), submitted), marks)

    def _keep_finished(self, rows: Rows) -> None:
        at = self.at.get
        for role in ("last_name", "first_name", "student"):
            is_average = rows.words(at(role)).where(re.compile(r"((overall|group)average|total)\d*").fullmatch)
            rows.leave_out(is_average & ~rows.words(at("state")).among("finished", *_UNFINISHED), "averages")
        if "state" in self.at:
            state, written = rows.words(at("state")), rows.text(at("state"))
            rows.leave_out(state.among(*_UNFINISHED), "sitting not finished")
            rows.leave_out(state.among("", "na"), "quiz not attempted")
            rows.leave_out(state.among("submitted"), "not graded yet")
            unknown = ~state.among("finished")
            rows.reject(unknown, at("state"), lambda row: f"{quoted(written.text(row))} is not a state like Finished")

    def _sitting_keys(self, rows: Rows, student: Column) -> Column:
        """Moodle gives times to the minute, and a student can sit a quiz several times in one."""
        started, ended = (self._clock.as_written(rows, self.at.get(role))[0] for role in ("started", "timestamp"))
        parts = (time_text(started, "m"), time_text(ended, "m"), rows.words(self.at.get("taken")))
        keys = combine(lambda *parts: " ".join(parts), *parts)
        # Longer sittings with the same times can only be one sitting, listed twice.
        return self.numbered(student, keys, rows.kept & ~(ended - started > np.timedelta64(1, "m")))


def full_names(rows: Rows, at: dict[str, int]) -> Column:
    parts = (rows.names(at.get(role)) for role in ("first_name", "last_name"))
    return combine(lambda first, last: shortened_title(f"{first} {last}".strip()), *parts)


def _quiz_in_file_name(name: str) -> str:
    """Moodle names the file COURSE-Quiz-grades.csv, and a browser adds " (1)" when it is downloaded again."""
    stem = re.sub(r"(?i)(\.(csv|tsv|txt|xlsx|gz|zip))+$", "", name.encode(errors="replace").decode())
    return cells.read(re.sub(r"(?i)-grades( ?\(\d+\))?$", "", stem)) or "Untitled quiz"
