"""Flags that wait for an instructor, and those that one has reviewed."""

from typing import Any, NamedTuple

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from kt_plugin.models import Attempt, Course, Flag, Problem, Verdict
from kt_plugin.models.lookups import search_students
from kt_plugin.reports.classroom import DAY, latest_time

# Counted back from the class's latest answer, so that the queue is not empty after a holiday.
RECENT_DAYS = 14
TAGS: Any = Problem.skills.through.objects


class FlagFilter(NamedTuple):
    kind: str = ""
    student: int | None = None
    skill: int | None = None
    name: str = ""

    def on(self, course: Course, holder: str) -> Q:
        """`holder` leads to the record that has the student and the problem."""
        tagged = TAGS.filter(skill=self.skill).values("problem")
        conditions = [
            (self.kind, Q(kind=self.kind)),
            (self.student, Q(**{f"{holder}student": self.student})),
            (self.skill, Q(**{f"{holder}problem__in": tagged})),
            (self.name, Q(**{f"{holder}student__in": search_students(course, self.name)})),
        ]
        return Q(*(condition for given, condition in conditions if given))


def waiting_flags(course: Course, chosen: FlagFilter | None = None, recent: bool = True) -> QuerySet[Flag]:
    """The newest first. Inactive students' flags are left out, unless one of them is asked for."""
    chosen = chosen or FlagFilter()
    flags = Flag.objects.filter(
        chosen.on(course, ""), ~Exists(Verdict.objects.filter(pk=OuterRef("pk"))), student__course=course
    )
    if not (chosen.student or chosen.name):
        flags = flags.filter(student__active=True)
    if recent and (latest := latest_time(course)) is not None:
        flags = flags.filter(time__gte=latest - RECENT_DAYS * DAY)
    return flags.order_by(F("time").desc(nulls_last=True), "-pk")


def verdicts(course: Course, decision: str, chosen: FlagFilter) -> QuerySet[Verdict]:
    """The latest given first, whether or not the model still raises the flag."""
    # Verdicts are few. A join would let the database start from the course's whole log.
    ours = Exists(Attempt.objects.filter(pk=OuterRef("pk"), course=course))
    return Verdict.objects.filter(ours, chosen.on(course, "attempt__"), decision=decision).order_by("-given_at", "-pk")


def with_context(records: QuerySet[Any], ids: list[int]) -> list[Any]:
    """The flags or verdicts with these ids, in that order, each with its answer, student, problem and scores."""
    related = ("attempt__student", "attempt__problem", "attempt__error_score")
    related += ("given_by",) if records.model is Verdict else ()  # type: ignore[assignment]
    found = records.model.objects.select_related(*related).prefetch_related("attempt__problem__skills").in_bulk(ids)
    return [found[pk] for pk in ids if pk in found]
