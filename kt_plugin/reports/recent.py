"""A bounded share of a log, for the reports that look at its latest answers."""

from itertools import accumulate

from django.db.models import F, QuerySet

from kt_plugin.models import Attempt, Course, StudentState, sql

# Sorting more than this for the latest would hold up a page.
ANSWERS_SORTED = 50_000


def recent_attempts(courses: QuerySet[Course] | list[Course]) -> QuerySet[Attempt]:
    """The courses' attempts, newest first. In a large log, only those of the students who worked most recently."""
    states = StudentState.objects.filter(student__course__in=courses).order_by(
        F("last_time").desc(nulls_last=True), "-pk"
    )
    sizes = dict(states.values_list("pk", "attempts")[: sql.IN_LIST_SIZE])
    if len(sizes) < sql.IN_LIST_SIZE and sum(sizes.values()) <= ANSWERS_SORTED:
        return Attempt.objects.filter(course__in=courses).order_by("-pk")
    before = accumulate(sizes.values(), initial=0)
    latest = [student for student, total in zip(sizes, before, strict=False) if total < ANSWERS_SORTED]
    return Attempt.objects.filter(student__in=latest).order_by("-pk")
