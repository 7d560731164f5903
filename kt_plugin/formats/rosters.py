"""Reads a class list, giving each student the key that their platform's quiz exports give."""

from dataclasses import dataclass

import numpy as np

from kt_plugin.formats import numbers
from kt_plugin.formats.batches import Column
from kt_plugin.formats.headers import Header, Names, quoted
from kt_plugin.formats.layouts import moodle
from kt_plugin.formats.options import DEFAULTS, ReadOptions
from kt_plugin.formats.report import Report
from kt_plugin.formats.rows import Rows
from kt_plugin.formats.sources import Source
from kt_plugin.formats.tables import open_table, refuse_bad_rows, small_batches

_SECTION = ("section", "sections", "section name", "groups", "group", "class")
_NAME = ("student name", "name", "full name")
_CANVAS = {
    "student": ("canvas_user_id", "ID", "Student ID"),
    "student_name": (*_NAME, "Student"),
    "section": _SECTION,
}
_OTHERS = moodle.PEOPLE | {
    "student": ("student", *moodle.PEOPLE["student"], "student id", "id"),
    "student_name": _NAME,
    "section": _SECTION,
}
_WANTED = (
    "A roster needs a student column, and may have name and section. Rename yours, or map it (--map student=login)."
)


@dataclass(frozen=True)
class Member:
    """`name` and `section` are empty where the file has none."""

    student: str
    name: str
    section: str


@dataclass(frozen=True)
class Roster:
    members: list[Member]
    report: Report


def read_roster(source: Source, options: ReadOptions = DEFAULTS) -> Roster:
    report = Report()
    members: dict[str, Member] = {}

    def is_header(header: Header) -> bool:
        if mapped := options.mapping.get("student"):
            return header.has(mapped)
        return header.has(*_names(header)["student"]) or header.has(*moodle.PEOPLE["last_name"])

    with open_table(source, options, is_header, _WANTED, report) as table:
        at = table.header.locate(_names(table.header), options.mapping)
        for rows in small_batches(table, set(at.values()), report):
            _add(members, rows, *_people(rows, at), at.get("student"))
    report.used = len(members)
    refuse_bad_rows(report, options)
    return Roster(list(members.values()), report)


def _names(header: Header) -> Names:
    is_gradebook = header.has("Student") and header.has("ID") and header.has("Section")
    is_canvas = is_gradebook or header.has("canvas_user_id", "sis_id", "SIS User ID", "SIS Login ID", "Student SIS ID")
    return _CANVAS if is_canvas else _OTHERS


def _people(rows: Rows, at: dict[str, int]) -> tuple[Column, Column, Column]:
    name = rows.titles(at["student_name"]) if "student_name" in at else moodle.full_names(rows, at)
    section = rows.keys(at.get("section"))
    if _names(rows.header) is _CANVAS:
        is_heading = rows.text(at.get("student")).among("") & name.among("", "Points Possible")
        rows.leave_out(is_heading | name.among("Student, Test", "Test Student"), "not a student")
        return rows.keys(at.get("student"), required=True).map(numbers.whole_id), name, section
    if "student" in at:
        return rows.keys(at["student"], required=True), name, section
    rows.report.note(moodle.KEYED_BY_NAME)
    rows.reject(name.among(""), at.get("last_name"), "it is empty")
    return name, name, section


def _add(members: dict[str, Member], rows: Rows, keys: Column, names: Column, sections: Column, at: int | None) -> None:
    clashes = np.zeros(len(rows), bool)
    for row in np.flatnonzero(rows.kept):
        member = Member(keys.text(row), names.text(row), sections.text(row))
        listed = members.setdefault(member.student, member)
        clashes[row] = listed != member
        rows.report.merged += listed is not member and listed == member
    rows.reject(clashes, at, lambda row: f"{quoted(keys.text(row))} is already listed, with another name or section")
