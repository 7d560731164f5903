"""Enrolling one student, linking them to an account, and locking their records for a change."""

from collections.abc import Iterable
from typing import Any

from django.db import IntegrityError
from django.utils.translation import gettext as _

from kt_plugin.errors import Conflict
from kt_plugin.models import Course, FormerKey, Student, locks, sql
from kt_plugin.services.courses import lock_courses
from kt_plugin.services.people import finding
from kt_plugin.services.states import store


def enrol_one(course: Course, key: str, *, from_host: bool) -> Student:
    """Call it inside a transaction."""
    lock_courses([course.pk])
    person = course.pk, key
    if place := finding.find([person]).get(person):
        moved = place.course != course.pk
        message = (
            _('The student "%s" has moved to another course.') if moved else _('The course already has a student "%s".')
        )
        raise Conflict(message % key, "key")
    return Student.objects.get(pk=finding.enrol({person: ""}, from_host=from_host)[person].student)


def link(student: Student, user: Any) -> None:
    """Let the user see this student's mastery. None removes the link."""
    try:
        with sql.atomic():
            Student.objects.filter(pk=student.pk).update(user=user and user.pk)
    except IntegrityError:
        raise Conflict(_("That user is linked to another student of this course. Merge the two."), "user") from None
    student.user_id = user and user.pk


def lock_students(ids: Iterable[int], *courses: int) -> dict[int, Student]:
    """Those who still exist, as they now stand, once no answer of theirs is under way. Also locks the `courses`."""
    ids, held = list(ids), set[int]()
    students = Student.objects.filter(pk__in=ids)
    while wanted := {*students.values_list("course", flat=True), *courses} - held:
        lock_courses(wanted, lock=locks.lock_both)
        held |= wanted
    store.lock(ids)
    locks.lock_rows(Student, ids)
    return students.select_related("course").in_bulk()


def stop_forwarding(courses: Iterable[int], users: Iterable[Any]) -> None:
    """These users no longer teach these courses, whose new answers must not follow a moved student to them."""
    left = FormerKey.objects.filter(course__in=courses, student__course__instructors__in=users)
    for student, course in set(left.values_list("student", "student__course")):
        FormerKey.objects.filter(student=student).exclude(course=course).update(forwards=False)
