"""Erases students, and recognises them again without keeping who they were."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.crypto import salted_hmac

from kt_plugin.models import Attempt, Erasure, FormerKey, StagedUpload, Student, sql
from kt_plugin.services.people.students import user_key
from kt_plugin.services.states import store
from kt_plugin.sources.files.history import forget_names, wait_for_imports

# Stands for the course in the digest of a user, who is erased from all of them. No real key is empty.
EVERY_COURSE = ""


def _digest(course: str, student: str, secret: Any) -> str:
    return salted_hmac("kt_plugin.erasure", f"{course}\0{student}", secret, algorithm="sha256").hexdigest()


def _secret_check(secret: Any) -> str:
    return _digest(EVERY_COURSE, "", secret)[:16]


def _secrets() -> list[Any]:
    return [settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS]


def erasures_under_lost_secrets() -> QuerySet[Erasure]:
    return Erasure.objects.exclude(secret_check__in=map(_secret_check, _secrets()))


def erased_at(course_key: str, student_keys: Iterable[str]) -> dict[str, datetime]:
    """When each erased student among these was erased. Their earlier and undated answers must not be stored again."""
    if not Erasure.objects.exists():
        return {}
    digests = {
        _digest(course, student, secret): student
        for student in student_keys
        for course in (course_key, EVERY_COURSE)
        for secret in _secrets()
    }
    found = [row for batch in sql.batches(digests) for row in Erasure.objects.filter(pk__in=batch)]
    return {digests[row.digest]: row.erased_at for row in sorted(found, key=lambda row: row.erased_at)}


def erase_person(student: Student) -> int:
    """Erase the student and, if they are linked to a user, that user's records in every other course."""
    return erase_user(student.user_id) if student.user_id is not None else erase([student])


def erase_user(user_pk: Any) -> int:
    with sql.writing():
        count = erase(Student.objects.filter(user=user_pk))
        # Also with no records: the host may have answers of theirs that a backfill has yet to load.
        _remember([(EVERY_COURSE, user_key(user_pk))])
    return count


def erase(students: Iterable[Student]) -> int:
    """Delete the students' attempts, all that was derived from them, and files staged for their courses."""
    with sql.writing():
        students = list(students)
        wait_for_imports(student.course_id for student in students)
        ids = list(store.lock([student.pk for student in students]))
        records = Student.objects.filter(pk__in=ids)
        # The host may still list them, by key or by account, in a course from which they were moved.
        places = [
            *records.values_list("course", "course__key", "key", "user"),
            *FormerKey.objects.filter(student__in=ids).values_list("course", "course__key", "key", "student__user"),
        ]
        known_as = {(course, course_key, key) for course, course_key, key, _user in places}
        known_as |= {(pk, course_key, user_key(user)) for pk, course_key, _key, user in places if user is not None}
        _remember((course_key, key) for _course, course_key, key in known_as)
        courses = {course for course, *_keys in known_as}
        StagedUpload.objects.filter(course__in=courses).delete()
        forget_names(courses, [*(key for *_course, key in known_as), *records.values_list("name", flat=True)])
        # The plain delete: there will be no student to replay.
        QuerySet.delete(Attempt.objects.filter(student__in=ids))
        records.delete()
    return len(ids)


def _remember(keys: Iterable[tuple[str, str]]) -> None:
    facts = {"erased_at": timezone.now(), "secret_check": _secret_check(settings.SECRET_KEY)}
    for course, student in keys:
        Erasure.objects.update_or_create(digest=_digest(course, student, settings.SECRET_KEY), defaults=facts)
