"""A teacher's own sheet: a row for each student, and a column of marks for each question."""

import re
from typing import ClassVar

import numpy as np

from kt_plugin.errors import InvalidInput
from kt_plugin.formats import cells, numbers, people
from kt_plugin.formats.batches import Column, Table, combine
from kt_plugin.formats.headers import Header, Names, listed, plain, quoted
from kt_plugin.formats.keys import compose, question_key
from kt_plugin.formats.layouts import own
from kt_plugin.formats.layouts.base import checked_skills, join_skills, skills_fault
from kt_plugin.formats.layouts.headings import Heading, join_header_lines, read_headings, response_columns
from kt_plugin.formats.layouts.quizzes import Gap, Marks, Question, Quiz, Sittings, grid
from kt_plugin.formats.layouts.sheet_columns import NO_MARKS, choose_questions, students_by_content
from kt_plugin.formats.layouts.sheet_marks import read_marks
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
        self._second_line, bands = 0, dict[int, str]()
        if joined := join_header_lines(table.header, table.top):
            table.header, self._second_line, bands = joined
        super().__init__(table, options)
        self._chosen = {table.header.require(name) for name in options.questions}
        self.at = {role: at for role, at in self.at.items() if at not in self._chosen}
        self._headings: dict[int, Heading] = {}
        self._legend = Legend({}, bands, {})

    @classmethod
    def _read_headings(cls, header: Header) -> dict[int, Heading]:
        known = {plain(name) for role, names in cls.NAMES.items() for name in names if role != "quiz"}
        return read_headings({at: name for at, name in enumerate(header.names) if plain(name) not in known})

    @classmethod
    def fits(cls, header: Header, options: ReadOptions) -> bool:
        if not all(map(header.has, filter(None, [*options.mapping.values(), *options.questions]))):
            return False
        headings = cls._read_headings(header)
        if people.are_named(header, options.mapping):
            likely = (each.maximum > 0 or not (each.is_summary or each.may_be_of_student) for each in headings.values())
            has_total = header.has(*own.MAXIMA) and any(each.is_summary for each in headings.values())
            return bool(options.questions) or has_total or any(likely)
        # In any language there may be Q1 and Q2, or 1, 2 and 3, which a row of marks does not have.
        numbered = {at: each.key for at, each in headings.items() if each.numbered}
        in_words = {key for at, key in numbered.items() if re.match(r"\D", header.names[at])}
        in_order = list(numbered.values()) == [f"Q. {number + 1}" for number in range(len(numbered))]
        return len(in_words) > 1 or (in_order and len(numbered) > 2 and 0 not in numbered)

    def usual_people(self, header: Header) -> Names:
        return people.names_in(header) if people.is_canvas(header) else {}

    def choose_rows(self, rows: Rows) -> None:
        rows.leave_out(rows.lines == self._second_line, "a second line of headings")
        self._find_columns(rows)
        if not self._headings:
            raise InvalidInput(NO_MARKS, "mapping")
        if who := sorted({self.at[role] for role in _WHO if role in self.at}):
            above = [row for row in self.table.top if row.line < rows.header.line]
            legend = take_legend(rows, above, sorted(self._headings), who)
            self._legend = legend._replace(skills=legend.skills or self._legend.skills)
            self._prefer_names_to_row_numbers(rows)
            asked = (at for at, each in self._headings.items() if not (each.is_summary or each.may_be_of_student))
            is_empty = grid(rows.text(at).among("") for at in (*who, *asked)).all(axis=1)
            rows.leave_out(is_empty, "no student and no marks")
        people.leave_out_canvas_rows(rows, self.at)

    def _find_columns(self, rows: Rows) -> None:
        header = rows.header
        # A column called Exam may name the quiz, or hold the marks for one.
        if "quiz" in self.at and "quiz" not in self.options.mapping and plain(header.names[self.at["quiz"]]) != "week":
            texts = rows.text(self.at["quiz"])
            if 2 * (~np.isnan(rows.try_parse(self.at["quiz"], numbers.points))).sum() > texts.where(bool).sum():
                del self.at["quiz"]
        headings = {at: each for at, each in self._read_headings(header).items() if at not in self.at.values()}
        if people.is_canvas(header):  # The number after an assignment's name is its id.
            headings = {at: each._replace(maximum=np.nan) for at, each in headings.items()}
        for at in self._chosen - headings.keys():
            headings[at] = Heading(question_key(header.names[at] or f"Column {at + 1}"), "", np.nan, False)
        if self.at.keys().isdisjoint(_WHO):
            start = min((at for at, each in headings.items() if each.numbered or at in self._chosen), default=0)
            self.at |= students_by_content(rows, [at for at in range(start) if at not in self.at.values()])
        self._headings = {at: each for at, each in headings.items() if at not in self.at.values()}

    def _prefer_names_to_row_numbers(self, rows: Rows) -> None:
        """Next week the sheet may be sorted, and its numbers would then be other children's."""
        if "student" in self.at and len(self.at.keys() & _WHO) > 1 and "student" not in self.options.mapping:
            ids = rows.text(self.at["student"])[rows.kept].texts().tolist()
            if ids == [str(n + 1) for n in range(len(ids))]:
                del self.at["student"]

    def students(self, rows: Rows) -> people.People:
        if self.at.keys() & _WHO:
            return super().students(rows)
        if self.at or not any(at == 0 and each.numbered for at, each in self._headings.items()):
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
        # A sheet of totals may have what each is out of beside it.
        out_of = rows.header.find(*own.MAXIMA) if self._headings[asked[0]].is_summary else None
        beside = {key: at for key, at in response_columns(rows.header.names).items() if at not in asked}
        responses = [at if at in self._legend.key else beside.get(self._headings[at].key) for at in asked]
        unread = (at for at in range(len(rows.header)) if at not in (*asked, *responses, *self.at.values(), out_of))
        named = (
            rows.header.names[at] or (f"#{at + 1}" if rows.text(at).where(bool)[rows.kept].any() else "")
            for at in unread
        )
        if names := listed(named):
            rows.report.note(f"Columns not read: {names}.")
        maxima = {at: self._legend.maxima.get(at, self._headings[at].maximum) for at in asked}
        found = read_marks(rows, maxima, self._legend.key, self.options, rows.parse(out_of, numbers.number), self.EMPTY)
        return Marks([self._question(rows, at) for at in asked], *found, responses)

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
