"""Courses, their curricula and their instructors."""

from collections.abc import Callable, Iterable
from hashlib import sha256
from itertools import count
from typing import Any

from django.db import IntegrityError
from django.utils.crypto import get_random_string
from django.utils.translation import gettext as _

from kt_plugin import limits
from kt_plugin.errors import Conflict, InvalidInput
from kt_plugin.models import Attempt, Course, Curriculum, Listing, Student, Withdrawal, locks, sql
from kt_plugin.models.changes import log_changed
from kt_plugin.models.fields import clean_key, clean_number, clean_text
from kt_plugin.services.carrying import carry_map, carry_over
from kt_plugin.services.edits import edit
from kt_plugin.services.states import store

CLOSE_BELOW_MASTERED = 0.2


def unguessable(key: str) -> str:
    return f"{key[: limits.KEY_LENGTH - 10]}-{get_random_string(6).lower()}"


def next_hashed_key(lasting_key: str) -> str:
    """That of the next course to have the same key."""
    return sha256(lasting_key.encode()).hexdigest()


def ensure_curriculum(curriculum: Any) -> Curriculum:
    """The one that the host means by this key or record, which is never one whose key a teacher chose."""
    key = clean_key(curriculum, "curriculum")
    with sql.writing():
        if not isinstance(curriculum, Curriculum):
            Curriculum.objects.filter(key=key, key_chosen=True).update(key=unguessable(key), key_chosen=False)
        return _get_or_create(key)[0]


def _get_or_create(key: str, **defaults: Any) -> tuple[Curriculum, bool]:
    curriculum, created = Curriculum.objects.get_or_create(key=key, defaults=defaults)
    if created:
        # This stores their rows, which a host's transaction could not do without queueing.
        locks.lock_both([curriculum.pk])
    return curriculum, created


def new_curriculum(course_key: str, title: str = "", *, key_chosen: bool = False) -> Curriculum:
    """A curriculum for one course. It takes the course's key, with a number if other content already has that."""
    for number in count(1):
        key = course_key if number == 1 else f"{course_key[: limits.KEY_LENGTH - 10]}-{number}"
        curriculum, created = _get_or_create(key, title=title, key_chosen=key_chosen)
        if created:
            break
    return curriculum


def create_course(
    key: Any, *, title: str = "", curriculum: Curriculum | None = None, instructor: Any = None, key_chosen: bool = False
) -> Course:
    key, title = clean_key(key, "course"), clean_text(title, "title")
    try:
        with sql.writing():
            locks.lock_new_courses()
            # What was erased from an earlier course of this key says nothing of this one's students.
            hashed_key = key
            while Course.objects.filter(hashed_key=hashed_key).exists():
                hashed_key = next_hashed_key(hashed_key)
            curriculum = curriculum or new_curriculum(key, title, key_chosen=key_chosen)
            facts = {"title": title, "key_chosen": key_chosen, "hashed_key": "" if hashed_key == key else hashed_key}
            facts["chosen_by"] = instructor if key_chosen else None
            course = Course.objects.create(key=key, curriculum=curriculum, **facts)
            if instructor is not None:
                course.instructors.add(instructor)
    except IntegrityError:
        raise Conflict(_('There is already a course "%s".') % key, "key") from None
    return course


def find_courses(keys: Iterable[str]) -> dict[str, Course]:
    return {course.key: course for batch in sql.batches(set(keys)) for course in Course.objects.filter(key__in=batch)}


def ensure_courses(keys: Iterable[str]) -> dict[str, Course]:
    keys = set(keys)
    found = find_courses(keys)
    return found | {key: ensure_course(key) for key in sorted(keys - found.keys())}


def ensure_course(key: Any, curriculum: Any = None) -> Course:
    """Find or create the course. `curriculum`, a key, places a new course and must be that of an existing one."""
    key = clean_key(key, "course")
    courses = Course.objects.select_related("curriculum").filter(key=key)
    if not (course := courses.first()):
        try:
            return create_course(key, curriculum=None if curriculum is None else ensure_curriculum(curriculum))
        except Conflict:
            course = courses.get()
    if curriculum is not None and course.curriculum.key != clean_key(curriculum, "curriculum"):
        message = _('Course "%(course)s" uses the curriculum "%(actual)s", not "%(given)s". Move the course first.')
        raise Conflict(message % {"course": key, "actual": course.curriculum.key, "given": curriculum}, "curriculum")
    return course


