"""Durations as people write them."""

import re
import unicodedata
from contextlib import suppress
from functools import cached_property

import numpy as np
import pandas as pd

from kt_plugin import limits
from kt_plugin.errors import InvalidInput
from kt_plugin.formats.batches import Table, distinct_cells
from kt_plugin.formats.headers import quoted
from kt_plugin.formats.numbers import LONGEST_NUMBER, is_unknown, number
from kt_plugin.formats.options import ReadOptions
from kt_plugin.formats.rows import Ambiguous, Rows

_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,' \u2019])\d{3}(?:\1\d{3})*(?:(?!\1)([.,])\d+)?")
_SPAN = re.compile(
    r"(\d+ days?,? )?\d+:\d\d:\d\d(\.\d+)?|(\d+(\.\d+)? ?(ms|s|secs?|seconds?|mins?|minutes?|h|hours?) ?)+"
)
_UNITS = {"ms": 0.001, "millis": 0.001, "milliseconds": 0.001, "msec": 0.001, "min": 60, "mins": 60, "minutes": 60}
_UNITS |= dict.fromkeys(["s", "sec", "secs", "seconds"], 1)
DURATION_NAMES = ("duration", *(f"duration {unit}" for unit in _UNITS))


class DurationReader:
    """Reads a column of durations, in seconds. Its name gives the unit, and its values the decimal mark."""

    def __init__(self, table: Table, at: int | None, options: ReadOptions) -> None:
        self._table, self._at = table, at
        self._chosen_mark = {"point": ".", "comma": ","}.get(options.decimal_mark or "")
        self._name = name = "" if at is None else table.header.names[at]
        words = [options.duration_unit, *re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())]
        self._unit = next((_UNITS[word] for word in words if word in _UNITS), None)
        self._may_be_milliseconds = self._unit is None and at is not None

    def read(self, rows: Rows) -> np.ndarray:
        """A negative duration, as from a clock that was set back, is unknown."""
        seconds = rows.parse(self._at, self._seconds)
        if self._may_be_milliseconds:
            whole = rows.text(self._at).where(lambda text: text.isdigit() or is_unknown(text))
            self._may_be_milliseconds = bool(whole[rows.kept].all())
        impossible = np.abs(seconds) > limits.MAX_DURATION
        rows.reject(impossible, self._at, f"a duration must be from 0 to {limits.MAX_DURATION:,.0f} seconds")
        return np.where(impossible | (seconds < 0), np.nan, seconds)

    def refuse_likely_milliseconds(self, seconds: np.ndarray) -> None:
        """Given all that was read."""
        known = seconds[~np.isnan(seconds)] if self._may_be_milliseconds else seconds[:0]
        if len(known) >= 5 and (typical := np.median(known)) >= 1000:
            raise InvalidInput(
                f"A typical value in column {quoted(self._name)} is {typical:.0f}, which looks more "
                "like milliseconds than seconds. Choose the duration unit (--duration-unit ms or s).",
                "duration_unit",
            )

    def _seconds(self, text: str) -> float:
        unit = self._unit or 1
        whole, _, fraction = text.partition(".")
        if len(text) < 30 and (whole + fraction).isdecimal() and (len(fraction) != 3 or self._point_is_decimal):
            return self._scaled(float(text), unit)
        text = unicodedata.normalize("NFKC", text[: LONGEST_NUMBER + 1])
        if _SPAN.fullmatch(text):
            with suppress(ValueError, OverflowError):
                return pd.Timedelta(re.sub(r"(sec|min)s", r"\1", text)).total_seconds()
        if either := _EITHER_WAY.fullmatch(text):
            if self._mark is None:
                raise Ambiguous(
                    "could be a decimal or thousands. Choose the decimal mark (--decimal-mark point or comma)",
                    "decimal_mark",
                )
            text = text if either[1] == self._mark else text.replace(either[1], "")
        elif grouped := _GROUPED.fullmatch(text):
            text = text.replace(grouped[1], "")
        return self._scaled(number(text), unit)

    @staticmethod
    def _scaled(value: float, unit: float) -> float:
        # Dividing gives 9.575 for 9575 ms, where multiplying gives 9.575000000000001.
        return value / 1000 if unit < 1 else value * unit

    @cached_property
    def _point_is_decimal(self) -> bool:
        """Where the comma is the decimal mark, spreadsheets separate fields with semicolons."""
        return self._chosen_mark == "." or (self._chosen_mark is None and self._table.separator == ",")

    @cached_property
    def _mark(self) -> str | None:
        if self._chosen_mark or self._at is None:
            return self._chosen_mark
        has_comma = False
        for text in distinct_cells(self._table, [self._at]):
            if _EITHER_WAY.fullmatch(text):
                has_comma |= "," in text
            elif (grouped := _GROUPED.fullmatch(text)) and (grouped[2] or grouped[1] in ".,"):
                return grouped[2] or ("," if grouped[1] == "." else ".")
            elif decimal := re.fullmatch(r"\d*([.,])\d+", text):
                return decimal[1]
        if self._unit is not None and self._unit < 1 and has_comma:
            return "."
        return None if has_comma or self._table.separator == ";" else "."
