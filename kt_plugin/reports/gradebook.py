"""A class's proficiencies as numbers from 0 to 100, laid out for a gradebook's import."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from enum import Enum
from typing import Any

import numpy as np
from django.utils.translation import gettext as _

from kt_plugin.engine.status import Level
from kt_plugin.errors import InvalidInput
from kt_plugin.models import Course, FormerKey, Unit
from kt_plugin.models.labels import told_apart
from kt_plugin.models.skill_map import read_skill_map
from kt_plugin.reports.classroom import Classroom, Learner, natural_order

# The first of each is the default.
COLUMNS = ("skill", "unit")
LAYOUTS = ("plain", "moodle", "canvas")
FULL_MARKS = 100
IDENTITY = ("student", "student_name")
# Canvas goes by their places, and refuses a file that lacks the last.
CANVAS_IDENTITY = ("Student", "ID", "SIS User ID", "SIS Login ID", "Section")


class Moodle(Enum):
    """Not text, which would get an apostrophe. In a new grade item, Moodle can store an empty cell as 0."""

    NO_GRADE = "-"

    def __str__(self) -> str:
        return self.value


def _columns(room: Classroom, curriculum: int, by: str) -> tuple[list[tuple[str, str]], dict[int, int]]:
    """Each column's title and key, in the order of teaching, and the column of each skill that has one."""
    skill_map = read_skill_map(curriculum)
    if by == "skill":
        by_title = sorted(room.skills, key=lambda pk: natural_order(room.skills[pk].title))
        skills = [pk for pk in dict.fromkeys([*skill_map.order, *by_title]) if pk in room.skills]
        named = [(room.skills[pk].title, room.skills[pk].key) for pk in skills]
        return named, {pk: place for place, pk in enumerate(skills)}
    stored = Unit.objects.filter(curriculum=curriculum).in_bulk()
    units = [pk for pk in dict.fromkeys(skill_map.units.values()) if pk in stored]
    if not units:
        raise InvalidInput(_("No skill is in a unit yet. Put skills in units first, or choose by skill."), "by")
    places = {pk: place for place, pk in enumerate(units)}
    named = [(str(stored[pk]), stored[pk].key) for pk in units]
    return named, {skill: places[unit] for skill, unit in skill_map.units.items() if unit in places}


def _grades(room: Classroom, column_of: dict[int, int], width: int, blank: Any) -> Iterator[tuple[Learner, list[Any]]]:
    """Each student's mean proficiency on the skills of each column, leaving out those where it is too early to say."""
    columns = np.array([column_of.get(skill, -1) for skill in room.skills], np.int64)[room.skill_of_row]
    counted = (columns >= 0) & (room.progress.judged.level != Level.TOO_EARLY.value)
    columns, percents = columns[counted], FULL_MARKS * room.rows["proficiency"][counted].astype(float)
    starts = room.student_of_row[counted].searchsorted(np.arange(len(room.students) + 1))
    for place in room.by_name:
        rows = slice(starts[place], starts[place + 1])
        totals, counts = (np.bincount(columns[rows], each, width).tolist() for each in (percents[rows], None))
        grades = [round(total / count, 1) if count else blank for total, count in zip(totals, counts, strict=True)]
        yield room.students[place], grades


def overall_grades(course: Course) -> dict[int, float | None]:
    """One grade over all skills, by student. Those who are inactive, or waiting for a replay, are left out."""
    room = Classroom(course)
    graded = _grades(room, dict.fromkeys(room.skills, 0), 1, None)
    return {student.pk: grades[0] for student, grades in graded if student.pk not in room.progress.stale}


def _for_canvas(headings: list[str], students: Iterator[tuple[Learner, list[Any]]]) -> Iterator[Sequence[Any]]:
    # A bare title would overwrite the assignment of that name or, if it ends like "(12)", the one with that id.
    yield *CANVAS_IDENTITY, *(f"{heading} proficiency" for heading in headings)
    yield "Points Possible", *[None] * (len(CANVAS_IDENTITY) - 1), *[FULL_MARKS] * len(headings)
    for student, grades in students:
        # Canvas would read the key "12ab" as the id 12.
        is_id = student.key.isascii() and student.key.isdecimal()
        ids = (student.key, None, None) if is_id else (None, student.key, student.key)
        yield student.name, *ids, None, *grades


def _by_address(course: Course, students: Iterator[tuple[Learner, list[Any]]]) -> Iterator[tuple[Learner, list[Any]]]:
    """Moodle cannot import by the key of an account, under which LTI enrols."""
    known = FormerKey.objects.filter(course=course, forwards=True, key__contains="@", student__key__contains="#")
    addresses = dict(known.exclude(key__contains="#").order_by("pk").values_list("student", "key"))
    return ((each._replace(key=addresses.get(each.pk, each.key)), grades) for each, grades in students)


def _plain(headings: list[str], students: Iterator[tuple[Learner, list[Any]]]) -> Iterator[Sequence[Any]]:
    yield *IDENTITY, *(f"{heading} proficiency" if heading in IDENTITY else heading for heading in headings)
    for student, grades in students:
        yield student.key, student.name, *grades


def gradebook_rows(
    course: Course, at: datetime | None = None, by: str = COLUMNS[0], layout: str = LAYOUTS[0]
) -> Iterator[Sequence[Any]]:
    """A row for each active student. Any refusal comes with the call, before a file is begun."""
    room = Classroom(course, at=at)
    named, column_of = _columns(room, course.curriculum_id, by)
    students = _grades(room, column_of, len(named), Moodle.NO_GRADE if layout == "moodle" else None)
    students = _by_address(course, students) if layout == "moodle" else students
    return (_for_canvas if layout == "canvas" else _plain)(told_apart(named), students)
