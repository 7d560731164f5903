"""Excel workbooks, read a row at a time."""

import warnings
import zipfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

import numpy as np
import openpyxl

from kt_plugin.errors import InvalidInput
from kt_plugin.formats import bounds
from kt_plugin.formats.batches import Batch, Column, as_text
from kt_plugin.formats.files import DAMAGED, File, stem
from kt_plugin.formats.headers import Finder, Header, NoHeader, listed, quoted

_ADVICE = "Save the sheet as CSV."
_BATCH_ROWS = 10_000
_EXCEL_ROWS = 1_048_576
# openpyxl builds a tree of a whole row, shared string or list of styles, at about 100 bytes an element.
_ELEMENTS_HELD = 1_000_000


class WorkbookTable:
    """The chosen sheet, or the only one with a header for the first of the `finders` that finds any."""

    separator = ","
    quotes = False

    def __init__(self, file: File, finders: Sequence[Finder], wanted: str, sheet: str | None) -> None:
        self.name = file.name
        with _reading():
            _check_size(file)
            book = openpyxl.load_workbook(file.raw, read_only=True, data_only=True, keep_links=False)
        sheets = [each for each in book.worksheets if not sheet or each.title.casefold() == sheet.casefold()]
        if sheet and not sheets:
            raise InvalidInput(
                f"There is no sheet {quoted(sheet)}. The workbook has {listed(book.sheetnames)}.", "sheet"
            )
        self._heights = {each: each.max_row or _EXCEL_ROWS for each in sheets}
        tops = {each: _top_rows(each) for each in sheets}
        findings = ({each: header for each, top in tops.items() if (header := find(top))} for find in finders)
        if not (found := next(filter(None, findings), None)):
            raise NoHeader((header for top in tops.values() for header in top), wanted)
        if len(found) > 1:
            names = listed(each.title for each in found)
            raise InvalidInput(f"Several sheets could be read: {names}. Choose the sheet (--sheet).", "sheet")
        [(self._sheet, self.header)] = found.items()
        self.top = tops[self._sheet]
        if sheet and len(book.worksheets) > 1:
            self.name = f"{stem(file.name)}, {self._sheet.title}"

    def batches(self, columns: Collection[int]) -> Iterator[Batch]:
        line = self.header.line + 1
        rows = self._sheet.iter_rows(min_row=line, max_col=len(self.header))
        while True:
            with _reading():
                some = list(islice(rows, min(_BATCH_ROWS, bounds.BATCH_CELLS // len(self.header))))
            if not some:
                return
            lines = np.arange(line, line + len(some))
            line += len(some)
            bounds.check(line - 1, _EXCEL_ROWS, "rows", "The sheet", _ADVICE)
            bounds.check(line * len(columns), bounds.SMALL_TABLE_CELLS, "cells", "The sheet", _ADVICE)
            cells = {at: Column.of([_shown(row[at]) for row in some]) for at in columns}
            for column in cells.values():
                lengths = np.array([len(value) for value in column.values])[column.codes]
                bounds.check_field(lengths.max(), lines[lengths.argmax()])
            yield Batch(lines, cells, min(line / self._heights[self._sheet], 1))

    def ragged_rows(self) -> Iterator[tuple[int, list[str], float]]:
        with _reading():
            rows = self._sheet.iter_rows(min_row=self.header.line + 1, values_only=True)
            for line, row in enumerate(rows, self.header.line + 1):
                bounds.check(line, _EXCEL_ROWS, "rows", "The sheet", _ADVICE)
                yield line, list(map(as_text, row)), min(line / self._heights[self._sheet], 1)


def _shown(cell: Any) -> str:
    """A percentage is stored as a share, which would read as that many points."""
    value = cell.value
    return (
        f"{100 * value:.12g}%" if type(value) in (int, float) and cell.number_format.endswith("%") else as_text(value)
    )


def _top_rows(sheet: Any) -> list[Header]:
    # Some programs state a wrong size for the sheet, which would hide rows.
    sheet.reset_dimensions()
    headers = []
    with _reading():
        for line, row in enumerate(sheet.iter_rows(max_row=bounds.ROWS_ABOVE_HEADER + 1, values_only=True), 1):
            width = max((at + 1 for at, value in enumerate(row) if value is not None), default=0)
            bounds.check_columns(width, line)
            cells = [as_text(value) for value in row[:width]]
            bounds.check_field(max(map(len, cells), default=0), line)
            headers.append(Header(cells, line))
    return headers


def _check_size(file: File) -> None:
    unpacked = sum(member.file_size for member in file.members)
    bounds.check(unpacked, bounds.WORKBOOK_BYTES, "bytes", "Unpacked, the workbook", _ADVICE)
    archive = zipfile.ZipFile(file.raw)
    for member in file.members:
        with archive.open(member) as part:
            held = 0
            while block := part.read(bounds.BLOCK_BYTES):
                last_end = max(block.rfind(b"row>"), block.rfind(b"si>"))
                held = held + block.count(b"<") if last_end < 0 else block.count(b"<", last_end)
                bounds.check(held, _ELEMENTS_HELD, "elements", "A row or part of the workbook", _ADVICE)


@contextmanager
def _reading() -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            # openpyxl warns of styles and extensions that it drops, none of which hold data.
            warnings.filterwarnings("ignore", module="openpyxl")
            yield
    except InvalidInput:
        raise
    except Exception as error:  # openpyxl lets through whatever its zip, XML and number parsers raise.
        raise InvalidInput(DAMAGED) from error
