"""Opens any table, whatever it was saved as."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

import pandas as pd

from kt_plugin.formats import bounds
from kt_plugin.formats.batches import Table
from kt_plugin.formats.delimited import DelimitedTable
from kt_plugin.formats.headers import NoHeader, Recogniser, listed
from kt_plugin.formats.options import DEFAULTS, ReadOptions
from kt_plugin.formats.report import BadRows, Report
from kt_plugin.formats.rows import Rows
from kt_plugin.formats.sources import Source, open_file


@contextmanager
def open_table(
    source: Source, options: ReadOptions, recognise: Recogniser, wanted: str, report: Report
) -> Iterator[Table]:
    """The table under the first row that `recognise` accepts. `wanted` tells the user what such a row has."""
    with open_file(source, options.encoding) as file:
        if file.is_workbook:
            from kt_plugin.formats.workbooks import WorkbookTable  # openpyxl is slow to import.

            yield WorkbookTable(file, recognise, wanted, options.sheet)
        else:
            yield DelimitedTable(file, recognise, wanted)
        if not file.encoding.startswith("utf") and file.encoding != (options.encoding or "").lower():
            report.note(f"The text was read as {file.encoding}. If names look wrong, choose the encoding (--encoding).")


def small_batches(table: Table, columns: Collection[int], report: Report) -> Iterator[Rows]:
    """The rows of a table that will be held whole."""
    for batch in table.batches(columns):
        rows = Rows(batch, table.header, report)
        bounds.check(report.rows, bounds.SMALL_TABLE_ROWS, "rows")
        bounds.check(report.rows * len(columns), bounds.SMALL_TABLE_CELLS, "cells")
        yield rows


def refuse_bad_rows(report: Report, options: ReadOptions) -> None:
    if report.bad and not options.skip_bad_rows:
        raise BadRows(report)


def read_table(source: Source, required: Sequence[str] = (), options: ReadOptions = DEFAULTS) -> pd.DataFrame:
    """A small table as text, indexed by line, without its empty rows.

    The header is the first row with all the `required` columns, which come back spelled as they were asked for.
    With none required, it is the fullest row near the top.
    """
    wanted = f"It needs the columns {listed(required)}."
    try:
        return _read(
            source, required, options, lambda header: bool(required) and all(map(header.has, required)), wanted
        )
    except NoHeader as missing:
        if required or not missing.likeliest.filled:
            raise
        names = missing.likeliest.names
    return _read(source, required, options, lambda header: header.names == names, wanted)


def _read(
    source: Source, required: Sequence[str], options: ReadOptions, recognise: Recogniser, wanted: str
) -> pd.DataFrame:
    report = Report()
    with open_table(source, options, recognise, wanted, report) as table:
        names = {at: name for at, name in enumerate(table.header.names) if name}
        names |= {at: name for name, at in table.header.locate({name: [name] for name in required}, {}).items()}
        parts = []
        for rows in small_batches(table, names, report):
            parts.append(
                pd.DataFrame({at: rows.names(at).texts() for at in names}, rows.lines, dtype=object)[rows.kept]
            )
    refuse_bad_rows(report, options)
    frame = pd.concat(parts) if parts else pd.DataFrame(columns=list(names), dtype=object)
    return frame.set_axis(list(names.values()), axis=1).rename_axis("line")
