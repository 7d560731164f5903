"""Which layout a table has."""

from collections.abc import Sequence
from functools import partial
from itertools import product

from kt_plugin.errors import InvalidInput
from kt_plugin.formats.headers import Finder, Header
from kt_plugin.formats.layouts.assistments import Assistments, Assistments2017, PyBKT
from kt_plugin.formats.layouts.base import Layout
from kt_plugin.formats.layouts.canvas import Canvas
from kt_plugin.formats.layouts.datashop import KddCup, StudentSteps, Transactions
from kt_plugin.formats.layouts.graders import GoogleForms, Gradescope, ZipGrade
from kt_plugin.formats.layouts.marksheet import MarkSheet
from kt_plugin.formats.layouts.moodle import Moodle
from kt_plugin.formats.layouts.own import OwnColumns
from kt_plugin.formats.layouts.research import Matrix, ThreeLines, questions_header, three_lines_header
from kt_plugin.formats.options import FORMATS, ReadOptions

_QUIZZES: list[type[Layout]] = [Moodle, Canvas, GoogleForms, Gradescope, ZipGrade]
_TUTORS: list[type[Layout]] = [Assistments, StudentSteps, KddCup, Transactions, PyBKT]


class Recognition:
    """`finders` look for the header in turn. `layout` is that of the one which was last found."""

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self.layout: type[Layout] = OwnColumns
        # A mapping can make any table fit our columns, but an export is better read by the layout that knows it.
        logs = [*_TUTORS, OwnColumns] if options.mapping else [OwnColumns, *_TUTORS]
        # Almost anything could be a mark sheet, such as the wrong report from an LMS.
        self.finders: list[Finder] = [
            self._without_header,
            partial(self._first_fit, self._allowed(Assistments2017, *_QUIZZES, *logs)),
            self._refuse_near_miss,
            partial(self._first_fit, self._allowed(MarkSheet)),
        ]

    def _allowed(self, *layouts: type[Layout]) -> list[type[Layout]]:
        options = self._options
        # Any file can be read without its responses.
        mapped = {role for role, name in options.mapping.items() if name or role != "response"}
        return [
            layout
            for layout in layouts
            if options.format in (None, "", layout.FORMAT)
            and mapped <= layout.NAMES.keys()
            and (not options.questions or issubclass(layout, MarkSheet))
        ]

    def _without_header(self, rows: Sequence[Header]) -> Header | None:
        for layout, find in ((ThreeLines, three_lines_header), (Matrix, questions_header)):
            if self._allowed(layout) and (header := find(rows)):
                self.layout = layout
                return header
        return None

    def _first_fit(self, layouts: list[type[Layout]], rows: Sequence[Header]) -> Header | None:
        for row, layout in product(rows, layouts):
            if row.filled > 1 and layout.fits(row, self._options) and layout.fits_rows(row, rows):
                self.layout = layout
                return row
        return None

    def _refuse_near_miss(self, rows: Sequence[Header]) -> None:
        if self._options.format != MarkSheet.FORMAT and (advice := next(filter(None, map(_near_miss, rows)), None)):
            raise InvalidInput(advice)


def wanted(options: ReadOptions) -> str:
    """What to tell a user whose file has no header that we know."""
    if options.format and options.format != OwnColumns.FORMAT:
        return f"That is not the header of the chosen format, {FORMATS[options.format]}."
    return (
        "It needs a student column, and either a column of marks for each question, or a row for each answer with "
        "problem and score. Say what the columns are (--map student=login)."
    )


def _near_miss(header: Header) -> str | None:
    """Advice for a report that is easily downloaded in place of the right one."""
    is_moodle = header.has("State", "Status") and (header.has("Started", "Started on") or header.matching(r"Grade/.*"))
    if is_moodle and header.has("Response 1"):
        return "This is Moodle's responses report, which has no marks. Download the quiz's Grades report."
    if is_moodle and header.matching(r"Grade ?/.*"):
        return (
            "This Moodle report has no marks for each question. Switch those on in the report, and download it again."
        )
    if is_moodle and header.has("Completed"):
        return (
            "This Moodle report has no marks, because the quiz's maximum grade is 0. Give it a maximum grade on its "
            "Questions page, and download the report again."
        )
    if header.has("ItemID") and header.has("EarnedPoints"):
        return (
            "This report of a Canvas New Quiz cannot be read, as it does not say what each question is worth. Make a "
            "mark sheet from it, with each question's EarnedPoints under a heading such as Q1 (2 marks)."
        )
    if header.has("n correct") and not header.has("id"):
        return "This Canvas report is anonymous, so its answers belong to no student."
    start = [name.casefold() for name in header.names[:3]]
    if start[:2] == ["timestamp", "score"] or start == ["timestamp", "email address", "score"]:
        return (
            "This is the spreadsheet of a Google Form, which has no mark for each question. In the form's Responses "
            "tab, choose Download responses (.csv)."
        )
    return None
