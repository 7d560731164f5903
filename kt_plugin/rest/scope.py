"""From the ids and keys in a request to records, among those that `access` gives the caller."""

import re
from collections.abc import Mapping
from typing import Any, TypeVar

from django.db.models import Case, Model, QuerySet, When
from django.utils.translation import gettext as _
from rest_framework.exceptions import PermissionDenied

from kt_plugin import access
from kt_plugin.errors import InvalidInput
from kt_plugin.models import Course, Student
from kt_plugin.models.lookups import student_with_key
from kt_plugin.rest.refusals import Missing
from kt_plugin.rest.shapes import Shape
from kt_plugin.services.people import finding

M = TypeVar("M", bound=Model)


def missing(model: type[Model], key: str, field: str | None) -> Missing:
    names = {"kind": model._meta.verbose_name, "key": key[:600]}
    return Missing(_('There is no %(kind)s "%(key)s", or it is not yours to see.') % names, field)


def by_id(records: QuerySet[Any, Any], id: str) -> Any:
    found = records.filter(pk=int(id)).first() if re.fullmatch("[0-9]{1,18}", id) else None
    if found is None:
        raise missing(records.model, id, None)
    return found


def shown_by_id(records: QuerySet[M], id: object, shape: type[Shape]) -> dict[str, Any]:
    row: dict[str, Any] = by_id(records.values(*shape.columns()), str(id))
    return row


def by_key(records: QuerySet[M], key: str, field: str) -> M:
    found = records.filter(key=key).first()
    if found is None:
        raise missing(records.model, key, field)
    return found


def taught_course(user: Any, key: str) -> Course:
    return by_key(access.visible(Course, user).select_related("curriculum"), key, "course")


def student_by_key(students: QuerySet[Student], course: Course, key: str, field: str = "student") -> Student:
    if student := student_with_key(students, course, key):
        return student
    raise missing(Student, key, field)


def require_course(query: Mapping[str, Any]) -> None:
    for name in ("student", "skill", "problem", "event_id"):
        if name in query and "course" not in query:
            raise InvalidInput(_("%(field)s is a key within a course. Give the course too.") % {"field": name}, name)


def filtered(records: QuerySet[M], query: Mapping[str, Any], **lookups: str) -> QuerySet[M]:
    """`lookups` gives the ORM's name for each filter that needs no finding."""
    return records.filter(**{lookup: query[name] for name, lookup in lookups.items() if name in query})


def with_code(model: type[M], user: Any) -> QuerySet[Any]:
    """The records that the user sees, each with its curriculum's key as `code` unless that is withheld."""
    path = access.BY_CURRICULUM.get(model, "curriculum")
    withheld = When(**{f"{path}__in": access.withheld_codes(user)}, then=None)
    return access.visible(model, user).annotate(code=Case(withheld, default="key" if path == "pk" else f"{path}__key"))


def in_curriculum(model: type[M], user: Any, query: Mapping[str, Any]) -> QuerySet[M]:
    """`with_code`, narrowed to the curriculum of the query's course."""
    records = with_code(model, user)
    if "course" not in query:
        return records
    return records.filter(**{access.BY_CURRICULUM[model]: taught_course(user, query["course"]).curriculum_id})


def readable_students(user: Any, query: Mapping[str, Any]) -> tuple[Course | None, QuerySet[Student]]:
    """The query's course, if any, and those of its students whose progress the user may read."""
    require_course(query)
    students = access.students_with_readable_progress(user)
    course = None
    if "course" in query:
        course = Course.objects.select_related("curriculum").filter(key=query["course"]).first()
        teaches = course and access.visible(Course, user).filter(pk=course.pk).exists()
        if course and not teaches and "student" not in query and (moved := finding.moved_to(course.pk, user)):
            course = Course.objects.get(pk=moved)
        if course is None or not (teaches or students.filter(course=course).exists()):
            raise missing(Course, query["course"], "course")
        students = students.filter(course=course)
        if "student" in query:
            students = students.filter(pk=student_by_key(students, course, query["student"]).pk)
    return course, filtered(students, query, active="active")


def readable_student(user: Any, query: Mapping[str, Any]) -> Student:
    """The query's student, or else the user's own record in its course."""
    _course, students = readable_students(user, query)
    students = students if "student" in query else students.filter(user=user.pk)
    if student := students.select_related("course__curriculum").first():
        return student
    raise InvalidInput(_("student is required, unless you are one in this course."), "student")


def require_change(user: Any, curriculum: int) -> None:
    if not access.may_change_curriculum(user, curriculum):
        raise PermissionDenied(_("Other people's courses use this curriculum. Changing it takes a further permission."))
