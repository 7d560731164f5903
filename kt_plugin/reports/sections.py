"""Several courses of one curriculum, side by side."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np

from kt_plugin.engine.log import find
from kt_plugin.engine.proficiency import pooled
from kt_plugin.engine.status import Level
from kt_plugin.models import Course, Student
from kt_plugin.reports.mastery import Progress


class Cell(NamedTuple):
    """One section on one skill that it has begun."""

    started: int
    mastered: int
    needs_help: int
    proficiency: float
    low: float
    high: float


class Sections:
    """Of active students. `cells[skill]` has a `Cell`, or None, for each course in turn."""

    def __init__(self, courses: Sequence[Course], at: datetime | None = None) -> None:
        students = Student.objects.filter(course__in=courses, active=True)
        progress, places = Progress.of(students, at), {course.pk: place for place, course in enumerate(courses)}
        listed = [(pk, places[course]) for pk, course in students.order_by("pk").values_list("pk", "course")]
        ids, section = np.array(listed, np.int64).reshape(-1, 2).T
        # A student may leave between the two queries.
        if not (known := (owner := find(ids, progress.students)) < len(ids)).all():
            progress, owner = progress.only(known), owner[known]
        skills = np.unique(progress.rows["skill"])
        groups, size = find(skills, progress.rows["skill"]) * len(courses) + section[owner], len(skills) * len(courses)
        level = progress.judged.level
        chosen = (groups, groups[level == Level.MASTERED.value], groups[level == Level.NEEDS_HELP.value])
        counts = (np.bincount(each, minlength=size).tolist() for each in chosen)
        cells = list(map(Cell, *counts, *pooled(progress.rows, groups, size, progress.untrained()).tolist()))
        self.cells = {
            skill: [cell if cell.started else None for cell in cells[start : start + len(courses)]]
            for skill, start in zip(skills.tolist(), range(0, size, len(courses)), strict=True)
        }
        self.students: list[int] = np.bincount(section, minlength=len(courses)).tolist()
        self.stale = len(progress.stale)


def is_behind(cell: Cell, row: Sequence[Cell | None]) -> bool:
    """Whether its whole range lies below the middle one of the other sections' proficiencies."""
    others = sorted(other.proficiency for other in row if other and other is not cell)
    return bool(others) and cell.high < others[(len(others) - 1) // 2]
