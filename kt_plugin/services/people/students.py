"""Students: creating, linking, moving and merging them."""

import re
from collections.abc import Iterable
from itertools import count
from typing import Any

from django.db import IntegrityError
from django.db.models import Exists, OuterRef, QuerySet
from django.utils.translation import gettext as _

from kt_plugin import limits
from kt_plugin.errors import Conflict, InvalidInput
from kt_plugin.models import Attempt, Course, FormerKey, Student, Verdict, sql
from kt_plugin.models.changes import log_changed
from kt_plugin.models.lookups import student_with_key
from kt_plugin.services.content import Ensured, ensure
from kt_plugin.services.courses import carry_over
from kt_plugin.services.states import store
from kt_plugin.sources.files.history import pass_to_twins, regraded_twins


def ensure_students(course: Course, keys: Iterable[str]) -> Ensured:
    """Find or create students. The key of a merged duplicate finds the student who took its history."""
    keys = list(keys)
    merged = {
        key: student
        for batch in sql.batches(keys)
        for key, student in FormerKey.objects.filter(course=course, student__course=course, key__in=batch).values_list(
            "key", "student"
        )
    }
    found = ensure(Student, {"course_id": course.pk}, (key for key in keys if key not in merged))
    return found._replace(ids=found.ids | merged)


def user_key(user_pk: object) -> str:
    """The key of a student who is first met as a user."""
    return f"user:{user_pk}"


def display_name(user: Any) -> str:
    name = user.get_full_name() if hasattr(user, "get_full_name") else ""
    return str(name or user.get_username())[: limits.TITLE_LENGTH]


def ensure_linked_student(course: Course, user: Any) -> Student:
    """The student linked to the user. A new one never takes over a record that merely has a matching key."""
    students = Student.objects.using(sql.alias()).filter(course=course)
    if student := students.filter(user=user.pk).first():
        return student
    keys = (user_key(user.pk) + (f"-{number}" if number > 1 else "") for number in count(1))
    key = next(key for key in keys if not students.filter(key=key).exists())
    defaults = {"key": key, "name": display_name(user)}
    return students.get_or_create(course=course, user_id=user.pk, defaults=defaults)[0]


def link(student: Student, user: Any) -> None:
    """Let the user see this student's mastery. None removes the link."""
    try:
        with sql.atomic():
            Student.objects.filter(pk=student.pk).update(user=user and user.pk)
    except IntegrityError:
        raise Conflict(_("That user is linked to another student of this course. Merge the two."), "user") from None
    student.user_id = user and user.pk


def set_active(student: Student, active: bool) -> None:
    """An inactive student keeps their history, and leaves the class's rankings and rates."""
    student.active = active
    student.save(update_fields=["active"])


def move_student(student: Student, course: Course) -> Student:
    """Move the student with their history. If the course already has them, the two records are merged."""
    if student.course_id == course.pk:
        return student
    with sql.writing():
        store.lock([student.pk])
        if twin := _other_record(student, course):
            return _absorb(student, twin)
        _transfer_attempts(student, student, course)
        _remember_key(student, student)
        FormerKey.objects.filter(course=course, key=student.key).delete()
        student.course = course
        student.save(update_fields=["course"])
    return student


def _other_record(student: Student, course: Course) -> Student | None:
    """The course's own record of the student. A merge cannot be undone, and two classes may both have a "1"."""
    keyed = student_with_key(Student.objects.all(), course, student.key)
    linked = None if student.user_id is None else course.students.filter(user=student.user_id).first()
    if keyed and linked and keyed != linked:
        message = _('The course has "%(keyed)s" under their key and "%(linked)s" under their account. Merge the two.')
        raise Conflict(message % {"keyed": keyed, "linked": linked}, "course")
    if keyed and not linked and not _names_agree(student.name, keyed.name):
        message = _(
            'The course already has "%(name)s" under the key "%(key)s". '
            "If that is the same person, give both records one name and move them again."
        )
        raise Conflict(message % {"name": keyed.name, "key": student.key}, "course")
    return keyed or linked


