"""Opens any table, whatever it was saved as."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain

import numpy as np
import pandas as pd

from kt_plugin.errors import InvalidInput
from kt_plugin.formats import bounds
from kt_plugin.formats.batches import Batch, Column, Table
from kt_plugin.formats.delimited import DelimitedTable
from kt_plugin.formats.files import Source, open_file
from kt_plugin.formats.headers import Finder, Header, first, fullest, listed
from kt_plugin.formats.options import DEFAULTS, ReadOptions
from kt_plugin.formats.report import BadRows, Report
from kt_plugin.formats.rows import Rows


@contextmanager
def open_table(
    source: Source, options: ReadOptions, finders: Sequence[Finder], wanted: str, report: Report
) -> Iterator[Table]:
    """The table under the header that the first of the `finders` finds. `wanted` tells the user what it must have."""
    finders = [_as_chosen(find, options) for find in finders]
    with open_file(source, options.encoding) as file:
        table: Table
        if file.is_workbook:
            from kt_plugin.formats.workbooks import WorkbookTable  # openpyxl is slow to import.

            table = WorkbookTable(file, finders, wanted, options.sheet)
        else:
            table = DelimitedTable(file, finders, wanted)
            if not (options.encoding or file.encoding.startswith("utf")):
                report.note(
                    f"The text was read as {file.encoding}. If names look wrong, choose the encoding (--encoding)."
                )
        bounds.check_columns(len(table.header), table.header.line)
        report.header_line = table.header.line
        for name in options.ignore:
            next((row for row in table.top if row.line == table.header.line), table.header).require(name)
        yield table


def _as_chosen(find: Finder, options: ReadOptions) -> Finder:
    """The user may say which line the header is on, and which of its columns to leave out."""

    def find_chosen(rows: Sequence[Header]) -> Header | None:
        if options.header_line == 0:
            rows = [Header.numbered(max(map(len, rows), default=0))]
        elif options.header_line:
            rows = [row for row in rows if row.line == options.header_line]
        return find([row.without(options.ignore) for row in rows] if options.ignore else rows)

    return find_chosen


def first_rows(source: Source, options: ReadOptions) -> tuple[list[Header], int]:
    """The top of a table that may not be recognised, and the likeliest line of its header."""
    plainly = ReadOptions(encoding=options.encoding, sheet=options.sheet)
    try:
        with open_table(source, plainly, [fullest], "", Report()) as table:
            rows = [row for row in table.top if row.filled]
            return rows, next(row.line for row in rows if row.filled >= 0.75 * table.header.filled)
    except InvalidInput:
        return [], 0


def whole(table: Table, columns: Collection[int]) -> Batch:
    """All the rows of a small table."""
    batches, size = [], 0
    for batch in table.batches(columns):
        batches.append(batch)
        size += len(batch.lines)
        bounds.check(size, bounds.SMALL_TABLE_ROWS, "rows")
        bounds.check(size * len(columns), bounds.SMALL_TABLE_CELLS, "cells")
    if len(batches) == 1:
        return batches[0]
    starts = np.cumsum([0, *(len(batch.lines) for batch in batches)]).tolist()
    return Batch(
        np.concatenate([np.empty(0, np.int64), *(batch.lines for batch in batches)]),
        {at: Column.of(chain.from_iterable(batch.columns[at].texts() for batch in batches)) for at in columns},
        1,
        {
            start + row: fault
            for start, batch in zip(starts, batches, strict=False)
            for row, fault in batch.faults.items()
        },
    )


def refuse_bad_rows(report: Report, options: ReadOptions) -> None:
    if report.bad and not (options.skip_bad_rows and report.used):
        raise BadRows(report)


def read_table(source: Source, required: Sequence[str] = (), options: ReadOptions = DEFAULTS) -> pd.DataFrame:
    """A small table as text, indexed by line, without its empty rows.

    The header is the first row with all the `required` columns, which come back spelled as they were asked for.
    With none required, it is the fullest row near the top.
    """
    report, find = Report(), first(lambda header: all(map(header.has, required))) if required else fullest
    with open_table(source, options, [find], f"It needs the columns {listed(required)}.", report) as table:
        names = {at: name for at, name in enumerate(table.header.names) if name}
        names |= {table.header.require(name): name for name in required}
        rows = Rows(whole(table, names), table.header, report)
    frame = pd.DataFrame({at: rows.names(at).texts() for at in names}, rows.lines, dtype=object)[rows.kept]
    report.used = len(frame)
    refuse_bad_rows(report, options)
    return frame.set_axis(list(names.values()), axis=1).rename_axis("line")
