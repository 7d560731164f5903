"""The exports of Google Forms, Gradescope and ZipGrade."""

import re

import numpy as np

from kt_plugin.errors import InvalidInput
from kt_plugin.formats import cells, numbers, people
from kt_plugin.formats.batches import Column, combine
from kt_plugin.formats.headers import Header, plain
from kt_plugin.formats.keys import question_key
from kt_plugin.formats.layouts.base import shares
from kt_plugin.formats.layouts.marksheet import MarkSheet
from kt_plugin.formats.layouts.quizzes import Gap, Marks, Question, Quiz, Sittings, gaps_where, grid
from kt_plugin.formats.options import ReadOptions
from kt_plugin.formats.rows import Rows


class Gradescope(MarkSheet):
    FORMAT = "gradescope"
    NAMES = {**people.NAMES, "timestamp": ("Submission Time",)}
    EMPTY = Gap.UNGRADED

    @classmethod
    def fits(cls, header: Header, options: ReadOptions) -> bool:
        return (
            header.has("Submission ID")
            and bool(header.matching(r".*\([\d.,]+ pts\)"))
            and super().fits(header, options)
        )


class GoogleForms(Quiz):
    """Each question has a column of answers, and two more with "[Score]" and "[Feedback]" after its text."""

    FORMAT = "google-forms"
    NAMES = {
        **people.NAMES,
        "student": ("Username", *people.NAMES["student"]),
        "student_name": (*people.NAMES["student_name"], "your name", "what is your name"),
        "timestamp": ("Timestamp",),
    }

    @classmethod
    def fits(cls, header: Header, options: ReadOptions) -> bool:
        return bool(_form_questions(header))

    def locate(self, header: Header) -> dict[str, int]:
        is_translated = "timestamp" not in self.options.mapping and not header.has("Timestamp")
        return ({"timestamp": 0} if is_translated else {}) | super().locate(header)

    def choose_rows(self, rows: Rows) -> None:
        if "student" not in self.at and rows.text(1).where(lambda text: "@" in text)[rows.kept].all():
            self.at["student"] = 1
        if self.at.keys().isdisjoint({"student", "student_name", "last_name"}):
            message = (
                "The form collected no email addresses. Say which question names the student (--map student=Name)."
            )
            raise InvalidInput(message, "mapping")

    def marks(self, rows: Rows, sittings: Sittings) -> Marks:
        asked = _form_questions(rows.header)
        earned = grid(rows.parse(at, numbers.points) for at in asked.values())
        possible = grid(rows.try_parse(at, numbers.out_of) for at in asked.values())
        answered = grid(rows.text(at).where(bool) for at in asked)
        gaps = gaps_where(
            (possible <= 0, Gap.WORTHLESS),
            (np.isnan(possible), Gap.NOT_ASKED),
            (~answered & ~(earned > 0), Gap.BLANK),
            (np.isnan(earned), Gap.UNGRADED),
        )
        texts = [" ".join(cells.read(rows.header.names[at]).split()) for at in asked]
        questions = [Question(question_key(text), text) for text in texts]
        return Marks(questions, shares(earned, possible, rows.kept, rows.report), gaps, list(asked))


def _form_questions(header: Header) -> dict[int, int]:
    """The column of each question's answers, with that of its scores. In any language, the scores come first."""
    columns: dict[str, list[int]] = {}
    for at, name in enumerate(header.names):
        columns.setdefault(name, []).append(at)
    marked = {at: re.fullmatch(r"(.+) \[([^\[\]]+)\]", name, re.S) for at, name in enumerate(header.names)}
    suffixes = [(at, found[1], plain(found[2])) for at, found in marked.items() if found and found[1] in columns]
    words = [word for _at, _text, word in suffixes]
    if "score" not in words and len(set(words)) != 2:
        return {}
    scores = [(at, text) for at, text, word in suffixes if word == ("score" if "score" in words else words[0])]
    return {columns[text].pop(0): at for at, text in scores if columns[text]}


class ZipGrade(Quiz):
    FORMAT = "zipgrade"
    NAMES = {
        **people.NAMES,
        "student": ("StudentID", "ZipGrade ID"),
        "section": ("QuizClass", "Class"),
        "quiz": ("QuizName",),
        "timestamp": ("QuizCreated",),
        "version": ("Key Version", "Key"),
        "possible": ("Possible Points", "Num Questions"),
    }
    _COLUMNS = {
        "answer": r"Stu(\d+)|#(\d+) Student Response",
        "points": r"Points(\d+)|#(\d+) Points Earned",
        "mark": r"Mark(\d+)|#(\d+) Mark",
    }

    @classmethod
    def fits(cls, header: Header, options: ReadOptions) -> bool:
        return all(map(header.matching, cls._COLUMNS.values())) and people.are_named(header, options.mapping)

    def locate(self, header: Header) -> dict[str, int]:
        at = super().locate(header)
        # The day of the export, which has no other use, can show whether dates have the day or the month first.
        return at | header.locate({"end": ("DataExported",)}, {})

    def students(self, rows: Rows) -> people.People:
        """A paper with no id bubbled in has only the name that the teacher gave it."""
        names, blank = people.full_names(rows, self.at), Column.blank(len(rows))
        key = combine(lambda key, name: key if key.strip("0") else name, rows.keys(self.at.get("student")), names)
        rows.reject(key.among(""), self.at.get("student"), "it is empty")
        return people.People(key, names, blank, rows.keys(self.at.get("section")))

    def quiz_names(self, rows: Rows) -> Column:
        """Another key's first question is another question."""

        def with_version(quiz: str, version: str) -> str:
            suffix = "" if version.upper() in ("", "1", "A") else f" (version {version[:20]})"
            return quiz.removesuffix(suffix) + suffix

        return combine(with_version, super().quiz_names(rows), rows.names(self.at.get("version")))

    def marks(self, rows: Rows, sittings: Sittings) -> Marks:
        answer, points, mark = (
            {int(found[1] or found[2]): at for at, found in rows.header.matching(pattern).items()}
            for pattern in self._COLUMNS.values()
        )
        asked = sorted(answer.keys() & points.keys() & mark.keys())
        earned = grid(rows.parse(points[number], numbers.number) for number in asked)
        signs = grid(rows.words(mark[number]).texts() for number in asked)
        # A question is worth what a correct answer earns. Those that nobody got right share the remaining points.
        worth = np.where(signs == "c", np.nan_to_num(earned), -1)[rows.kept].max(axis=0, initial=-1)
        total = np.nan_to_num(rows.try_parse(self.at.get("possible"), numbers.number)[rows.kept]).max(initial=0)
        worth[worth < 0] = max((total - worth[worth > 0].sum()) / max((worth < 0).sum(), 1), 0) or 1
        found = np.where(signs == "c", 1, shares(earned, worth, rows.kept, rows.report))
        blank = grid(rows.text(answer[number]).among("") for number in asked) & ~(earned > 0)
        gaps = gaps_where(
            (worth == 0, Gap.WORTHLESS), ((signs == "") & blank & np.isnan(earned), Gap.NOT_ASKED), (blank, Gap.BLANK)
        )
        return Marks([Question(f"Q. {number}") for number in asked], found, gaps, [answer[number] for number in asked])
