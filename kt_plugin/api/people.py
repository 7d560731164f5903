"""Linking, moving, merging and erasing students."""

from typing import Any

from django.utils.translation import gettext as _

from kt_plugin.api.arguments import clean_user, student_or_newcomer
from kt_plugin.errors import InvalidInput
from kt_plugin.models import Student, locks, sql
from kt_plugin.models.lookups import find_course, find_student, is_user
from kt_plugin.services import edits
from kt_plugin.services.people import erasure, finding, moving, students


def link_student(*, course: Any, student: Any, user: Any) -> Student:
    """Let the user read this student's mastery and predictions. A new key is enrolled; None removes the link."""
    user = None if user is None else clean_user(user)

    def link() -> Student:
        found = student_or_newcomer(find_course(course), student)
        found = found if found.pk else students.enrol_one(found.course, found.key, from_host=True)
        locks.lock_rows(Student, [found.pk])
        students.link(found, user)
        return found

    return locks.now_or_after_commit(link) or student_or_newcomer(find_course(course), student)


def set_active(*, course: Any, student: Any, active: bool) -> None:
    def switch() -> None:
        found = finding.follow(find_course(course), student)
        locks.lock_rows(Student, [found.pk])
        edits.edit(found, {"active": active})

    locks.now_or_after_commit(switch)


def move_student(*, course: Any, student: Any, to: Any, merge: bool = False, undated: str | None = None) -> Student:
    """Move the student, with their history. `merge` says that the other course's student with their key is them too."""
    sql.lock_if_sqlite()
    return moving.move_student(
        find_student(find_course(course), student), find_course(to), merge=merge, undated=undated
    )


def merge_students(*, course: Any, duplicate: Any, into: Any, undated: str | None = None) -> Student:
    """`undated` is "once" or "twice", for answers with no time that both hold, where that cannot be told."""
    sql.lock_if_sqlite()
    course = find_course(course)
    return moving.merge_students(find_student(course, duplicate), find_student(course, into), undated=undated)


def erase_student(*, student: Any, course: Any = None) -> int:
    """Erase the student for good, in every course linked to the same user. Returns the number of records erased."""
    sql.lock_if_sqlite()
    if is_user(student):
        return erasure.erase_user(student.pk)
    if course is None and not isinstance(student, Student):
        raise InvalidInput(_("A student's key needs its course."), "course")
    return erasure.erase_person(finding.follow(find_course(course or student.course), student, anywhere=True))
