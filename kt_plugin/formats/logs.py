"""The one path from a file or a DataFrame to a tidy log of attempts."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from kt_plugin.errors import InvalidInput
from kt_plugin.formats import bounds
from kt_plugin.formats.collecting import Collector, as_frame
from kt_plugin.formats.frames import FrameTable
from kt_plugin.formats.headers import Header, NoHeader
from kt_plugin.formats.layouts import recognition
from kt_plugin.formats.layouts.base import Layout
from kt_plugin.formats.merging import merge_rows
from kt_plugin.formats.options import DEFAULTS, ReadOptions
from kt_plugin.formats.report import BadRows, Report
from kt_plugin.formats.rows import Rows
from kt_plugin.formats.sources import Source
from kt_plugin.formats.tables import open_table, refuse_bad_rows

__all__ = ["BadRows", "Log", "read_log", "tidy"]

Progress = Callable[[float], object]


@dataclass(frozen=True)
class Log:
    """`table` has a row for each attempt, in order of arrival.

    `quiz` is the name that a quiz export's problem keys and event ids begin with. `needs_quiz` says that it was only
    taken from the file's name, so another quiz might have the same one.
    """

    table: pd.DataFrame
    report: Report
    format: str
    quiz: str | None = None
    needs_quiz: bool = False

    @property
    def is_quiz(self) -> bool:
        return self.quiz is not None


def read_log(source: Source, options: ReadOptions = DEFAULTS, progress: Progress | None = None) -> Log:
    """Read a log in any known format. `progress` is told the share read so far, from 0 to 1."""
    report = Report()

    def is_known(header: Header) -> bool:
        return recognition.recognise(header, options) is not None

    try:
        with open_table(source, options, is_known, recognition.wanted(options), report) as table:
            log = _read(_layout(table.header, options)(table, options), report, progress)
    except NoHeader as missing:
        if missing.likeliest.filled:
            missing.likeliest.locate({}, options.mapping)
        if advice := recognition.near_miss(missing.likeliest):
            raise InvalidInput(advice) from None
        raise
    refuse_bad_rows(report, options)
    return log


def tidy(frame: pd.DataFrame, options: ReadOptions = DEFAULTS) -> Log:
    """Check a DataFrame as a file would be checked. Lines are its positions, counted from 1."""
    table = FrameTable(frame)
    layout = _layout(table.header, options)(table, options)
    table.assign_roles(layout.at)
    log = _read(layout, Report(), None)
    if log.report.bad and not options.skip_bad_rows:
        raise BadRows(log.report, can_skip=False)
    return log


def _layout(header: Header, options: ReadOptions) -> type[Layout]:
    if layout := recognition.recognise(header, options):
        return layout
    raise NoHeader([header], recognition.wanted(options))


def _read(layout: Layout, report: Report, progress: Progress | None) -> Log:
    header, collector = layout.table.header, Collector()
    for batch in layout.table.batches(layout.columns):
        rows = Rows(batch, header, report)
        collector.add(rows, layout.read(rows))
        bounds.check(collector.size, bounds.ROWS, "answers")
        if progress:
            progress(batch.done)
    columns = collector.finish()
    id_column = header.names[layout.at["event_id"]] if "event_id" in layout.at else ""
    merge_rows(columns, report, id_column, layout.IDS_MAY_REPEAT)
    if progress:
        progress(1.0)
    return Log(as_frame(columns), report, layout.FORMAT, layout.quiz, layout.needs_quiz)
