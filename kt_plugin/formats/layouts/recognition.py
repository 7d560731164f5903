"""Which layout a header belongs to."""

from kt_plugin.formats.headers import Header
from kt_plugin.formats.layouts.assistments import Assistments, PyBKT
from kt_plugin.formats.layouts.base import Layout
from kt_plugin.formats.layouts.canvas import Canvas
from kt_plugin.formats.layouts.datashop import KddCup, StudentSteps, Transactions
from kt_plugin.formats.layouts.moodle import Moodle
from kt_plugin.formats.layouts.own import OwnColumns
from kt_plugin.formats.options import FORMATS, ReadOptions

_EXPORTS: list[type[Layout]] = [Assistments, StudentSteps, KddCup, Transactions, Moodle, Canvas, PyBKT]


def recognise(header: Header, options: ReadOptions) -> type[Layout] | None:
    # A mapping can make any table fit our columns, but an export is better read by the layout that knows its quirks.
    layouts: list[type[Layout]] = [*_EXPORTS, OwnColumns] if options.mapping else [OwnColumns, *_EXPORTS]
    for layout in layouts:
        allowed = options.format in (None, "", layout.FORMAT) and options.mapping.keys() <= layout.NAMES.keys()
        if allowed and layout.fits(header, options):
            return layout
    return None


def wanted(options: ReadOptions) -> str:
    """What to tell a user whose file has no header that we know."""
    if options.format and options.format != OwnColumns.FORMAT:
        return f"That is not the header of the chosen format, {FORMATS[options.format]}."
    return (
        "A log needs the columns student, correct (or score), and problem or skills. "
        "Rename yours, or map them (--map student=login)."
    )


def near_miss(header: Header) -> str | None:
    """Advice for a report that is easily downloaded in place of the right one."""
    if header.has("Response 1"):
        return "This is Moodle's responses report, which has no marks. Download the quiz's Grades report."
    if header.has("State", "Status") and header.matching(r"Grade ?/.*"):
        return (
            "This Moodle report has no marks for each question. Switch those on in the report, and download it again."
        )
    if header.matching(r"\w{1,10}\.? ?\d+ ?/ ?\d+[.,]\d+"):
        return "This looks like a Moodle report in another language. Switch Moodle to English, and download it again."
    if header.has("ItemID") and header.has("EarnedPoints"):
        return (
            "This report of a Canvas New Quiz cannot be read: only classic quizzes can. "
            "Make a table with the columns student, problem and score from it."
        )
    if header.has("n correct") and not header.has("id"):
        return "This Canvas report is anonymous, so its answers belong to no student."
    return None
