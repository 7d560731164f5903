"""How many of each student's, and each skill's, wrong answers were flagged."""

import math
from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
from django.db.models import Count, Exists, OuterRef, QuerySet
from django.utils.translation import gettext as _

from kt_plugin.engine.marks import HIGHEST_ERROR
from kt_plugin.models import Attempt, Course, Decision, Flag, StudentState, Verdict
from kt_plugin.models.fields import in_seconds
from kt_plugin.models.versions import load_model_or_defaults
from kt_plugin.reports.mastery import Progress
from kt_plugin.reports.problems import attempts_until
from kt_plugin.reports.recent import recent_attempts

# Calling someone out takes this much evidence, and a rate whose lower bound at this many standard errors is above
# the class's. The bound is strict because a class has many students to be unlucky.
MIN_ERRORS, MIN_FLAGS, STANDARD_ERRORS = 10, 4, 3.0


@dataclass(frozen=True, slots=True)
class FlagRate:
    """`errors` leaves out retries and mostly right answers, and `flagged` leaves out what an instructor dismissed."""

    errors: int
    flagged: int
    class_rate: float | None

    @property
    def rate(self) -> float | None:
        return self.flagged / self.errors if self.errors else None

    @property
    def stands_out(self) -> bool:
        if self.errors < MIN_ERRORS or self.flagged < MIN_FLAGS or self.class_rate is None:
            return False
        return _wilson_lower_bound(min(self.flagged, self.errors), self.errors) > self.class_rate


def _wilson_lower_bound(count: int, total: int) -> float:
    z = STANDARD_ERRORS
    return (count + z * z / 2 - z * math.sqrt(count * (total - count) / total + z * z / 4)) / (total + z * z)


def count_flags(course: Course, by: str, at: datetime | None = None, **chosen: Any) -> Counter[Any]:
    """How many flags count for each student, skill, kind or attempt: the unreviewed ones, and the confirmed ones.

    A confirmed one counts even if the model has dropped it, for as long as its answer is an error.
    """
    waiting = Flag.objects.filter(~Exists(Verdict.objects.filter(pk=OuterRef("pk"))), student__course=course, **chosen)
    waiting = waiting.filter(time__lte=in_seconds(at)) if at else waiting
    column = "problem__skills" if by == "skill" else by
    of_attempt = f"attempt__{column}" if by in ("student", "skill") else by
    counted = (waiting.values_list(column), confirmed_flags(course, at, **chosen).values_list(of_attempt))
    counts = Counter[Any]()
    for value, count in counted[0].annotate(count=Count("pk")).union(counted[1].annotate(count=Count("pk")), all=True):
        counts[value] += count
    return counts


def errors_until(course: Course, at: datetime | None) -> QuerySet[Attempt]:
    """The wrong answers that are evidence."""
    return attempts_until(course, at).filter(correct=False, problem__set_aside=False).exclude(score__gt=HIGHEST_ERROR)


def confirmed_flags(course: Course, at: datetime | None = None, **chosen: Any) -> QuerySet[Verdict]:
    errors = errors_until(course, at).filter(pk=OuterRef("pk"), **chosen)
    # Verdicts are few. A join would let the database start from the course's whole log.
    return Verdict.objects.filter(Exists(errors), decision=Decision.CONFIRMED)


def rates_by_student(course: Course, at: datetime | None = None) -> dict[int, FlagRate]:
    """By student id. The class's rate is that of its active students."""
    states = StudentState.objects.filter(student__course=course)
    rows = list(states.values_list("pk", "student__active", "errors"))
    if at:
        counts = dict(errors_until(course, at).values_list("student").annotate(Count("pk")))
        rows = [(student, active, counts.get(student, 0)) for student, active, _errors in rows]
    flagged = count_flags(course, "student", at)
    class_errors = sum(errors for _student, active, errors in rows if active)
    class_flagged = sum(flagged[student] for student, active, _errors in rows if active)
    class_rate = class_flagged / class_errors if class_errors else None
    return {student: FlagRate(errors, flagged[student], class_rate) for student, _active, errors in rows}


def rates_by_skill(course: Course, progress: Progress | None = None, at: datetime | None = None) -> dict[int, FlagRate]:
    """By skill id, over active students, whose `progress` the caller may have at hand."""
    rows = (progress or Progress.of(course.students.filter(active=True), at)).rows
    skills, skill_of_row = np.unique(rows["skill"], return_inverse=True)
    wrong = np.bincount(skill_of_row, rows["errors"], len(skills)).astype(int)
    errors = dict(zip(skills.tolist(), wrong.tolist(), strict=True))
    flagged = count_flags(course, "skill", at, student__active=True)
    class_rate = sum(flagged[skill] for skill in errors) / wrong.sum().item() if wrong.any() else None
    return {skill: FlagRate(count, flagged[skill], class_rate) for skill, count in errors.items()}


def why_no_rushed_flags(course: Course) -> str | None:
    """Why no answer of the course can be flagged as rushed, if that is so."""
    version = course.curriculum.active_version_id
    model = load_model_or_defaults(version)
    latest = recent_attempts([course]).values_list("duration", flat=True)[:1000]
    if not any(duration and duration > 0 for duration in latest):
        return _(
            "These answers came without the time that each took, so none can be flagged as rushed, and the two "
            "scores that need it are empty. Slips are still flagged."
        )
    if not model.has_durations:
        return _("Rushed answers are flagged once a training run has learnt how long each problem usually takes.")
    if not model.haste_hurts:
        return _("So far, very fast answers here are not wrong more often than others, so none is flagged as rushed.")
    return None
