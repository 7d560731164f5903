"""A few facts about each of several courses."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from django.db.models import Count, Max, Sum

from kt_plugin.models import Course, Student
from kt_plugin.models.fields import from_epoch


class CourseFacts(NamedTuple):
    """Of active students."""

    course: Course
    students: int = 0
    answers: int = 0
    last_answer: datetime | None = None


def facts_of(courses: Sequence[Course]) -> list[CourseFacts]:
    students = Student.objects.filter(course__in=courses, active=True).values_list("course")
    totals = students.annotate(Count("pk"), Sum("state__attempts"), Max("state__last_time"))
    found = {pk: (count, answers or 0, time and from_epoch(time)) for pk, count, answers, time in totals}
    return [CourseFacts(course, *found.get(course.pk, ())) for course in courses]
