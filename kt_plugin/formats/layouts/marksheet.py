"""A teacher's own sheet: a row for each student, and a column of marks for each question."""

import re
from collections.abc import Callable
from typing import ClassVar

import numpy as np

from kt_plugin.errors import InvalidInput
from kt_plugin.formats import cells, numbers, people
from kt_plugin.formats.batches import Column, Table, combine
from kt_plugin.formats.headers import Header, Names, listed, plain, quoted
from kt_plugin.formats.keys import compose, question_key
from kt_plugin.formats.layouts import own
from kt_plugin.formats.layouts.base import MOST_CREDIT, checked_skills, join_skills, shares, skills_fault
from kt_plugin.formats.layouts.headings import Heading, read_headings
from kt_plugin.formats.layouts.quizzes import Gap, Marks, Question, Quiz, Sittings, gaps_where, grid
from kt_plugin.formats.layouts.sheet_columns import NO_MARKS, choose_questions
from kt_plugin.formats.layouts.sheet_rows import Legend, take_legend
from kt_plugin.formats.options import ReadOptions
from kt_plugin.formats.rows import Rows

_WHO = ("student", "student_name", "first_name", "last_name")


class MarkSheet(Quiz):
    FORMAT = "sheet"
    NAMES: ClassVar[Names] = {
        **people.NAMES,
        "timestamp": own.TIMES,
        "quiz": (*own.QUIZ, *own.TEACHERS_QUIZ),
        "skills": own.SKILLS,
    }
    # What an empty cell means among a student's marks.
    EMPTY = Gap.BLANK

    def __init__(self, table: Table, options: ReadOptions) -> None:
        super().__init__(table, options)
        header = table.header
        self._chosen = {header.require(name) for name in options.questions}
        self.at = {role: at for role, at in self.at.items() if at not in self._chosen}
        self._headings = {at: each for at, each in self._read_headings(header).items() if at not in self.at.values()}
        for at in self._chosen - self._headings.keys():
            self._headings[at] = Heading(question_key(header.names[at] or f"Column {at + 1}"), "", np.nan, False)
        if self.at.keys().isdisjoint(_WHO) and (found := self._column_before_questions()) is not None:
            self.at["student"] = found
            self._headings.pop(found, None)
        self._legend = Legend({}, {}, {})

    @classmethod
    def _read_headings(cls, header: Header) -> dict[int, Heading]:
        known = {plain(name) for names in cls.NAMES.values() for name in names}
        return read_headings({at: name for at, name in enumerate(header.names) if plain(name) not in known})

    @classmethod
    def fits(cls, header: Header, options: ReadOptions) -> bool:
        if not all(map(header.has, filter(None, [*options.mapping.values(), *options.questions]))):
            return False
        headings = cls._read_headings(header)
        if people.are_named(header, options.mapping):
            likely = (each.maximum > 0 or not (each.is_summary or each.may_be_of_student) for each in headings.values())
            return bool(options.questions) or any(likely)
        # In any language there may be Q1 and Q2, or 1, 2 and 3, which a row of marks does not have.
        numbered = {at: each.key for at, each in headings.items() if each.numbered}
        in_words = {key for at, key in numbered.items() if re.match(r"\D", header.names[at])}
        in_order = list(numbered.values()) == [f"Q. {number + 1}" for number in range(len(numbered))]
        return len(in_words) > 1 or (in_order and len(numbered) > 2 and 0 not in numbered)

    def _column_before_questions(self) -> int | None:
        """It has the students, whatever it is called."""
        start = min((at for at, each in self._headings.items() if each.numbered or at in self._chosen), default=0)
        others = {*self.at.values(), *(at for at, each in self._headings.items() if each.may_be_of_student)}
        return next((at for at in range(start) if at not in others), None)

    def usual_people(self, header: Header) -> Names:
        return people.names_in(header) if people.is_canvas(header) else {}

    def choose_rows(self, rows: Rows) -> None:
        if not self._headings:
            raise InvalidInput(NO_MARKS, "mapping")
        if who := sorted({self.at[role] for role in _WHO if role in self.at}):
            above = [row for row in self.table.top if row.line < rows.header.line]
            self._legend = take_legend(rows, above, sorted(self._headings), who)
            self._prefer_names_to_row_numbers(rows)
            asked = (at for at, each in self._headings.items() if not (each.is_summary or each.may_be_of_student))
            is_empty = grid(rows.text(at).among("") for at in (*who, *asked)).all(axis=1)
            rows.leave_out(is_empty, "no student and no marks")
        people.leave_out_canvas_rows(rows, self.at)

    def _prefer_names_to_row_numbers(self, rows: Rows) -> None:
        """Next week the sheet may be sorted, and its numbers would then be other children's."""
        if "student" in self.at and len(self.at.keys() & _WHO) > 1 and "student" not in self.options.mapping:
            ids = rows.text(self.at["student"])[rows.kept].texts().tolist()
            if plain(rows.header.names[self.at["student"]]) == "id" and ids == [str(n + 1) for n in range(len(ids))]:
                del self.at["student"]

    def students(self, rows: Rows) -> people.People:
        if self.at.keys() & _WHO:
            return super().students(rows)
        if self.at:
            raise InvalidInput("No column seems to name the students. Say which does (--map student=login).", "mapping")
        rows.report.note("The file does not name its students, so each is known by the quiz and their row.")
        numbers = Column.of(map(str, np.cumsum(rows.kept).tolist()))
        blank = Column.blank(len(rows))
        return people.People(combine("{}, row {}".format, self.quiz_names(rows), numbers), blank, blank, blank)

    def row_skills(self, rows: Rows) -> Column:
        return checked_skills(rows, rows.names(self.at.get("skills")), self.at.get("skills"))

    def marks(self, rows: Rows, sittings: Sittings) -> Marks:
        self._refuse_repeated_students(rows, sittings)
        self.row_skills(rows)
        asked = choose_questions(rows, self._headings, self._legend, self._chosen)
        unread = (name for at, name in enumerate(rows.header.names) if at not in (*asked, *self.at.values()))
        if names := listed(unread):
            rows.report.note(f"Columns not read: {names}.")
        texts = [rows.text(at) for at in asked]
        has_ticks = any(text in numbers.TICKS for column in texts for text in column.values)
        earned, stated = map(grid, zip(*(self._column(rows, at, has_ticks) for at in asked), strict=True))
        possible = np.where(
            np.isnan(stated), self._maxima(rows, asked, np.where(np.isnan(stated), earned, np.nan)), stated
        )
        self._refuse_impossible(rows, asked, earned, possible)

        empty = grid(column.among("") for column in texts)
        absent = grid(column.where(self._absence(at)) for at, column in zip(asked, texts, strict=True))
        # One "absent" stands for the student's whole row.
        absent |= (absent.any(axis=1) & (absent | empty).all(axis=1))[:, None]
        absent |= np.isnan(earned).all(axis=1)[:, None] & ~empty
        gaps = gaps_where(
            (empty.all(axis=1, keepdims=True), Gap.SILENT),
            (absent, Gap.ABSENT),
            (possible <= 0, Gap.WORTHLESS),
            (empty[rows.kept].all(axis=0), Gap.NOT_ASKED),
            (empty, self.EMPTY),
        )
        found = shares(earned, possible, rows.kept, rows.report)
        self._refuse_only_ticks(found[rows.kept], (empty & (gaps == Gap.BLANK))[rows.kept])
        return Marks([self._question(rows, at) for at in asked], found, gaps)

    def _question(self, rows: Rows, at: int) -> Question:
        skills = join_skills([cells.read(self._legend.skills.get(at, ""))])
        if fault := skills_fault(skills):
            raise InvalidInput(f"Column {quoted(rows.header.names[at])}: {fault}.")
        return Question(*self._headings[at][:2], skills)

    def _refuse_repeated_students(self, rows: Rows, sittings: Sittings) -> None:
        kept, student = np.flatnonzero(rows.kept), sittings.students.key
        codes = Column.of(combine(compose, sittings.quiz, student, sittings.key)[kept].texts()).codes
        firsts = np.arange(len(rows))
        firsts[kept] = kept[np.unique(codes, return_index=True)[1][codes]]
        again = firsts != np.arange(len(rows))

        def explain(row: int) -> str:
            return f"{quoted(student.text(row))} is also on line {rows.lines[firsts[row]]}"

        at = next((self.at[role] for role in _WHO if role in self.at), None)
        if again.sum() > max(1, len(kept) / 5):
            advice = (
                "If each row is one answer, say which columns have the problem and the score (--map problem=Task). "
                "If these are resits, add a Date column"
            )
            raise rows.refusal(again.argmax(), at, f"{explain(again.argmax())}. {advice}", "mapping")
        advice = "Give two students different names or ids, and two sittings different dates"
        rows.reject(again, at, lambda row: f"{explain(row)}. {advice}")

    def _absence(self, at: int) -> Callable[[str], bool]:
        """Among marks, A is a register's sign for absent."""
        if at in self._legend.key:
            return numbers.is_absent
        return lambda text: numbers.is_absent(text) or text.casefold() in ("a", "n/a", "na")

    def _column(self, rows: Rows, at: int, has_ticks: bool) -> tuple[np.ndarray, np.ndarray]:
        """The points earned, and what they are out of where the cell says so."""
        is_absent, key = self._absence(at), self._legend.key.get(at)

        def as_mark(text: str) -> str:
            if is_absent(text) or text in ("", "-"):
                return ""
            if key is not None:
                return "right" if _as_answer(text) == _as_answer(key) else "wrong"
            return "wrong" if has_ticks and text.casefold() == "x" else text

        earned = rows.parse(at, lambda text: numbers.points(as_mark(text)))
        return earned, rows.try_parse(at, lambda text: numbers.out_of(as_mark(text)))

    def _maxima(self, rows: Rows, asked: list[int], plain_marks: np.ndarray) -> np.ndarray:
        """From a row of their own, the header or the user. Marks that are all from 0 to 1 need none."""
        maxima = np.array([self._legend.maxima.get(at, self._headings[at].maximum) for at in asked])
        highest = np.nan_to_num(plain_marks[rows.kept], nan=-np.inf).max(axis=0, initial=-np.inf)
        unknown = np.isnan(maxima) & (highest > -np.inf)
        given, names = self.options.maxima(), listed(rows.header.names[at] for at in np.array(asked)[unknown])
        if len(given) == len(asked):
            return np.where(np.isnan(maxima), given, maxima)
        if len(given) in (1, unknown.sum()):
            maxima[unknown] = given
        elif (highest[unknown] > 1).any() or (given and unknown.any()):
            raise InvalidInput(
                f"The file does not say what {names} are out of. Their highest marks are "
                f"{', '.join(f'{each:g}' for each in highest[unknown][:40])}. Give one maximum for all, or one for "
                "each in that order (--max-score 2,2,5), or add a row named Out of.",
                "max_score",
            )
        return np.nan_to_num(maxima, nan=1)

    @staticmethod
    def _refuse_impossible(rows: Rows, asked: list[int], earned: np.ndarray, possible: np.ndarray) -> None:
        above, known = (earned > possible + 1e-6) & (possible > 0), ~np.isnan(earned)
        for column, at in enumerate(asked):

            def explain(row: int, column: int = column) -> str:
                return f"{earned[row, column]:g} is not a mark out of {possible[row, column]:g}"

            if above[rows.kept, column].sum() > max(2, known[rows.kept, column].sum() / 2):
                row = int((above[:, column] & rows.kept).argmax())
                raise rows.refusal(row, at, f"{explain(row)}, nor are most others. Correct the maximum", "max_score")
            limit = MOST_CREDIT * possible[:, column]
            rows.reject((np.abs(earned[:, column]) > limit) & (limit > 0), at, explain)

    def _refuse_only_ticks(self, found: np.ndarray, empty: np.ndarray) -> None:
        if empty.sum() > 2 and not (found < 1).any() and not self.options.blanks_wrong:
            raise InvalidInput(
                f"Every mark is full marks, and {empty.sum():,} cells are empty. If those are the wrong answers, "
                "count blanks as wrong (--blanks-wrong). If they were not answered, put - in them.",
                "blanks_wrong",
            )


def _as_answer(text: str) -> str | float:
    text = "".join(text.casefold().split())
    return float(text.replace(",", ".")) if re.fullmatch(r"[+-]?\d{1,15}([.,]\d{1,15})?", text) else text