def lock_courses(courses: Iterable[int], *more: int, lock: Callable[[set[int]], None] = locks.lock_curricula) -> None:
    """Lock the courses' curricula, which cannot then change, and `more` curricula."""
    current, held = Course.objects.filter(pk__in=set(courses)).values_list("curriculum", flat=True), set[int]()
    while wanted := {*current.all(), *more} - held:
        lock(wanted)
        held |= wanted


def set_key(course: Course, key: str) -> None:
    course.hashed_key, course.key, course.key_chosen = course.lasting_key, key, False
    course.save(update_fields=["key", "hashed_key", "key_chosen"])


def set_criterion(course: Course, mastered_from: Any, close_from: Any = None) -> None:
    """Close starts 0.20 below Mastered unless it is given. With neither, the site's criterion holds again."""
    if mastered_from is not None:
        mastered_from = _clean_threshold(mastered_from, "mastered_from", limits.MASTERED_PERCENTS)
        close_from = mastered_from - CLOSE_BELOW_MASTERED if close_from is None else close_from
        close_from = _clean_threshold(close_from, "close_from", limits.CLOSE_PERCENTS)
        if close_from >= mastered_from:
            raise InvalidInput(_("Close must start below Mastered."), "close_from")
    elif close_from is not None:
        raise InvalidInput(_("Give mastered_from too."), "mastered_from")
    edit(course, {"mastered_from": mastered_from, "close_from": close_from})


def _clean_threshold(value: Any, field: str, percents: range) -> float:
    share = clean_number(value, field, 0, 1)
    if not limits.is_among(share, percents):
        message = _("%(field)s must be from %(low).2f to %(high).2f, in steps of 0.05.")
        raise InvalidInput(message % {"field": field, "low": percents[0] / 100, "high": percents[-1] / 100}, field)
    return round(share, 2)


def is_deletable(course: Course) -> bool:
    """Whether it has no answers, even withdrawn ones, and the host would not only make it again."""
    kept = (course.attempts, Withdrawal.objects.filter(student__course=course), Listing.objects.filter(course=course))
    return not (course.origin or any(each.exists() for each in kept))


@locks.giving_way
def delete_course(course: Course) -> None:
    """With its roster, and with its content if that has no problems and no other course."""
    with sql.writing():
        lock_courses([course.pk], lock=locks.lock_both)
        students = list(course.students.values_list("pk", flat=True))
        store.lock(students)
        locks.lock_rows(Student, students)
        if not is_deletable(course):
            raise Conflict(_("Only a course with no answers can be deleted. Archive this one instead."))
        Course.objects.filter(pk=course.pk).delete()
        Curriculum.objects.filter(pk=course.curriculum_id, courses=None, problems=None).delete()


def move_course(course: Course, curriculum: Curriculum, *, copy_all: bool = False) -> None:
    """Put the course on another curriculum. Problems and skills with the same key become one, under its tags.

    From shared content, only the problems that it has answered come along, unless it is to `copy_all`.
    """
    with sql.writing():
        lock_courses([course.pk], curriculum.pk, lock=locks.lock_both)
        course.refresh_from_db()
        if course.curriculum_id == curriculum.pk:
            return
        students = set(course.students.values_list("pk", flat=True))
        store.lock(students)
        # Content that was the course's alone comes along whole, with problems that nobody has answered yet.
        shared = Course.objects.filter(curriculum=course.curriculum_id).exclude(pk=course.pk).exists()
        whole = copy_all or not shared
        carry_over(course.attempts.all(), curriculum.pk, course.curriculum_id if whole else None)
        carry_map(course.curriculum_id, curriculum.pk, whole=whole)
        course.curriculum = curriculum
        course.save(update_fields=["curriculum"])
        log_changed.send(Attempt, students=students)
