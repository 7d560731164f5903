"""Finds a file's students, problems and skills among those that are stored. It writes nothing."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, NamedTuple

from kt_plugin.models import Course, Curriculum, FormerKey, Problem, Skill, Student, sql
from kt_plugin.models.fields import clean_key
from kt_plugin.services.content import ProblemKey, find
from kt_plugin.services.courses import ensure_course
from kt_plugin.services.people import erasure


class People(NamedTuple):
    """What the course knows of some student keys."""

    ids: dict[str, int]
    moved: set[str]
    erased: dict[str, datetime]


def find_people(course: Course, keys: list[str]) -> People:
    ids, moved = find(Student, {"course_id": course.pk}, keys), set()
    former = FormerKey.objects.using(sql.alias()).filter(course=course.pk)
    for batch in sql.batches(keys):
        for key, student, now_in in former.filter(key__in=batch).values_list("key", "student", "student__course"):
            if now_in == course.pk:
                ids[key] = student
            elif key not in ids:
                moved.add(key)
    return People(ids, moved, erasure.erased_at(course.key, keys))


def former_keys(course: Course) -> dict[int, list[str]]:
    """For each student of the course who has had other keys, the present one and then those."""
    keys: dict[int, list[str]] = {}
    rows = FormerKey.objects.using(sql.alias()).filter(student__course=course.pk)
    for student, key, former in rows.values_list("student", "student__key", "key"):
        keys.setdefault(student, [key]).append(former)
    return keys


def find_problems(course: Course, problems: Iterable[ProblemKey]) -> dict[ProblemKey, int]:
    problems = list(problems)
    ids: dict[ProblemKey, int] = {}
    for hidden in (False, True):
        scope = {"curriculum_id": course.curriculum_id, "hidden": hidden}
        found = find(Problem, scope, (problem.key for problem in problems if problem.hidden == hidden))
        ids |= {ProblemKey(key, hidden): pk for key, pk in found.items()}
    return ids


def find_skills(course: Course, keys: Iterable[str]) -> dict[str, int]:
    return find(Skill, {"curriculum_id": course.curriculum_id}, keys)


def course_to_preview(course: Any, curriculum: Any) -> Course:
    """The course that `ensure_course` would give. A new one is not saved, and has an id that matches nothing."""
    key = clean_key(course, "course")
    if Course.objects.using(sql.alias()).filter(key=key).exists():
        return ensure_course(key, curriculum)
    shared = None if curriculum is None else Curriculum.objects.filter(key=clean_key(curriculum, "curriculum")).first()
    return Course(pk=0, key=key, curriculum_id=shared.pk if shared else 0)
