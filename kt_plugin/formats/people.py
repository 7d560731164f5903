"""The columns that say who a student is, the same in a roster and in a table of marks."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from kt_plugin.formats import numbers
from kt_plugin.formats.batches import Column, combine
from kt_plugin.formats.headers import Header, Names
from kt_plugin.formats.rows import Rows, shortened_title

EMAIL = ("email address", "email", "student email")
SECTION = ("section", "sections", "section name", "groups", "group", "class", "period", "set", "form")
_NAME = ("student name", "name", "full name", "pupil name", "learner name", "names", "students", "pupils")
_NAME_TOO = ("name of student", "student's name", "child")
_IDS = ("username", "ID number", "student id", "id", "pupil id", "student number", "student no", "SID", "UPN")
NAMES: Names = {
    "student": ("student", *EMAIL, *_IDS, "pupil", "learner", "candidate"),
    "student_name": (*_NAME, *_NAME_TOO),
    "first_name": ("first name", "given name", "forename", "first"),
    "last_name": ("last name", "surname", "family name", "last"),
    "email": EMAIL,
    "section": SECTION,
}
_CANVAS: Names = {**NAMES, "student": ("canvas_user_id", "ID", "Student ID"), "student_name": (*_NAME, "Student")}
KEYED_BY_NAME = "The file has no email address or other id, so students who share a name cannot be told apart."


class Person(NamedTuple):
    """What a file says of a student beside their key. Each is empty where it says nothing."""

    name: str = ""
    email: str = ""
    section: str = ""


class People(NamedTuple):
    key: Column
    name: Column
    email: Column
    section: Column

    def by_key(self, rows: np.ndarray) -> dict[str, Person]:
        """From the first of these rows that each student has."""
        firsts = rows[np.unique(self.key.codes[rows], return_index=True)[1]]
        return {key: Person(*rest) for key, *rest in zip(*(column[firsts].texts() for column in self), strict=True)}


def is_canvas(header: Header) -> bool:
    is_gradebook = header.has("Student") and header.has("ID") and header.has("Section")
    return is_gradebook or header.has("canvas_user_id", "sis_id", "SIS User ID", "SIS Login ID", "Student SIS ID")


def names_in(header: Header) -> Names:
    """Canvas's lists get the keys that its quiz reports have."""
    return _CANVAS if is_canvas(header) else NAMES


def are_named(header: Header, mapping: Mapping[str, str]) -> bool:
    """Whether some column says who each row is about."""
    roles = ("student", "student_name", "first_name", "last_name")
    if mapped := [mapping[role] for role in roles if mapping.get(role)]:
        return all(map(header.has, mapped))
    return any(header.has(*names_in(header)[role]) for role in roles if role not in mapping)


def full_names(rows: Rows, at: Mapping[str, int]) -> Column:
    if "student_name" in at and "last_name" not in at:
        return rows.titles(at["student_name"])
    # Beside a surname, "Name" is the first name, unless it has the surname in it.
    parts = rows.names(at.get("first_name", at.get("student_name"))), rows.names(at.get("last_name"))
    return combine(
        lambda first, last: shortened_title(first if f" {last}" in first else f"{first} {last}".strip()), *parts
    )


def leave_out_canvas_rows(rows: Rows, at: Mapping[str, int]) -> None:
    if is_canvas(rows.header):
        name = rows.text(at.get("student_name"))
        is_heading = rows.text(at.get("student")).among("") & name.among("", "Points Possible")
        rows.leave_out(is_heading | name.among("Student, Test", "Test Student"), "not a student")


def read(rows: Rows, at: Mapping[str, int]) -> People:
    """Where no column has keys, names serve."""
    name = full_names(rows, at)
    if "student" in at:
        key = rows.keys(at["student"])
        if at["student"] == at.get("email"):  # Not every child has an address.
            key = combine(lambda address, name: address or name, key, name)
        rows.reject(key.among(""), at["student"], "it is empty")
        key = key.map(numbers.whole_id) if is_canvas(rows.header) else key
    else:
        rows.report.note(KEYED_BY_NAME)
        rows.reject(name.among(""), at.get("last_name", at.get("student_name", at.get("first_name"))), "it is empty")
        key = name
    email = rows.keys(at.get("email")).map(lambda text: text if "@" in text else "")
    return People(key, name, email, rows.keys(at.get("section")))