def _names_agree(*names: str) -> bool:
    """Order and case aside, and allowing for a name that is shorter or missing."""
    one, other = (set(re.findall(r"\w+", name.casefold())) for name in names)
    return one <= other or other <= one


def merge_students(duplicate: Student, into: Student) -> Student:
    """Give a duplicate's history to the student whom it really is. The duplicate's key goes on finding them."""
    if duplicate.pk == into.pk or duplicate.course_id != into.course_id:
        raise InvalidInput(_("Choose two different students of one course."), "into")
    with sql.writing():
        return _absorb(duplicate, into)


def _absorb(duplicate: Student, into: Student) -> Student:
    if None not in (duplicate.user_id, into.user_id) and duplicate.user_id != into.user_id:
        raise Conflict(_("These students are linked to different accounts, so they cannot be merged."), "into")
    store.lock([duplicate.pk, into.pk])
    _drop_shared_answers(duplicate, into)
    _transfer_attempts(duplicate, into, into.course)
    duplicate.former_keys.update(student=into)
    _remember_key(duplicate, into)
    into.user_id, into.name = into.user_id or duplicate.user_id, into.name or duplicate.name
    into.active = into.active or duplicate.active
    duplicate.delete()
    into.save(update_fields=["user", "name", "active"])
    return into


def _remember_key(former: Student, student: Student) -> None:
    FormerKey.objects.update_or_create(course_id=former.course_id, key=former.key, defaults={"student": student})


def _drop_shared_answers(duplicate: Student, into: Student) -> None:
    """A later export under a changed email repeats the earlier answers. Each must count once."""
    columns = ("problem__key", "timestamp", "correct", "score", "attempt_number")
    regraded = regraded_twins(duplicate, into)
    kept: dict[tuple[Any, ...], list[int]] = {}
    for pk, *answer in (
        into.attempts.exclude(timestamp=None).exclude(pk__in=regraded.values()).values_list("pk", *columns)
    ):
        kept.setdefault(tuple(answer), []).append(pk)
    twins = regraded | {
        pk: kept[tuple(answer)].pop()
        for pk, *answer in duplicate.attempts.values_list("pk", *columns)
        if pk not in regraded and kept.get(tuple(answer))
    }
    pass_to_twins(twins)
    for batch in sql.batches(twins):
        for pk in Verdict.objects.filter(pk__in=batch).values_list("pk", flat=True):
            if not Verdict.objects.filter(pk=twins[pk]).exists():
                Verdict.objects.filter(pk=pk).update(attempt=twins[pk])
        dropped = list(Attempt.objects.filter(pk__in=batch))
        QuerySet.delete(Attempt.objects.filter(pk__in=batch))
        for attempt in dropped:
            _stand_in_for(attempt, twins[attempt.pk], into.course)


def _stand_in_for(dropped: Attempt, twin_id: int, course: Course) -> None:
    """The twin takes over what would keep the dropped answer from being stored again, or from being undone."""
    twin = Attempt.objects.filter(pk=twin_id)
    if dropped.origin:
        QuerySet.update(twin.filter(origin=None), origin=dropped.origin, origin_digest=dropped.origin_digest)
    if dropped.event_id and not course.attempts.filter(event_id=dropped.event_id).exists():
        QuerySet.update(twin.filter(event_id=None), event_id=dropped.event_id)
    if dropped.imported_by_id is None or dropped.course_id != course.pk:
        QuerySet.update(twin, imported_by=None)


def _transfer_attempts(source: Student, target: Student, course: Course) -> None:
    attempts = Attempt.objects.filter(student=source)
    moved: dict[str, Any] = {"student": target, "course": course}
    if source.course_id != course.pk:
        taken = Attempt.objects.filter(course=course, event_id=OuterRef("event_id"))
        if clash := attempts.filter(Exists(taken)).first():
            message = _('The course already has another answer with the event id "%s".')
            raise Conflict(message % clash.event_id, "course")
        carry_over(attempts, course.curriculum)
        # Undoing an import of the course that they left must not reach into the one that they joined.
        moved["imported_by"] = None
    QuerySet.update(attempts, **moved)
    log_changed.send(Attempt, students={target.pk})
