"""Courses, and the curricula that they teach."""

from typing import Any

from django.db.models import QuerySet
from django.db.models.functions import Coalesce
from django.utils.translation import gettext as _
from rest_framework.exceptions import PermissionDenied
from rest_framework.request import Request
from rest_framework.serializers import BooleanField, CharField, FloatField, IntegerField

from kt_plugin import access, models
from kt_plugin.conf import options
from kt_plugin.models import sql
from kt_plugin.rest import scope
from kt_plugin.rest.inputs import Input, Key, Number, Switch, Text
from kt_plugin.rest.operations import operation
from kt_plugin.rest.paging import Ordered, page_of, rows_page
from kt_plugin.rest.shapes import Shape, Time, code_field
from kt_plugin.services import courses
from kt_plugin.services.edits import edit
from kt_plugin.services.training import versions


class CourseFilters(Ordered):
    course = Key()
    curriculum = Key()
    archived = Switch("Unless a `course` is named, the default is false.")


class CurriculumFilters(Ordered):
    course = Key("The curriculum of this course.")
    curriculum = Key()


class NewCourse(Input):
    key = Key(required=True)
    title = Text()
    curriculum = Key("One to share. By default, the course gets its own.", allow_null=True)


class CourseEdit(Input):
    title = Text()
    archived = Switch()
    mastered_from = Number(0.5, 0.95, "In steps of 0.05. Null restores the site's criterion.", allow_null=True)
    close_from = Number(0.05, 0.9, "Only with `mastered_from`. By default, 0.20 below it.", allow_null=True)


class CurriculumEdit(Input):
    title = Text()
    pinned = Switch("While it is pinned, no run replaces the active model.")


class Course(Shape):
    id = IntegerField()
    key = CharField()
    title = CharField()
    curriculum = code_field()
    archived = BooleanField()
    mastered_from = FloatField(source="mastered", help_text="The proficiency from which a skill is mastered here.")
    close_from = FloatField(source="close", help_text="The proficiency from which it is close.")
    created_at = Time()


class Curriculum(Shape):
    id = IntegerField()
    key = code_field()
    title = CharField()
    active_model = IntegerField(source="active_version", allow_null=True, help_text="An id. Null while defaults serve.")
    pinned = BooleanField()
    checked_at = Time(allow_null=True, help_text="When the nightly job last saw to it.")


def _with_criterion(records: QuerySet[models.Course]) -> QuerySet[Any]:
    site = options()
    return records.annotate(
        mastered=Coalesce("mastered_from", site.MASTERED_FROM), close=Coalesce("close_from", site.CLOSE_FROM)
    )


@operation(page_of(Course), query=CourseFilters)
def list_courses(request: Request, query: dict[str, Any]) -> dict[str, Any]:
    """The courses that you teach."""
    wanted = query if "course" in query else {"archived": False, **query}
    records = scope.with_code(models.Course, request.user)
    records = scope.filtered(records, wanted, course="key", curriculum="code", archived="archived")
    return rows_page(request, _with_criterion(records), query, *Course.columns())


@operation(Course, body=NewCourse, statuses=(201,))
def create_course(request: Request, body: dict[str, Any]) -> dict[str, Any]:
    """Create a course, with you as its instructor. It takes the permission `kt_plugin.add_course`."""
    if not access.may_create_course(request.user):
        raise PermissionDenied(_("Creating a course takes a permission that you do not have."))
    typed = {"code": body["curriculum"]} if "curriculum" in body else {}
    if typed:
        body["curriculum"] = scope.by_key(access.receptive_curricula(request.user), body["curriculum"], "curriculum")
    course = courses.create_course(**body, instructor=request.user, key_chosen=not access.is_superuser(request.user))
    return scope.shown_by_id(_with_criterion(scope.with_code(models.Course, request.user)), course.pk, Course) | typed


@operation(Course)
def read_course(request: Request, id: str) -> dict[str, Any]:
    """One course."""
    return scope.shown_by_id(_with_criterion(scope.with_code(models.Course, request.user)), id, Course)


@operation(Course, body=CourseEdit)
def edit_course(request: Request, id: str, body: dict[str, Any]) -> dict[str, Any]:
    """Retitle or archive a course, or set its criterion."""
    records = scope.with_code(models.Course, request.user)
    course = scope.by_id(records, id)
    with sql.writing():
        if set(request.data) & {"mastered_from", "close_from"}:
            courses.set_criterion(course, body.pop("mastered_from", None), body.pop("close_from", None))
        edit(course, body)
    return scope.shown_by_id(_with_criterion(records), id, Course)


@operation(page_of(Curriculum), query=CurriculumFilters)
def list_curricula(request: Request, query: dict[str, Any]) -> dict[str, Any]:
    """The curricula of your courses."""
    records = scope.filtered(scope.in_curriculum(models.Curriculum, request.user, query), query, curriculum="code")
    return rows_page(request, records, query, *Curriculum.columns())


@operation(Curriculum)
def read_curriculum(request: Request, id: str) -> dict[str, Any]:
    """One curriculum."""
    return scope.shown_by_id(scope.with_code(models.Curriculum, request.user), id, Curriculum)


@operation(Curriculum, body=CurriculumEdit)
def edit_curriculum(request: Request, id: str, body: dict[str, Any]) -> dict[str, Any]:
    """Retitle a curriculum, or pin or unpin its active model."""
    records = scope.with_code(models.Curriculum, request.user)
    curriculum = scope.by_id(records, id)
    scope.require_change(request.user, curriculum.pk)
    with sql.writing():
        if "pinned" in body:
            versions.set_pinned(curriculum.pk, body.pop("pinned"))
        edit(curriculum, body)
    return scope.shown_by_id(records, id, Curriculum)
