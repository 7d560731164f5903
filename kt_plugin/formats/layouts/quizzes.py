"""The one path for a table with a row for each sitting and a column for each question.

A layout says which rows are sittings and what each cell is worth. The rest is here.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, ClassVar, NamedTuple

import numpy as np

from kt_plugin.formats import people
from kt_plugin.formats.batches import Column, Table, combine, pick
from kt_plugin.formats.headers import Header, Names, listed, quoted
from kt_plugin.formats.keys import UNDATED_SITTING, compose, name_words, one_spelling
from kt_plugin.formats.layouts.base import ABSENT, BLANK, Answers, Layout, name_in_file_name
from kt_plugin.formats.options import ReadOptions
from kt_plugin.formats.people import People
from kt_plugin.formats.report import tally
from kt_plugin.formats.rows import Rows, shortened_title


class Gap(IntEnum):
    """Why a cell holds no answer that counts."""

    NONE = 0
    BLANK = 1
    WORTHLESS = 2
    NOT_ASKED = 3
    UNGRADED = 4
    ABSENT = 5
    REPEATED = 6
    # The row says nothing at all, so it takes nothing back either.
    SILENT = 7


_REASONS = {
    Gap.WORTHLESS: "question worth no points",
    Gap.NOT_ASKED: "question not in this sitting",
    Gap.UNGRADED: "not graded yet",
    Gap.ABSENT: ABSENT,
    Gap.REPEATED: "repeated from the sitting before",
    Gap.BLANK: BLANK,
}


@dataclass(frozen=True)
class Question:
    """One with no title is shown by its quiz and key."""

    key: str
    title: str = ""
    skills: str = ""


class Marks(NamedTuple):
    """Grids with a row for each row of the table and a column for each question. A NaN share is a blank."""

    questions: list[Question]
    shares: np.ndarray
    gaps: np.ndarray
    # For each question, the table's column that has the students' responses, if one does.
    responses: Sequence[int | None] = ()


class Sittings(NamedTuple):
    """`key` tells a student's sittings apart without using marks or positions, so it is the same in every export."""

    quiz: Column
    students: People
    key: Column
    time: np.ndarray


