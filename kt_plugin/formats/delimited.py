"""CSV and its relatives.

The csv module finds rows and their lines. Where each line is plainly one row, pandas is three times as fast.
"""

import csv
import io
import re
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, islice, repeat
from operator import itemgetter
from typing import IO, Any, NamedTuple

import numpy as np
import pandas as pd

from kt_plugin.errors import InvalidInput
from kt_plugin.formats import bounds
from kt_plugin.formats.batches import Batch, Column
from kt_plugin.formats.files import File
from kt_plugin.formats.headers import Finder, Header, NoHeader

_SEPARATORS = ",\t;|"
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_CONTROL = re.compile(r"[\0-\x08\x0e-\x1f]")


class _Run(NamedTuple):
    """Some rows, the text that they were read from, and the line on which each starts, with one more for the next.

    `rows` is None where each line is one row, which fits the header.
    """

    rows: list[list[str]] | None
    text: list[str]
    lines: Sequence[int]


class DelimitedTable:
    """Text whose separator and header are the first that one of the `finders` accepts."""

    def __init__(self, file: File, finders: Sequence[Finder], wanted: str) -> None:
        self._file, self.name, self.quotes = file, file.name, True
        self._size, breaks = _measure(file)
        # The module has one limit for the whole process, so it is only ever raised.
        csv.field_size_limit(max(csv.field_size_limit(), bounds.FIELD_LENGTH))
        top = file.text().readlines(bounds.FIELD_LENGTH)
        tops = {separator: list(_top_rows(top, separator)) for separator in _likely_separators("".join(top[:50]))}
        found = ((header, separator) for find in finders for separator in tops if (header := find(tops[separator])))
        self.header, self.separator = next(found, (Header([], 0), ""))
        if not self.separator:
            raise NoHeader(chain(*tops.values()), wanted)
        self.top = tops[self.separator]
        self._skipped = next((row.line - 1 for row in self.top if row.line > self.header.line), self.header.last_line)
        if breaks > bounds.ROWS or breaks * len(self.header) > bounds.CELLS:
            # Cells can hold line breaks too, so only finding the rows shows whether they pass the limit.
            deque(self._runs(), maxlen=0)

    def batches(self, columns: Collection[int]) -> Iterator[Batch]:
        # Short rows are padded to the header's width, so a batch is bounded in cells as well as bytes.
        step, done = max(bounds.BATCH_CELLS // len(self.header), 1), 0
        for run in self._runs():
            done += sum(map(len, run.text))
            faults, lines = self._faults(run), np.fromiter(run.lines, np.int64)[:-1]
            for start in range(0, len(lines), step):
                some = slice(start, start + step)
                cells = (
                    self._plain_cells(run.text[some], columns)
                    if run.rows is None
                    else self._cells(run.rows[some], columns)
                )
                yield Batch(
                    lines[some],
                    cells if self.quotes else {at: column.map(_unquoted) for at, column in cells.items()},
                    min(done / self._size, 1),
                    {row - start: fault for row, fault in faults.items() if 0 <= row - start < step},
                )

    def _cells(self, rows: list[list[str]], columns: Collection[int]) -> dict[int, Column]:
        if min(map(len, rows)) < (width := len(self.header)):
            rows = [row + [""] * (width - len(row)) for row in rows]
        return {at: Column.of(map(itemgetter(at), rows)) for at in columns}

    def _plain_cells(self, lines: list[str], columns: Collection[int]) -> dict[int, Column]:
        text = "".join([self.separator.join(map(str, range(len(self.header)))), "\n", *lines, "\n"])
        frame = pd.read_csv(
            io.BytesIO(text.replace("\r\n", "\n").replace("\r", "\n").encode()),
            sep=self.separator,
            usecols=list(columns),
            nrows=len(lines),
            dtype=object,
            quoting=csv.QUOTE_NONE,
            index_col=False,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        )
        found = {at: pd.factorize(frame[str(at)].to_numpy()) for at in columns}
        return {at: Column(codes, values.tolist()) for at, (codes, values) in found.items()}

    def ragged_rows(self) -> Iterator[tuple[int, list[str], float]]:
        done = 0
        for run in self._runs():
            done += sum(map(len, run.text))
            rows = run.rows or csv.reader(run.text, delimiter=self.separator)
            yield from zip(run.lines, rows, repeat(min(done / self._size, 1)))

    def _runs(self) -> Iterator[_Run]:
        stream, line, count = self._file.text(), self._skipped + 1, 0
        deque(islice(stream, self._skipped), maxlen=0)
        while text := stream.readlines(bounds.BLOCK_BYTES):
            text[0] = text[0].removeprefix("\ufeff") if line == 1 else text[0]
            is_plain = self._is_plain(text)
            run = _Run(None, text, range(line, line + len(text) + 1)) if is_plain else self._parse(text, stream, line)
            line, count = run.lines[-1], count + len(run.lines) - 1
            bounds.check_rows(count, len(self.header))
            yield run

    def _is_plain(self, text: list[str]) -> bool:
        joined = "".join(text)
        if "\0" in joined or (self.quotes and '"' in joined) or self.separator == " ":
            return False
        widest = max(map(str.count, text, repeat(self.separator)))
        return widest < len(self.header) and max(map(len, text)) <= bounds.FIELD_LENGTH

    def _parse(self, text: list[str], rest: IO[str], line: int) -> _Run:
        """The rows that start in `text`. The last may go on in the `rest`, and those lines are added to it."""
        quoting: Any = csv.QUOTE_MINIMAL if self.quotes else csv.QUOTE_NONE
        source = chain(text.copy(), _noted(rest, text))
        reader = csv.reader(source, delimiter=self.separator, skipinitialspace=True, quoting=quoting)
        rows, lines, end = [], [line], len(text)
        try:
            for row in reader:
                rows.append(row)
                lines.append(line + reader.line_num)
                if reader.line_num >= end:
                    break
        except csv.Error:
            bounds.check_field(bounds.FIELD_LENGTH + 1, lines[-1])
        last = text[lines[-2] - line :]
        if self.quotes and _is_left_open(last, self.separator):
            message = f"The row on line {lines[-2]} has a quotation mark that is never closed. Close or remove it."
            raise InvalidInput(message)
        return _Run(rows, text, lines)

    def _faults(self, run: _Run) -> dict[int, str]:
        if run.rows is None:
            return {}
        faults, width, first = {}, len(self.header), run.lines[0]
        for row in np.flatnonzero(np.fromiter(map(len, run.rows), int) > width).tolist():
            cells = run.rows[row]
            bounds.check_columns(len(cells), run.lines[row])
            if "".join(cells[width:]).strip():
                faults[row] = (
                    f"the row has {len(cells)} fields but the header has {width}. Quote text that holds a separator"
                )
        for row in np.flatnonzero(np.diff(run.lines) > 1).tolist():
            start, end = run.lines[row : row + 2]
            if _closes_in_mid_field(run.text[start - first : end - first], self.separator):
                faults[row] = f"a quotation mark is left open, and swallows the text up to line {end - 1}"
        return faults


def _measure(file: File) -> tuple[int, int]:
    """The unpacked size, and about how many lines it has. What is past a limit is refused before any of it is held."""
    size = breaks = unbroken = 0
    for block in file.blocks():
        size += len(block)
        breaks += block.count(b"\n") or block.count(b"\r")
        last = max(block.rfind(b"\n"), block.rfind(b"\r"))
        unbroken = len(block) - last - 1 if last >= 0 else unbroken + len(block)
        bounds.check(unbroken, bounds.ROW_BYTES, "bytes", f"Line {breaks + 1}", "Check that the file is a table.")
    return size, breaks


def _likely_separators(top: str) -> list[str]:
    if len(_CONTROL.findall(top)) > len(top) / 50 + 3 or top.startswith("%PDF"):
        raise InvalidInput("This is not a table: it may be a picture or a document. Upload a CSV or Excel file.")
    # A matrix of numbers may have only spaces between them.
    spaces = [" "] if re.fullmatch(r"\ufeff?(?:[\d \r\n]|NA)+", top) else []
    return [*spaces, *sorted(_SEPARATORS, key=top.count, reverse=True)]


def _top_rows(text: list[str], separator: str) -> Iterator[Header]:
    """Each row that could be the header."""
    lines = chain([first.removeprefix("\ufeff") for first in text[:1]], text[1:])
    reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True), 1
    try:
        for cells in islice(reader, bounds.ROWS_ABOVE_HEADER + 1):
            yield Header(cells, line, reader.line_num)
            line = reader.line_num + 1
    except csv.Error:
        if line == 1:
            bounds.check_field(bounds.FIELD_LENGTH + 1, line)


def _noted(lines: IO[str], seen: list[str]) -> Iterator[str]:
    for line in lines:
        seen.append(line)
        yield line


def _is_left_open(row: list[str], separator: str) -> bool:
    """If it is, it swallows the line that is put after it."""
    reader = csv.reader([*row, "\n"], delimiter=separator, skipinitialspace=True)
    next(reader)
    return reader.line_num > len(row)


def _closes_in_mid_field(row: list[str], separator: str) -> bool:
    """Then the mark that closes quoted text of several lines was meant to open another."""
    try:
        next(csv.reader(row, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return True
    return False


def _unquoted(cell: str) -> str:
    """A spreadsheet that saves the file quotes whole cells."""
    return found[1].replace('""', '"') if cell.startswith('"') and (found := _QUOTED.fullmatch(cell)) else cell
