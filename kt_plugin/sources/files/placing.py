"""Finds a file's course and students among those that are stored, and enrols those who are new."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from kt_plugin.models import Course, Curriculum, FormerKey, Import, Skill
from kt_plugin.models.fields import clean_key
from kt_plugin.services import content, history
from kt_plugin.services.courses import ensure_course
from kt_plugin.services.history import Aspect
from kt_plugin.services.people import erased, finding


class People(NamedTuple):
    """What the course knows of some student keys."""

    ids: dict[str, int]
    moved: set[str]
    # With the name under which each was erased.
    erased: dict[str, str]


def find_people(course: Course, keys: list[str], emails: Mapping[str, str] | None = None) -> People:
    """A key that finds nobody is also that of an erased student in other capitals, or by its email address."""
    places = {str(key): at for (_course, key), at in finding.find((course.pk, key) for key in keys).items()}
    ids = {key: at.student for key, at in places.items() if at.course == course.pk}
    names = {key: [key] for key in keys} if erased.anyone() else {}
    for key in names.keys() - places.keys():
        for name in filter(None, (key, (emails or {}).get(key))):
            names[key] += [name, name.casefold(), erased.in_any_case(name)]
    times = erased.erased_at((course.lasting_key, name) for theirs in names.values() for name in theirs)
    gone = {
        key: name for key, theirs in names.items() for name in reversed(theirs) if (course.lasting_key, name) in times
    }
    return People(ids, places.keys() - ids.keys(), gone)


def enrol(record: Import, keys: Iterable[str], known: dict[str, int]) -> dict[str, int]:
    """The id for each key. Those that are not `known` are new students, and the import's to take back."""
    keys = list(keys)
    names: dict[finding.Person, str] = {(record.course_id, key): "" for key in keys if key not in known}
    new = {who: at.student for (_course, who), at in finding.enrol(names, from_host=not record.created_by_id).items()}
    ids = {key: known.get(key) or new[key] for key in keys}
    if record.course.key_chosen and not record.created_by_id:
        finding.mark_as_hosts(ids.values())
    history.note_existence(record, Aspect.STUDENT, ids.values(), new.values())
    return ids


def former_keys(course: Course) -> dict[int, list[str]]:
    """For each student of the course who has had other keys, the present one and then those."""
    keys: dict[int, list[str]] = {}
    rows = FormerKey.objects.filter(student__course=course.pk)
    for student, key, former in rows.values_list("student", "student__key", "key"):
        keys.setdefault(student, [key]).append(former)
    return keys


def find_skills(course: Course, keys: Iterable[str]) -> dict[str, int]:
    return content.find(Skill, {"curriculum_id": course.curriculum_id}, keys)


def course_to_preview(course: Any, curriculum: Any) -> Course:
    """The course that `ensure_course` would give. A new one is not saved, and has an id that matches nothing."""
    key = clean_key(course, "course")
    if Course.objects.filter(key=key).exists():
        return ensure_course(key, curriculum)
    shared = None if curriculum is None else Curriculum.objects.filter(key=clean_key(curriculum, "curriculum")).first()
    return Course(pk=0, key=key, curriculum_id=shared.pk if shared else 0)
