"""Reads a skill map: a table of skills with their units, order and prerequisites."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kt_plugin.errors import InvalidInput
from kt_plugin.formats import bounds
from kt_plugin.formats.files import Source
from kt_plugin.formats.headers import Header, first, listed, plain
from kt_plugin.formats.options import DEFAULTS, ReadOptions
from kt_plugin.formats.qmatrix_rows import unguarded
from kt_plugin.formats.report import BadRows, Report, RowError
from kt_plugin.formats.rows import BadCell, Rows
from kt_plugin.formats.tables import open_table, whole

MOST_ROWS = 50_000
_UNITS = ("unit", "standard", "topic", "module", "chapter", "strand", "domain")
_SKILLS = ("skill", "kc", "knowledge component")


def _spellings(words: Sequence[str], *endings: str) -> list[str]:
    return [word + ending for word in words for ending in endings]


_NAMES = {
    "skill": _spellings(_SKILLS, "", "s", " key", " id", " code", " name", " title"),
    "skill_title": [*_spellings(_SKILLS, " title", " name"), "title", "name"],
    "unit": _spellings(_UNITS, "", "s", " key", " id", " code", " name", " title"),
    "unit_title": _spellings(_UNITS, " title", " name"),
    "order": ["order", "position", "sequence", "teaching order", "skill order"],
}
ROLES = (*_NAMES, "prerequisites")
_PREREQUISITES = re.compile(r"(prereq(uisite)?s?(skills?)?|requires|needs|dependson|buildson)\d*")
_WANTED = (
    "A skill map needs a skill column, and at least one of unit, order and prerequisites. "
    "Rename the columns, or say which is which (--map unit=Theme)."
)


class MapRow(NamedTuple):
    """A row with no skill names a unit. A cell of `prerequisites` may hold several."""

    line: int
    skill: str
    skill_title: str
    unit: str
    unit_title: str
    order: int | None
    prerequisites: list[str]


@dataclass(frozen=True)
class MapTable:
    rows: list[MapRow]
    # The file's name for each column that it has.
    columns: dict[str, str]
    report: Report

    def reject(self, row: MapRow, role: str, message: str) -> None:
        self.report.add_errors(1, [RowError(row.line, self.columns.get(role, ""), message)])


def read_map_table(
    source: Source, options: ReadOptions = DEFAULTS, mapping: Mapping[str, str] | None = None
) -> MapTable:
    report, mapping = Report(), mapping or {}
    if unknown := mapping.keys() - set(ROLES):
        raise InvalidInput(f"{listed(sorted(unknown))} cannot be mapped. These can: {', '.join(ROLES)}.", "mapping")

    def is_header(header: Header) -> bool:
        roles = {role for role, names in _NAMES.items() if header.has(mapping.get(role, ""), *names)}
        return (
            "skill" in roles
            and header.filled > 1
            and bool(roles & {"unit", "order"} or mapping.get("prerequisites") or _listing(header, {}))
        )

    with open_table(source, options, [first(is_header)], _WANTED, report) as table:
        header = table.header
        at, listing = _located(header, mapping), _listing(header, mapping)
        # Further prerequisites may be typed into the next columns, with no heading.
        while listing and header.names[listing[-1] + 1 : listing[-1] + 2] == [""]:
            listing.append(listing[-1] + 1)
        rows = Rows(whole(table, {*at.values(), *listing}), header, report)
    bounds.check(report.rows, MOST_ROWS, "rows")
    if unread := [name for each, name in enumerate(header.names) if name and each not in (*at.values(), *listing)]:
        report.note(f"Columns that were not read: {listed(unread)}.")
    columns = {role: header.names[each] for role, each in at.items()}
    columns |= {"prerequisites": header.names[listing[0]]} if listing else {}
    found = _read_rows(rows, at, listing)
    if report.bad:
        raise BadRows(report, can_skip=False)
    return MapTable(found, columns, report)


def _located(header: Header, mapping: Mapping[str, str]) -> dict[str, int]:
    at = header.locate(_NAMES, {role: name for role, name in mapping.items() if role in _NAMES})
    if "skill" not in at:
        raise InvalidInput(_WANTED, "mapping")
    return {role: each for role, each in at.items() if each != at.get(role.removesuffix("_title")) or "_" not in role}


def _listing(header: Header, mapping: Mapping[str, str]) -> list[int]:
    if "prerequisites" in mapping:
        return [header.require(mapping["prerequisites"])] if mapping["prerequisites"] else []
    return [each for each, name in enumerate(header.names) if _PREREQUISITES.fullmatch(plain(name))]


def _read_rows(rows: Rows, at: dict[str, int], listing: list[int]) -> list[MapRow]:
    texts = [
        (rows.titles if role.endswith("title") else rows.keys)(at.get(role)).map(unguarded)
        for role in ("skill", "skill_title", "unit", "unit_title")
    ]
    needs, orders = [rows.names(each).map(unguarded) for each in listing], rows.parse(at.get("order"), _order)
    found = []
    for row in np.flatnonzero(rows.kept):
        skill, skill_title, unit, unit_title = (column.text(row) for column in texts)
        order = None if math.isnan(orders[row]) else int(orders[row])
        cells = [column.text(row) for column in needs if column.text(row)]
        found.append(MapRow(int(rows.lines[row]), skill, skill_title, unit or unit_title, unit_title, order, cells))
    return found


def _order(text: str) -> float:
    """Not 1.2, after which 1.10 could come or not."""
    if text in ("", "-"):
        return math.nan
    if (
        not re.fullmatch(r"\d{1,9}([.,]0{0,2})?|\d([.,]\d+)?[eE]\+0?\d", text)
        or (number := float(text.replace(",", "."))) % 1
    ):
        raise BadCell("is not a whole number")
    return number
