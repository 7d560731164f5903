"""Finds where the rows of delimited text begin and end.

pandas parses the cells, but cannot say which line a row came from, and takes a row of any size.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from kt_plugin.errors import InvalidInput
from kt_plugin.formats import bounds

# pandas would end a cell at a NUL, so it travels as the character that pictures it.
NUL = "\u2400"
_QUOTE, _LF, _CR, _SPACE = b'"\n\r '


@dataclass(frozen=True)
class Records:
    """Whole rows as UTF-8. Row `i` is `data[offsets[i]:offsets[i + 1]]`, and `faults` has the malformed ones."""

    data: bytearray
    offsets: np.ndarray
    lines: np.ndarray
    next_line: int
    faults: dict[int, str]


def split(texts: Iterable[str], separator: str, width: int, line: int) -> Iterator[Records]:
    """Cut text that starts on `line` into runs of whole rows, within the limits."""
    rest, rows = bytearray(), 0
    for text in chain(texts, [None]):
        if text is None and not rest:
            return
        data = rest + ("\n" if text is None else text).replace("\0", NUL).encode()
        records = _scan(data, separator, width, line)
        rows += len(records.lines)
        bounds.check_rows(rows, width)
        rest, line = data[records.offsets[-1] :], records.next_line
        yield records
    if rest:
        raise InvalidInput(f"The row on line {line} has a quotation mark that is never closed. Close or remove it.")


def _scan(data: bytearray, separator: str, width: int, line: int) -> Records:
    codes = np.frombuffer(data, np.uint8)
    is_break = codes == _LF
    if _CR in data:
        # A carriage return at the very end waits for the next block, which may begin with its line feed.
        is_break[:-1] |= (codes[:-1] == _CR) & ~is_break[1:]
    field_ends = np.flatnonzero(is_break | (codes == ord(separator)))
    breaks = field_ends[is_break[field_ends]]
    quotes = _quotes(data, codes, separator)
    if len(quotes):
        field_ends = field_ends[np.searchsorted(quotes, field_ends) & 1 == 0]
    last_fields = np.flatnonzero(is_break[field_ends])
    row_ends = field_ends[last_fields]
    codes[row_ends] = _LF
    offsets = np.append(0, row_ends + 1)
    lines = line + (np.arange(len(offsets)) if len(row_ends) == len(breaks) else np.searchsorted(breaks, offsets))

    lengths = np.diff(field_ends, prepend=-1, append=len(data)) - 1
    longest = lengths.argmax()
    bounds.check_field(lengths[longest], lines[np.searchsorted(last_fields, longest)])
    widths = np.diff(last_fields, prepend=-1, append=len(field_ends))
    bounds.check_columns(widths.max(), lines[widths.argmax()])

    sizes = np.diff(offsets, append=len(data))
    bounds.check(sizes.max(), bounds.ROW_BYTES, "bytes", f"The row on line {lines[sizes.argmax()]}", "Shorten it.")

    faults = {}
    wide = np.flatnonzero(widths[:-1] > width)
    surplus = field_ends[last_fields[wide] - widths[wide] + width]
    has_more_than_separators = row_ends[wide] - surplus > widths[wide] - width
    for row, start in zip(wide[has_more_than_separators], surplus[has_more_than_separators], strict=True):
        if data[start : row_ends[row]].strip(f'{separator} "\r'.encode()):
            faults[row] = (
                f"the row has {widths[row]} fields but the header has {width}. Quote text that holds a separator"
            )
    for row in np.searchsorted(row_ends, _runaway_quotes(codes, quotes, breaks, separator)):
        if row < len(row_ends):
            faults[row] = f"a quotation mark is left open, and swallows the text up to line {lines[row + 1] - 1}"
    return Records(data, offsets, lines[:-1], int(lines[-1]), faults)


def _quotes(data: bytearray, codes: np.ndarray, separator: str) -> np.ndarray:
    """Where quoted text opens and closes, alternately. A quotation mark in the middle of a field is plain text."""
    quotes = np.flatnonzero(codes == _QUOTE)
    openings = quotes[::2]
    if np.isin(codes[openings[openings > 0] - 1], [ord(separator), _LF, _CR, _QUOTE]).all():
        return quotes
    quoted = re.compile(rb'(?<![^%b\r\n]) *+("[^"]*+(?:""[^"]*+)*+)"?' % re.escape(separator).encode())
    edges = np.array([field.span(1) for field in quoted.finditer(data)], np.int64).ravel()
    return edges[edges < len(data)]


def _runaway_quotes(codes: np.ndarray, quotes: np.ndarray, breaks: np.ndarray, separator: str) -> np.ndarray:
    """Quoted text that spans lines and closes in the middle of a field: its closing mark was meant to open another."""
    closings = quotes[1::2]
    following = codes[np.minimum(closings + 1, len(codes) - 1)]
    odd = np.flatnonzero(~np.isin(following, [ord(separator), _LF, _CR, _QUOTE, _SPACE]))
    return closings[odd][np.searchsorted(breaks, quotes[2 * odd]) < np.searchsorted(breaks, closings[odd])]
