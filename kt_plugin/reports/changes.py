"""What has changed in a class: whose marks, and which skills'."""

from datetime import date, datetime
from itertools import groupby
from typing import NamedTuple

import numpy as np

from kt_plugin.engine.timeline import margin
from kt_plugin.engine.trends import FEWEST_MARKS, Trend
from kt_plugin.models.fields import in_seconds
from kt_plugin.reports import periods
from kt_plugin.reports.analyses import Analysed, Analyses, changes


class StudentChange(NamedTuple):
    """As an `engine.trends.CHANGE` row."""

    student: int
    answers_before: int
    answers_after: int
    mean_before: float
    mean_after: float
    change: float
    trend: int

    @property
    def trend_name(self) -> str:
        return Trend(self.trend).name.lower() if self.trend else ""


class Shift(NamedTuple):
    """The same students' mean mark on a skill just before the period that ends at `end`, and from that period on."""

    skill: int
    end: float
    students: int
    before: float
    after: float
    error: float

    @property
    def day(self) -> date:
        return periods.day_of(self.end)

    @property
    def change(self) -> float:
        return self.after - self.before

    @property
    def margin(self) -> float:
        return float(margin(self.error))

    @property
    def clearness(self) -> float:
        return abs(self.change) / self.margin

    @property
    def is_clear(self) -> bool:
        return self.clearness >= 1


class Level(NamedTuple):
    """As an `engine.timeline.LEVEL` row."""

    skill: int
    end: float
    students: int
    mean_score: float
    proficiency: float
    low: float
    high: float

    @property
    def day(self) -> date:
        return periods.day_of(self.end)


class Changes:
    """Of a course's active students. `since` is None if their answers have no times."""

    def __init__(self, analyses: Analyses, since: datetime | None = None) -> None:
        self.analysed = (
            Analysed(changes(analyses.material("changes"), in_seconds(since))) if since else analyses["changes"]
        )
        self._start = float(self.analysed.arrays["since"])
        self.since = None if np.isnan(self._start) else periods.day_of(self._start)

    @property
    def judged(self) -> int:
        """How many students have enough marks for a trend."""
        rows = self.analysed.arrays["changes"]
        return int((np.minimum(rows["answers_before"], rows["answers_after"]) >= FEWEST_MARKS).sum())

    def of_students(self, trend: Trend | None = None) -> list[StudentChange]:
        """The largest fall first, or for those who are improving, the largest rise."""
        rows = self.analysed.arrays["changes"]
        rows = rows if trend is None else rows[rows["trend"] == trend]
        order = np.argsort(rows["change"] * (-1 if trend == Trend.IMPROVING else 1), kind="stable")
        return list(map(StudentChange._make, rows[order].tolist()))

    def of_skill(self, skill: int) -> list[Shift]:
        """By date."""
        rows = self.analysed.arrays["shifts"]
        return list(map(Shift._make, rows[rows["skill"] == skill].tolist()))

    def recent_shifts(self) -> list[Shift]:
        """The clearest first: each skill's latest turning point, where that came lately."""
        rows = self.analysed.arrays["shifts"]
        clear = (abs(rows["after"] - rows["before"]) >= margin(rows["error"])) & (rows["end"] >= self._start)
        latest = (turning_points(self.of_skill(skill))[-1] for skill in np.unique(rows["skill"][clear]).tolist())
        return sorted((shift for shift in latest if shift.end >= self._start), key=lambda shift: -shift.clearness)


def turning_points(shifts: list[Shift]) -> list[Shift]:
    """Of one skill's shifts by date. A change also shows at the dates around it, so each run gives its clearest."""
    runs = groupby(shifts, lambda shift: shift.is_clear * np.sign(shift.change))
    return [max(run, key=lambda shift: shift.clearness) for direction, run in runs if direction]


def levels_of(analyses: Analyses, skill: int) -> list[Level]:
    """The class's proficiency at the end of each period in which it practised the skill."""
    rows = analyses["levels"].arrays["levels"]
    return list(map(Level._make, rows[rows["skill"] == skill].tolist()))
