"""A batch of rows being checked. Each row is kept, left out for a reason or rejected, and the report hears which."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from kt_plugin import limits
from kt_plugin.errors import InvalidInput
from kt_plugin.formats import cells
from kt_plugin.formats.batches import Batch, Column
from kt_plugin.formats.headers import Header, plain, quoted
from kt_plugin.formats.report import ERRORS_KEPT, Report, RowError, tally


class BadCell(Exception):
    """Raised by a parser, with the end of a sentence that begins with the cell's text."""


class Ambiguous(BadCell):
    """The cell can be read in two ways, and the option `field` says which. Skipping such rows would lose good ones."""

    def __init__(self, message: str, field: str) -> None:
        super().__init__(message)
        self.field = field


class Rows:
    """Columns are named by position. None stands for one that the file lacks, and reads as blank."""

    def __init__(self, batch: Batch, header: Header, report: Report) -> None:
        self.header, self.report, self.lines = header, report, batch.lines
        self._columns = batch.columns
        self.kept = np.zeros(len(self), bool)
        for column in batch.columns.values():
            if not self.kept.all():
                self.kept |= column.where(str.strip)
        malformed = np.zeros(len(self), bool)
        malformed[list(batch.faults)] = True
        self.kept |= malformed
        self.numbers = report.rows + np.cumsum(self.kept) - 1
        report.rows += int(self.kept.sum())
        self.reject(malformed, None, batch.faults.__getitem__)

    def __len__(self) -> int:
        return len(self.lines)

    def text(self, at: int | None) -> Column:
        return Column.blank(len(self)) if at is None else self._columns[at].map(str.strip)

    def words(self, at: int | None) -> Column:
        return self.text(at).map(plain)

    def names(self, at: int | None) -> Column:
        """Text that will be stored."""
        column = Column.blank(len(self)) if at is None else self._columns[at]
        if "\0" in "".join(column.values):
            self.reject(column.where(lambda text: "\0" in text), at, "it holds a NUL character")
        return Column(column.codes, cells.read_all(column.values))

    def keys(self, at: int | None, required: bool = False) -> Column:
        column = self.names(at)
        if any(map(str.isspace, column.values)):
            column = column.map(lambda key: "" if key.isspace() else key)
        if max(map(len, column.values)) > limits.KEY_LENGTH:
            too_long = column.where(lambda key: len(key) > limits.KEY_LENGTH)
            self.reject(too_long, at, f"it is longer than {limits.KEY_LENGTH} characters")
        if required and "" in column.values:
            self.reject(column.among(""), at, "it is empty")
        return column

    def titles(self, at: int | None) -> Column:
        column = self.names(at)
        return column.map(shortened_title) if max(map(len, column.values)) > limits.TITLE_LENGTH else column

    def responses(self, at: int | None) -> Column:
        """What students gave as their answers. No cell makes its row bad."""
        column = Column.blank(len(self)) if at is None else self._columns[at]
        return Column(column.codes, list(map(limits.short_response, cells.read_all(column.values))))

    def parse(self, at: int | None, parser: Callable[[str], float]) -> np.ndarray:
        """A number for each row, and NaN where the parser refuses the cell."""
        column = self.text(at)
        return np.array(list(self.parse_each(at, column, range(len(column.values)), parser, np.nan)))[column.codes]

    def try_parse(self, at: int | None, parser: Callable[[str], float]) -> np.ndarray:
        """As `parse`, but no row is rejected."""

        def lenient(text: str) -> float:
            try:
                return parser(text)
            except BadCell:
                return np.nan

        column = self.text(at)
        return np.array(list(map(lenient, column.values)))[column.codes]

    def parse_each(
        self, at: int | None, column: Column, codes: Sequence[int], parser: Callable[[str], object], missing: object
    ) -> Iterator[object]:
        """Parse some distinct values of a column, and then reject the rows of those that fail."""
        failures: dict[int, BadCell] = {}
        for code in codes:
            try:
                yield parser(column.values[code])
            except BadCell as failure:
                failures[code] = failure.with_traceback(None)
                yield missing
        if not failures:
            return

        def explain(row: int) -> str:
            return f"{quoted(column.text(row))} {failures[column.codes[row]]}"

        ambiguous = {code: each.field for code, each in failures.items() if isinstance(each, Ambiguous)}
        for row in np.flatnonzero(np.isin(column.codes, list(ambiguous)) & self.kept)[:1]:
            raise self.refusal(row, at, explain(row), ambiguous[column.codes[row]])
        self.reject(np.isin(column.codes, list(failures)), at, explain)

    def leave_out(self, which: Any, reason: str) -> None:
        tally(self.report.left_out, reason, np.count_nonzero(which & self.kept))
        self.kept &= ~which

    def reject(self, which: np.ndarray, at: int | None, message: str | Callable[[int], str]) -> None:
        bad = np.flatnonzero(which & self.kept)
        if len(bad):
            first = bad[:ERRORS_KEPT]
            errors = [self._error(row, at, message if isinstance(message, str) else message(row)) for row in first]
            self.report.add_errors(len(bad), errors)
            self.kept &= ~which

    def refusal(self, row: int | np.integer, at: int | None, message: str, field: str | None = None) -> InvalidInput:
        """For a fault that skipping rows would not mend."""
        return InvalidInput(str(self._error(row, at, message)), field)

    def _error(self, row: int | np.integer, at: int | None, message: str) -> RowError:
        return RowError(int(self.lines[row]), "" if at is None else self.header.names[at][:100], message)


def shortened_title(text: str) -> str:
    return text[: limits.TITLE_LENGTH]
