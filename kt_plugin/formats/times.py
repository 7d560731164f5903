"""Dates and times as people write them."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cached_property
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from dateutil import parser

from kt_plugin import limits
from kt_plugin.formats.batches import Column, Table, distinct_cells
from kt_plugin.formats.headers import quoted
from kt_plugin.formats.numbers import is_unknown
from kt_plugin.formats.options import ReadOptions
from kt_plugin.formats.rows import Ambiguous, BadCell, Rows

_NOT_A_TIME = "is not a date and time. Write it like 2026-03-14 09:30"
_ZEROED = str.maketrans("123456789\n", "000000000?")
_ISO_SHAPE = re.compile(r"(0000-00-00[T ]00:00(?::00(?:\.0{1,6})?)?)(Z| UTC|([+-])00:00)?")
_YEAR_FIRST = re.compile(r"(\d{4})([-/.])(\d\d?)\2(\d\d?)(?!\d)(.*)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)(.*)")
_TIME_OF_DAY = re.compile(r",? *(\d\d?):(\d\d)(?::(\d\d))?")
_UNIX = re.compile(r"(1\d{9})((?:\d{3}){0,3})(?:[.,](\d+))?")
# A date all in digits is left to the rules that know its order.
_WORDS_AND_YEAR = re.compile(r"(?!.*\d[-/.]\d\d?[-/.]\d)(?=.*[^\W\d_]).*\d{4}")
_FAILURES_TRIED = 20
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
# CST is missing because China uses it too.
_ABBREVIATIONS = {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "CET": 1, "CEST": 2}


class TimeReader:
    """Reads a table's columns of times, which all put day and month in the same order."""

    def __init__(self, table: Table, columns: Iterable[int | None], options: ReadOptions) -> None:
        self._table, self._columns = table, [at for at in columns if at is not None]
        self._zone, self._chosen_order = ZoneInfo(options.zone), options.date_order
        self._hours: dict[str, datetime | None] = {}
        self._failures = 0

    def read(self, rows: Rows, at: int | None, zone_at: int | None = None, *, unset: bool = False) -> np.ndarray:
        """Times in UTC. One that states no zone is in that of column `zone_at`, or else the site's.

        With `unset`, a time near 1970 comes from a clock that was never set, and is unknown.
        """
        times, is_utc = self.as_written(rows, at)
        if unset and (too_early := times < _naive(limits.EARLIEST_TIME + timedelta(days=1))).any():
            rows.report.note(f"Times before {limits.EARLIEST_TIME.year} are not real, so those answers are undated.")
            times[too_early] = np.datetime64("NaT")
        local = ~is_utc & ~np.isnat(times)
        zones = rows.text(zone_at)
        for code in np.unique(zones.codes[local]):
            which = local & (zones.codes == code)
            times[which] = to_utc(times[which], self._named_zone(zones.values[code], rows))
        earliest, latest = _naive(limits.EARLIEST_TIME), _naive(datetime.now(UTC) + limits.FUTURE_ALLOWANCE)
        for wrong, fault in (
            (times < earliest, f"before {limits.EARLIEST_TIME.year}"),
            (times > latest, "in the future"),
        ):
            rows.reject(wrong, at, f"the time is {fault}")
        return times

    def as_written(self, rows: Rows, at: int | None) -> tuple[np.ndarray, np.ndarray]:
        """Times on the file's own clock, and which of them stated a zone and so are in UTC."""
        column = rows.text(at)
        times, is_utc = _parse_iso(column)
        others = np.flatnonzero(np.isnat(times)).tolist()
        for code, time in zip(others, list(rows.parse_each(at, column, others, self._parse, None)), strict=True):
            if isinstance(time, datetime):
                times[code], is_utc[code] = _naive(time), time.tzinfo is not None
        return times[column.codes], is_utc[column.codes]

    def _parse(self, text: str) -> datetime | None:
        if is_unknown(text):
            return None
        text = unicodedata.normalize("NFKC", text[:100])
        try:
            return self._parse_number(text) if re.fullmatch(r"[\d+-]\d*([.,]\d+)?", text) else self._parse_date(text)
        except (ValueError, ArithmeticError):
            return self._in_any_language(text)

    def _in_any_language(self, text: str) -> datetime:
        """A date whose month is a word. That is slow, so it is done once for each hour, and given up on nonsense."""
        clock = re.search(r"(?<=\d):(\d\d)(?::(\d\d))?", text)
        hour = text[: clock.start()] + ":00" + text[clock.end() :] if clock else text
        if hour not in self._hours and self._failures < _FAILURES_TRIED and _WORDS_AND_YEAR.match(text):
            self._hours[hour] = self._dateparser.get_date_data(hour).date_obj
            self._failures += self._hours[hour] is None
        minute, second = (int(part or 0) for part in clock.groups()) if clock else (0, 0)
        if (time := self._hours.get(hour)) is None or max(minute, second) > 59:
            raise BadCell(_NOT_A_TIME)
        return time + timedelta(minutes=minute, seconds=second)

    @cached_property
    def _dateparser(self) -> Any:
        from dateparser.date import DateDataParser  # Slow to import.

        return DateDataParser(settings={"STRICT_PARSING": True, "PARSERS": ["absolute-time"]})

    @staticmethod
    def _parse_number(text: str) -> datetime:
        """Unix time in seconds or finer, told apart by length, a spreadsheet's count of days, or 20260314."""
        if unix := _UNIX.fullmatch(text):
            return _EPOCH + timedelta(seconds=int(unix[1]), microseconds=int(f"{unix[2]}{unix[3] or ''}000000"[:6]))
        if re.fullmatch(r"[3-5]\d{4}([.,]\d+)?", text):
            return _SPREADSHEET_EPOCH + timedelta(seconds=round(float(text.replace(",", ".")) * 86_400))
        if len(text) not in (8, 12, 14):
            raise BadCell(_NOT_A_TIME)
        return datetime.strptime(text.ljust(14, "0"), "%Y%m%d%H%M%S")

    def _parse_date(self, text: str) -> datetime:
        if found := _YEAR_FIRST.fullmatch(text):
            day = datetime(int(found[1]), int(found[3]), int(found[4]))
        elif found := _YEAR_LAST.fullmatch(text):
            day = self._day(int(found[1]), int(found[3]), int(found[4]), found[2])
        elif re.search(r"[A-Za-z]{3}", text) or re.match(r"\d{8}T", text):
            # dateutil fills in a missing year, month or day from its default, so two defaults show the gap.
            time, again = (self._dateutil(text, default) for default in (datetime(2000, 1, 1), datetime(2004, 3, 3)))
            if time != again:
                raise BadCell(_NOT_A_TIME)
            return time
        else:
            raise ValueError(text)
        if clock := _TIME_OF_DAY.fullmatch(found[5]):
            return day.replace(hour=int(clock[1]), minute=int(clock[2]), second=int(clock[3] or 0))
        return self._dateutil(f"{day:%Y-%m-%d} {found[5].lstrip('T, ')}", day) if found[5] else day

    def _day(self, first: int, second: int, year: int, mark: str) -> datetime:
        order = self._chosen_order or ("dmy" if mark == "." or first == second else self._order_shown)
        if order is None:
            raise Ambiguous(
                "could have the day or the month first. Choose the date order (--date-order dmy or mdy)", "date_order"
            )
        day, month = (first, second) if order == "dmy" else (second, first)
        if month > 12 >= day:
            raise BadCell(f"does not have the {'day' if order == 'dmy' else 'month'} first, as the other dates should")
        return datetime(year if year > 99 else year + (2000 if year < 70 else 1900), month, day)

    @cached_property
    def _order_shown(self) -> str | None:
        for text in distinct_cells(self._table, self._columns):
            if (found := _YEAR_LAST.fullmatch(text)) and found[2] != ".":
                first, second = int(found[1]), int(found[3])
                if min(first, second) <= 12 < max(first, second) <= 31:
                    return "dmy" if first > 12 else "mdy"
        return None

    def _dateutil(self, text: str, default: datetime) -> datetime:
        # dateutil reads GMT+1 in the POSIX way, as an hour behind.
        return parser.parse(re.sub(r"(UTC|GMT)(?=[+-])", "", text), default=default, tzinfos=self._stated_zone)

    def _stated_zone(self, name: str | None, offset: int | None) -> tzinfo | None:
        if offset is not None:
            return timezone(timedelta(seconds=offset))
        if name is None:
            return None
        for month in (1, 7):
            if (local := datetime(datetime.now(UTC).year, month, 1, tzinfo=self._zone)).tzname() == name:
                return timezone(local.utcoffset() or timedelta())
        if name in _ABBREVIATIONS:
            return timezone(timedelta(hours=_ABBREVIATIONS[name]))
        raise BadCell(f"is in {name}, which could be several zones. Choose the time zone (--zone)")

    def _named_zone(self, name: str, rows: Rows) -> tzinfo:
        if not is_unknown(name):
            with suppress(LookupError, ValueError, OSError):
                return ZoneInfo(name)
            with suppress(BadCell):
                return self._stated_zone(name, None) or self._zone
            if len(rows.report.notes) < 10:
                rows.report.note(f"The time zone {quoted(name)} is not known.")
        rows.report.note(f"Times with no time zone were taken to be in {self._zone.key}.")
        return self._zone


