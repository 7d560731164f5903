"""The choices that a user has in reading a file, the same on the command line and the upload page."""

import codecs
from argparse import ArgumentParser
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self
from zoneinfo import ZoneInfo

from kt_plugin.errors import InvalidInput

COLUMNS = (
    "student",
    "problem",
    "skills",
    "correct",
    "score",
    "timestamp",
    "duration",
    "attempt_number",
    "hints",
    "event_id",
    "student_name",
    "problem_title",
)
FORMATS = {
    "kt": "Attempt log",
    "assistments": "ASSISTments",
    "datashop-steps": "DataShop student-step export",
    "datashop-transactions": "DataShop transaction export",
    "kdd-cup": "KDD Cup",
    "pybkt": "pyBKT",
    "moodle": "Moodle quiz grades",
    "canvas": "Canvas student analysis",
}
DATE_ORDERS = {"dmy": "Day first (31/12/2026)", "mdy": "Month first (12/31/2026)"}
DECIMAL_MARKS = {"point": "Point (1.5)", "comma": "Comma (1,5)"}
DURATION_UNITS = {"s": "Seconds", "ms": "Milliseconds"}
_CHOICES = {
    "format": FORMATS,
    "date_order": DATE_ORDERS,
    "decimal_mark": DECIMAL_MARKS,
    "duration_unit": DURATION_UNITS,
}


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file. Whatever is None is taken from the file itself."""

    format: str | None = None
    mapping: Mapping[str, str] = field(default_factory=dict)
    kc_model: str | None = None
    quiz: str | None = None
    zone: str = "UTC"
    date_order: str | None = None
    decimal_mark: str | None = None
    duration_unit: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    blanks_wrong: bool = False
    skip_bad_rows: bool = False

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) and value not in choices:
                raise InvalidInput(f"The {name.replace('_', ' ')} must be one of: {', '.join(choices)}.", name)
        for column in self.mapping:
            if column not in COLUMNS:
                raise InvalidInput(f"“{column}” cannot be mapped. These can: {', '.join(COLUMNS)}.", "mapping")
        try:
            ZoneInfo(self.zone)
        except (LookupError, ValueError, OSError):
            raise InvalidInput(f"“{self.zone}” is not a time zone. Use a name like Europe/Paris.", "zone") from None
        try:
            codecs.lookup(self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise InvalidInput(f"“{self.encoding}” is not an encoding. Use a name like cp1251.", "encoding") from None

    @classmethod
    def from_arguments(cls, options: Mapping[str, Any], zone: str = "UTC") -> Self:
        """Build from the flags of `add_arguments`. `zone` serves unless a flag names another."""
        given = {each.name: options[each.name] for each in fields(cls) if options.get(each.name)}
        return cls(**{"zone": zone, **given, "mapping": parse_mapping(options.get("mapping") or [])})


DEFAULTS = ReadOptions()


def parse_mapping(pairs: list[str]) -> dict[str, str]:
    """Turn ["student=login"] into {"student": "login"}."""
    mapping = {}
    for pair in pairs:
        ours, equals, theirs = pair.partition("=")
        if not equals:
            raise InvalidInput(f"Write the mapping “{pair}” as our column=your column, like student=login.", "mapping")
        mapping[ours.strip().lower()] = theirs.strip()
    return mapping


def add_arguments(parser: ArgumentParser, *, of_logs: bool = True) -> None:
    add = parser.add_argument_group("reading the file").add_argument
    add("--map", dest="mapping", action="append", metavar="OURS=YOURS", help="name a column, as in student=login")
    add("--encoding", help="the file's text encoding, as in windows-1251")
    add("--sheet", metavar="NAME", help="the sheet of an Excel workbook")
    add("--skip-bad-rows", action="store_true", help="leave out rows with errors and read the rest")
    if not of_logs:
        return
    add("--format", choices=FORMATS, help="the kind of file (default: recognised by its header)")
    add("--kc-model", metavar="NAME", help="the DataShop skill model (default: Default, or else the first)")
    add("--quiz", metavar="NAME", help="the quiz that a Moodle or Canvas export is of")
    add("--zone", help="the time zone of times that state none, as in Europe/Paris (default: the site's)")
    add("--date-order", choices=DATE_ORDERS, help="whether 01/02/2026 has the day or the month first")
    add("--decimal-mark", choices=DECIMAL_MARKS, help="the decimal mark, where a number like 1,234 leaves it open")
    add("--duration-unit", choices=DURATION_UNITS, help="the unit of a duration column whose name states none")
    add("--blanks-wrong", action="store_true", help="count unanswered questions as wrong")
