"""Students. Links to accounts are not set here: that would let an instructor probe for users, and grant access."""

from typing import Any

from django.db.models import Q, QuerySet
from rest_framework.request import Request
from rest_framework.serializers import BooleanField, CharField, IntegerField

from kt_plugin import access, models
from kt_plugin.models import sql
from kt_plugin.rest import scope
from kt_plugin.rest.inputs import Choice, Input, Key, Switch, Text
from kt_plugin.rest.operations import operation
from kt_plugin.rest.paging import Ordered, page_of, rows_page
from kt_plugin.rest.shapes import Shape
from kt_plugin.services.edits import edit
from kt_plugin.services.people import erasure, moving, students
from kt_plugin.services.people.twins import UNDATED_CHOICES


class StudentFilters(Ordered):
    course = Key()
    student = Key()
    active = Switch()


class StudentEdit(Input):
    name = Text()
    active = Switch("An inactive student keeps their history, and leaves the class's rates.")


class NewStudent(StudentEdit):
    course = Key(required=True)
    key = Key(required=True)


class Joining(Input):
    undated = Choice(
        UNDATED_CHOICES, "How to count answers with no time that both records hold, if that cannot be told."
    )


class Merge(Joining):
    into = Key("The key of the student, in the same course, whom this one really is.", required=True)


class Move(Joining):
    course = Key("Another course that you teach.", required=True)
    merge = Switch("That course's student with the same key is this one, though no name or account shows it.")


class Student(Shape):
    id = IntegerField()
    course = CharField(source="course__key")
    key = CharField()
    name = CharField()
    active = BooleanField()
    linked = BooleanField(help_text="An account can read this student's mastery and predictions.")


def _taught(user: Any) -> QuerySet[models.Student]:
    return access.visible(models.Student, user).annotate(linked=Q(user__isnull=False))


@operation(page_of(Student), query=StudentFilters)
def list_students(request: Request, query: dict[str, Any]) -> dict[str, Any]:
    """The students of your courses."""
    scope.require_course(query)
    records = scope.filtered(_taught(request.user), query, active="active")
    if "course" in query:
        course = scope.taught_course(request.user, query["course"])
        records = records.filter(course=course)
        if "student" in query:
            records = records.filter(pk=scope.student_by_key(course.students.all(), course, query["student"]).pk)
    return rows_page(request, records, query, *Student.columns())


@operation(Student, body=NewStudent, statuses=(201,))
def enrol_student(request: Request, body: dict[str, Any]) -> dict[str, Any]:
    """Enrol a student ahead of their first answer."""
    course, key = scope.taught_course(request.user, body.pop("course")), body.pop("key")
    with sql.writing():
        student = students.enrol_one(course, key, from_host=False)
        edit(student, body)
    return scope.shown_by_id(_taught(request.user), student.pk, Student)


@operation(Student)
def read_student(request: Request, id: str) -> dict[str, Any]:
    """One student."""
    return scope.shown_by_id(_taught(request.user), id, Student)


@operation(Student, body=StudentEdit)
def edit_student(request: Request, id: str, body: dict[str, Any]) -> dict[str, Any]:
    """Rename a student, or make them inactive or active."""
    edit(scope.by_id(_taught(request.user), id), body)
    return scope.shown_by_id(_taught(request.user), id, Student)


@operation(None, statuses=(204,))
def erase_student(request: Request, id: str) -> None:
    """Erase a student and their answers for good. The same person's records in other courses stay."""
    erasure.erase([scope.by_id(_taught(request.user), id)])


@operation(Student, body=Merge)
def merge_student(request: Request, id: str, body: dict[str, Any]) -> dict[str, Any]:
    """Give a duplicate's history to another student. The duplicate's key goes on finding them."""
    duplicate = scope.by_id(_taught(request.user), id)
    into = scope.student_by_key(models.Student.objects.all(), duplicate.course, body.pop("into"), "into")
    return scope.shown_by_id(_taught(request.user), moving.merge_students(duplicate, into, **body).pk, Student)


@operation(Student, body=Move)
def move_student(request: Request, id: str, body: dict[str, Any]) -> dict[str, Any]:
    """Move a student, with their history. If the other course already has them, the two records are merged."""
    student, course = scope.by_id(_taught(request.user), id), scope.taught_course(request.user, body.pop("course"))
    if course.curriculum_id != student.course.curriculum_id:
        # Their problems go along, with their tags.
        scope.require_change(request.user, course.curriculum_id)
    return scope.shown_by_id(_taught(request.user), moving.move_student(student, course, **body).pk, Student)
