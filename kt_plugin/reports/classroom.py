"""A whole class at once: where each student stands on each skill, and who needs attention."""

import re
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

import numpy as np
from django.db.models import F, Max, Q

from kt_plugin.engine.state import ANSWER_BITS
from kt_plugin.models import Course, StudentState
from kt_plugin.models.fields import from_epoch
from kt_plugin.models.status import STATUSES, Status, has_status, status_codes
from kt_plugin.reports.mastery import Progress, skill_names

# Needing help after this many answers, at most half of them right, is being stuck: more of the same will not do.
STUCK_AFTER = 10
# Longer than a weekly routine. It is counted back from the class's latest answer, so a holiday makes nobody quiet.
QUIET_DAYS = 10
DAY = 86_400
NEEDS_HELP = STATUSES.index(Status.NEEDS_HELP)
DIGITS = re.compile(r"\d+")


def natural_order(text: str) -> str:
    """Sorts "Q. 2" before "Q. 10"."""
    return DIGITS.sub(lambda digits: digits[0].zfill(12), text.casefold())


def _are_stuck(rows: np.ndarray) -> np.ndarray:
    tried = (rows["attempts"] >= STUCK_AFTER) & (2 * rows["right"] <= rows["attempts"])
    return tried & has_status(rows, Status.NEEDS_HELP)


class Learner(NamedTuple):
    pk: int
    key: str
    name: str
    attempts: int
    right: int
    last_time: float | None

    @property
    def last_answer(self) -> datetime | None:
        return None if self.last_time is None else from_epoch(self.last_time)


class Tally(NamedTuple):
    """Students on one skill, or one student's skills, by status. The first four are in the order of `STATUSES`."""

    too_early: int
    needs_help: int
    close: int
    mastered: int
    not_started: int

    @property
    def started(self) -> int:
        return sum(self) - self.not_started


@dataclass(frozen=True, slots=True)
class Standing:
    """One student on one skill that they have practised."""

    skill: int
    status: Status
    mastery: float
    attempts: int
    right: int
    last_time: float
    # Bit 0 is the latest answer.
    recent: int
    is_stuck: bool

    @classmethod
    def of(cls, rows: np.ndarray) -> list["Standing"]:
        columns = rows[["skill", "mastery", "attempts", "right", "last_time", "recent"]].tolist()
        judged = zip(status_codes(rows).tolist(), _are_stuck(rows).tolist(), strict=True)
        return [
            cls(row[0], STATUSES[code], *(*row[1:], stuck)) for row, (code, stuck) in zip(columns, judged, strict=True)
        ]

    @property
    def last_was_right(self) -> bool:
        return bool(self.recent & 1)

    @property
    def run(self) -> int:
        """How many of the latest answers, up to those remembered, went the same way as the last."""
        remembered = min(self.attempts, ANSWER_BITS)
        return next((n for n in range(remembered) if self.recent >> n & 1 != self.last_was_right), remembered)

    @property
    def last_answer(self) -> datetime | None:
        return from_epoch(self.last_time)