def _parse_iso(column: Column) -> tuple[np.ndarray, np.ndarray]:
    """Parse the usual ISO 8601 spellings in bulk, a shape at a time. The rest stay NaT."""
    times = np.full(len(column.values), "NaT", "datetime64[us]")
    is_utc = np.zeros(len(times), bool)
    texts = np.array(column.values, object)
    zeroed = "\0".join(column.values).translate(_ZEROED).split("\0")
    if len(zeroed) != len(texts):
        return times, is_utc
    shapes = Column.of(zeroed)
    for code, shape in enumerate(shapes.values):
        if found := _ISO_SHAPE.fullmatch(shape):
            which = shapes.codes == code
            is_utc[which] = bool(found[2])
            with suppress(ValueError):  # One impossible date sends its shape the slow way, which names it.
                parsed = texts[which].astype(f"U{len(found[1])}").astype("datetime64[us]")
                if found[3]:
                    offsets = Column.of([text[-6:] for text in texts[which]])
                    shifts = [datetime.strptime(offset, "%z").utcoffset() for offset in offsets.values]
                    parsed -= np.array(shifts, "timedelta64[us]")[offsets.codes]
                times[which] = parsed
    return times, is_utc


def _naive(time: datetime) -> np.datetime64:
    return np.datetime64(time.replace(tzinfo=None), "us") - np.timedelta64(time.utcoffset() or timedelta())


def to_utc(times: np.ndarray, zone: tzinfo) -> np.ndarray:
    """An hour that happens twice is taken as its first. Years that will be refused anyway are kept in pandas' range."""
    index = pd.DatetimeIndex(times.clip(np.datetime64("1900-01-01"), np.datetime64("2200-01-01")))
    aware = index.tz_localize(zone, ambiguous=np.ones(len(times), bool), nonexistent=timedelta(hours=1))
    return aware.tz_convert(None).to_numpy()