class Quiz(Layout):
    BY_SITTING = True
    NAMES: ClassVar[Names] = people.NAMES

    def __init__(self, table: Table, options: ReadOptions) -> None:
        super().__init__(table, options)
        self.columns = set(range(len(table.header)))

    def locate(self, header: Header) -> dict[str, int]:
        return header.locate({**self.NAMES, **self.usual_people(header)}, self.options.mapping)

    def usual_people(self, header: Header) -> Names:
        return {}

    def choose_rows(self, rows: Rows) -> None:
        """Leave out those that are not sittings."""

    def marks(self, rows: Rows, sittings: Sittings) -> Marks:
        raise NotImplementedError

    def quiz_names(self, rows: Rows) -> Column:
        named, chosen = rows.keys(self.at.get("quiz")).map(self.options.quiz_named), self.options.quiz_named()
        if len({*named[rows.kept].texts()}) == 1 and chosen:
            return Column.blank(len(rows), chosen)
        self.findings.needs_quiz = not chosen and not named.where(bool)[rows.kept].any()
        return named.map(lambda name: name or chosen or self.options.quiz_named(name_in_file_name(self.table.name)))

    def students(self, rows: Rows) -> People:
        return people.read(rows, self.at)

    def sitting_keys(self, rows: Rows, student: Column) -> Column:
        written = self.times.as_written(rows, self.at.get("timestamp"))[0]
        if day := self.options.day():
            written[np.isnat(written)] = day
        return time_text(written, "s").map(lambda text: UNDATED_SITTING if text == "NaT" else text)

    def read(self, rows: Rows) -> Answers:
        self.choose_rows(rows)
        students = self.students(rows)
        spellings = one_spelling(students.key.values)
        students = students._replace(key=Column.of(students.key.map(lambda key: spellings.get(key, key)).texts()))
        self._refuse_shared_ids(rows, students)
        time = self.times.read(rows, self.at.get("timestamp"))
        sittings = Sittings(self.quiz_names(rows), students, self.sitting_keys(rows, students.key), time)
        return self._answers(rows, sittings, self.marks(rows, sittings))

    def _refuse_shared_ids(self, rows: Rows, students: People) -> None:
        names: dict[str, dict[frozenset[str], str]] = {}
        for row in np.flatnonzero(rows.kept & students.name.where(bool)):
            key, name = students.key.text(row), students.name.text(row)
            names.setdefault(key, {}).setdefault(name_words(name), name)
            if not all(words <= max(names[key], key=len) for words in names[key]):
                theirs = dict.fromkeys(students.name[rows.kept & students.key.among(key)].texts())
                message = (
                    f"{quoted(key)} is given to {listed(theirs)}. If they are different people, take the students "
                    "from another column (--map student=name). If they are one, give them one name"
                )
                raise rows.refusal(row, self.at.get("student"), message, "mapping")

    def _answers(self, rows: Rows, sittings: Sittings, marks: Marks) -> Answers:
        gaps = np.where((marks.gaps == Gap.NONE) & np.isnan(marks.shares), Gap.BLANK, marks.gaps)
        read = rows.kept[:, None]
        blank = gaps == Gap.BLANK
        rows.report.blank_answers += int((read & blank).sum())
        if self.options.blanks_wrong:
            gaps[blank] = Gap.NONE
        questions = _distinct(marks.questions)

        def problems(row: np.ndarray, asked: np.ndarray) -> Column:
            return combine(compose, sittings.quiz[row], Column(asked, [each.key for each in questions]))

        row, asked = np.nonzero(read & (gaps != Gap.NONE) & (gaps != Gap.SILENT))
        unmarked = (sittings.students.key[row], problems(row, asked), sittings.key[row])
        self.findings.unmarked = list(zip(*(column.texts() for column in unmarked), strict=True))
        self.findings.quizzes = list(dict.fromkeys(sittings.quiz[rows.kept].texts()))
        self.findings.people = sittings.students.by_key(np.flatnonzero(rows.kept))

        rows.leave_out(np.isin(gaps, [Gap.ABSENT, Gap.SILENT]).all(axis=1), ABSENT)
        for gap, reason in _REASONS.items():
            tally(rows.report.answers_left_out, reason, np.count_nonzero(rows.kept[:, None] & (gaps == gap)))
        rows.leave_out((gaps != Gap.NONE).all(axis=1), "no marked answer")

        row, asked = np.nonzero(rows.kept[:, None] & (gaps == Gap.NONE))
        problem, student = problems(row, asked), sittings.students.key[row]
        key, title, skills = (
            Column(asked, [getattr(each, name) for each in questions]) for name in ("key", "title", "skills")
        )
        texts = {
            "student": student,
            "student_name": sittings.students.name[row],
            "problem": problem,
            "problem_title": combine(_title, sittings.quiz[row], key, title),
            "skills": combine(lambda own, rows: own or rows, skills, self.row_skills(rows)[row]),
            "event_id": combine(compose, sittings.quiz[row], key, student, sittings.key[row]),
        }
        if "response" not in self.options.mapping and any(at is not None for at in marks.responses):
            texts["response"] = pick([*map(rows.responses, marks.responses)], row, asked).without(blank[row, asked])
        values = {
            "score": np.nan_to_num(marks.shares[row, asked]),
            "timestamp": sittings.time[row],
            "attempt_number": np.ones(len(row)),
        }
        return Answers(texts, values, row)

    def row_skills(self, rows: Rows) -> Column:
        """Those of all the questions in a row."""
        return Column.blank(len(rows))


def _title(quiz: str, key: str, title: str) -> str:
    return shortened_title(title or f"{quiz}: {key}")


def _distinct(questions: list[Question]) -> list[Question]:
    keys = numbered([each.key for each in questions])
    return [Question(key, each.title, each.skills) for key, each in zip(keys, questions, strict=True)]


def numbered(keys: Iterable[str], scopes: Iterable[object] | None = None) -> list[str]:
    """With " #2" and so on after each key that has come before in its scope."""
    keys, seen, found = list(keys), Counter[tuple[object, str]](), []
    for pair in zip([None] * len(keys) if scopes is None else scopes, keys, strict=True):
        seen[pair] += 1
        found.append(f"{pair[1]} #{seen[pair]}" if seen[pair] > 1 else pair[1])
    return found


def numbered_sittings(student: Column, key: Column, which: np.ndarray) -> Column:
    """Number, in file order, these sittings, whose times cannot tell them apart."""
    keys = key.texts()
    keys[which] = numbered(keys[which], student.texts()[which])
    return Column.of(keys)


def grid(columns: Iterable[np.ndarray]) -> np.ndarray:
    return np.column_stack(list(columns))


def gaps_where(*cases: tuple[Any, Gap]) -> np.ndarray:
    """The first gap that applies to each cell."""
    return np.select([which for which, _gap in cases], [gap for _which, gap in cases], Gap.NONE)


def time_text(times: np.ndarray, unit: str) -> Column:
    return Column.of(np.datetime_as_string(times.astype(f"datetime64[{unit}]")).tolist())
