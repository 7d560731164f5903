"""Reads a class list, giving each student the key that their platform's quiz exports give."""

from dataclasses import dataclass

import numpy as np

from kt_plugin.formats import people
from kt_plugin.formats.files import Source
from kt_plugin.formats.headers import first, quoted
from kt_plugin.formats.keys import one_spelling
from kt_plugin.formats.options import DEFAULTS, ReadOptions
from kt_plugin.formats.people import Person
from kt_plugin.formats.report import Report
from kt_plugin.formats.rows import Rows
from kt_plugin.formats.tables import open_table, refuse_bad_rows, whole

_WANTED = "A roster needs a student column, and may have name and section. Say which is which (--map student=login)."


@dataclass(frozen=True)
class Roster:
    members: dict[str, Person]
    report: Report


def read_roster(source: Source, options: ReadOptions = DEFAULTS) -> Roster:
    report = Report()
    find = first(lambda header: people.are_named(header, options.mapping))
    with open_table(source, options, [find], _WANTED, report) as table:
        at = table.header.locate(people.names_in(table.header), options.mapping)
        rows = Rows(whole(table, set(at.values())), table.header, report)
    people.leave_out_canvas_rows(rows, at)
    keys, *details = people.read(rows, at)
    spellings, members = one_spelling(keys.values), dict[str, Person]()
    clashes = np.zeros(len(rows), bool)
    for row in np.flatnonzero(rows.kept):
        key, (name, email, section) = keys.text(row), (column.text(row) for column in details)
        member = Person(name, "" if email == key else email, section)
        listed = members.setdefault(spellings.get(key, key), member)
        clashes[row] = listed != member
        report.merged += listed is not member and listed == member
    message = "is already listed, with another name or section"
    rows.reject(clashes, at.get("student"), lambda row: f"{quoted(keys.text(row))} {message}")
    report.used = len(members)
    refuse_bad_rows(report, options)
    return Roster(members, report)