class Classroom:
    """The active, or else the inactive, students of a course. Both they and the skills are known by their place."""

    def __init__(self, course: Course, active: bool = True) -> None:
        students = course.students.filter(active=active)
        columns = ("pk", "key", "name", "state__attempts", "state__right_answers", "state__last_time")
        self.students = [
            Learner(pk, key, name or key, attempts or 0, right or 0, last_time)
            for pk, key, name, attempts, right, last_time in students.order_by("pk").values_list(*columns)
        ]
        self.skills = dict(sorted(skill_names(course).items()))
        self.progress = Progress.of(students)
        self.rows = self.progress.rows
        self.student_of_row = _places([student.pk for student in self.students], self.progress.students)
        self.skill_of_row = _places(list(self.skills), self.rows["skill"])
        # A stale state may still hold a skill that was deleted, and a student may arrive between two queries.
        if not (known := (self.student_of_row >= 0) & (self.skill_of_row >= 0)).all():
            self.rows = self.rows[known]
            self.student_of_row, self.skill_of_row = self.student_of_row[known], self.skill_of_row[known]

    @cached_property
    def codes(self) -> np.ndarray:
        return status_codes(self.rows)

    def _count(self, owners: np.ndarray, size: int, out_of: int) -> np.ndarray:
        width = len(STATUSES)
        counts = np.bincount(owners * width + self.codes, minlength=size * width).reshape(size, width)
        return np.column_stack([counts, out_of - counts.sum(axis=1)])

    @cached_property
    def by_skill(self) -> dict[int, Tally]:
        counts = self._count(self.skill_of_row, len(self.skills), len(self.students))
        return dict(zip(self.skills, map(Tally._make, counts.tolist()), strict=True))

    @cached_property
    def begun(self) -> list[int]:
        """The ids of the skills that anyone has practised."""
        return [skill for skill, tally in self.by_skill.items() if tally.started]

    @cached_property
    def by_student(self) -> list[Tally]:
        counts = self._count(self.student_of_row, len(self.students), len(self.begun))
        return list(map(Tally._make, counts.tolist()))

    @cached_property
    def by_name(self) -> list[int]:
        return sorted(range(len(self.students)), key=lambda place: natural_order(self.students[place].name))

    def rows_of(self, student: int) -> np.ndarray:
        return self.rows[slice(*self.student_of_row.searchsorted([student, student + 1]))]

    def on_skill(self, skill: int) -> dict[int, Standing]:
        """By the place of each student who has practised it."""
        chosen = np.flatnonzero(self.rows["skill"] == skill)
        return dict(zip(self.student_of_row[chosen].tolist(), Standing.of(self.rows[chosen]), strict=True))

    def to_reteach(self) -> list[int]:
        """The ids of skills on which anyone needs help: most students first, then the largest share of those begun."""
        tallies = {skill: tally for skill, tally in self.by_skill.items() if tally.needs_help}
        return sorted(tallies, key=lambda skill: (-tallies[skill].needs_help, tallies[skill].started))

    def needing_help(self) -> list[int]:
        """Those stuck on most skills first, then those who need help on most, then by wrong answers there."""
        chosen = np.flatnonzero(self.codes == NEEDS_HELP)
        owners, rows = self.student_of_row[chosen], self.rows.take(chosen)
        wrong, skills, stuck = (
            np.bincount(owners, weights, len(self.students))
            for weights in (rows["attempts"] - rows["right"], None, _are_stuck(rows))
        )
        order = np.lexsort((-wrong, -skills, -stuck))
        return order[skills[order] > 0].tolist()

    def greatest_need(self, student: int) -> Standing | None:
        rows = self.rows_of(student)
        weak = Standing.of(rows[status_codes(rows) == NEEDS_HELP])
        return min(weak, key=lambda standing: (not standing.is_stuck, standing.mastery), default=None)

    def not_started(self) -> list[int]:
        waiting = (place for place, student in enumerate(self.students) if not student.attempts)
        return sorted(waiting, key=lambda place: natural_order(self.students[place].name))

    def gone_quiet(self) -> list[int]:
        """Those who stopped most recently first. Without times, nobody is."""
        times = {place: student.last_time for place, student in enumerate(self.students) if student.last_time}
        since = max(times.values(), default=0) - QUIET_DAYS * DAY
        return sorted((place for place, time in times.items() if time < since), key=lambda place: -times[place])


def _places(ids: list[int], wanted: np.ndarray) -> np.ndarray:
    """Where each wanted id is among the sorted `ids`, or -1."""
    known, wanted = np.array([*ids, -1], np.int64), np.ascontiguousarray(wanted)
    places = known[:-1].searchsorted(wanted)
    return np.where(known[places] == wanted, places, -1)


def latest_time(course: Course) -> float | None:
    states = StudentState.objects.filter(student__course=course, student__active=True)
    return states.aggregate(latest=Max("last_time"))["latest"]


def still_updating(course: Course) -> int:
    """How many students wait for a replay."""
    waiting = Q(stale=True) | Q(epoch__lt=F("student__course__curriculum__epoch"))
    return StudentState.objects.filter(waiting, student__course=course).count()
