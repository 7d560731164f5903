"""From what a caller passes to records."""

from typing import Any

from django.utils.translation import gettext as _

from kt_plugin.errors import InvalidInput, NotFound
from kt_plugin.models import Course, Student
from kt_plugin.models.lookups import is_user
from kt_plugin.services.people import finding


def clean_user(user: Any) -> Any:
    if not is_user(user):
        raise InvalidInput(_("user must be an instance of the user model."), "user")
    return user


def student_or_newcomer(course: Course, student: Any) -> Student:
    try:
        return finding.follow(course, student)
    except NotFound:
        if isinstance(student, Student):
            raise
        return Student(course=course, key=finding.key_of(finding.clean_who(student)))
