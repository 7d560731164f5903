"""Takes back the answers of voided statements, also of those that come later. A key reaches only its courses."""

from collections.abc import Collection, Iterable

from django.db.models import Q

from kt_plugin.models import Attempt, Course, FormerKey, OutsideCourse, XapiKey, XapiVoid, sql
from kt_plugin.models.xapi import EVENT_PREFIX
from kt_plugin.services.attempts import writing
from kt_plugin.services.states import rebuilding


def void(key: XapiKey, statements: Collection[str]) -> None:
    scope = {"course_id": key.course_id, "site": key.site}
    tied = OutsideCourse.objects.filter(site=key.site).values_list("course", flat=True)
    for batch in sql.batches(statements):
        known = set(XapiVoid.objects.filter(**scope, statement__in=batch).values_list("statement", flat=True))
        XapiVoid.objects.bulk_create(XapiVoid(**scope, statement=each) for each in batch if each not in known)
        courses = [key.course_id] if key.course_id else tied
        attempts = Attempt.objects.filter(event_id__in=[EVENT_PREFIX + each for each in batch])
        going = set(attempts.filter(course__in=courses).values_list("pk", flat=True))
        if key.made_by_id is None:
            # The host's answers follow a student who was moved.
            moved = FormerKey.objects.filter(course__in=courses).values("student")
            going |= set(attempts.filter(student__in=moved).values_list("pk", flat=True))
        if going:
            sql.after_commit(rebuilding.refresh, writing.remove(going))


def voided(course: Course, statements: Iterable[str]) -> set[str]:
    voids = XapiVoid.objects.filter(Q(course=course) | Q(course=None, site__in=course.outside_courses.values("site")))
    found = (voids.filter(statement__in=batch).values_list("statement", flat=True) for batch in sql.batches(statements))
    return {each for some in found for each in some}
