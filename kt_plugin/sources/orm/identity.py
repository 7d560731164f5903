"""Ties each course to the host's row, so that it follows a new key, and stays behind when its key is reused."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Q

from kt_plugin.models import Course, sql
from kt_plugin.services import claims, courses
from kt_plugin.sources.orm import rows as host
from kt_plugin.sources.orm.mappings import HostMapping, configuration

# The origin of a course whose key several rows give, so that none of them is the course.
SHARED = "shared"


def _owners(keys: Collection[str]) -> dict[str, str]:
    """For each key that a unique column of the host's holds, the origin of that row."""
    found: dict[str, str] = {}
    for field in configuration().key_columns:
        rows = field.model._base_manager.values_list(field.name, "pk")
        for batch in sql.batches(_fitting(field, keys)):
            for key, pk in rows.filter(**{f"{field.name}__in": batch}):
                found.setdefault(str(key), f"{field.model._meta.label_lower}.{field.name}:{pk}")
    return found


def _fitting(field: Any, keys: Iterable[str]) -> Iterator[Any]:
    for key in keys:
        with suppress(ValidationError):
            yield field.to_python(key)


def doubt_older_course(key: str) -> None:
    """The host has only now made a row with this key, so a course that teachers had under it before is theirs."""
    older = Course.objects.filter(key=key, key_chosen=None, origin="")
    if older.exclude(instructors=None).exists():
        older.update(key_chosen=True)


def row_owners(mapping: HostMapping, rows: Iterable[tuple[str, str]]) -> dict[str, str]:
    """From the rows of a COURSES mapping, and their keys. It serves where the key is no unique column."""
    owners: dict[str, str] = {}
    for row, key in rows:
        origin = f"{mapping.name}:{row}"
        owners[key] = origin if owners.get(key, origin) == origin else SHARED
    for key, course in courses.find_courses(owners).items():
        name, _colon, row = course.origin.partition(":")
        if name == mapping.name and course.origin != owners[key]:
            still = host.read(mapping, mapping.rows().filter(pk=row)).get(row, [])
            if isinstance(still, Exception) or any(str(entry["course"]) == key for entry in still):
                owners[key] = SHARED
    return owners


@contextmanager
def claiming(keys: Iterable[str], owners: Mapping[str, str] | None = None) -> Iterator[None]:
    """For a write to the host's courses with these keys, which may create some."""
    unknown = settle(set(keys), owners)
    yield
    settle(unknown, owners)


def settle(keys: Collection[str], row_owners: Mapping[str, str] | None = None) -> set[str]:
    """Make each key stand for the host's course and no other. Returns those that stand for none yet."""
    if not keys:
        return set()
    owners, unknown = {**(row_owners or {}), **_owners(keys)}, set()
    found = courses.find_courses(keys)
    for key in sorted(keys):
        course, origin = found.get(key), owners.get(key, "")
        if course and not course.key_chosen and (not origin or course.origin in (origin, SHARED)):
            continue
        with sql.writing():
            if not _give_key(key, origin):
                unknown.add(key)
    return unknown


def _give_key(key: str, origin: str) -> Course | None:
    candidates = Course.objects.filter(Q(key=key) | Q(origin=origin) if origin not in ("", SHARED) else Q(key=key))
    holder, heir = (next((each for each in candidates if (each.key == key) == holds), None) for holds in (True, False))
    if holder and holder.origin == SHARED:
        return holder
    # An origin of another form only means that the mapping has been rewritten.
    was_anothers = holder and holder.origin != origin and holder.origin.partition(":")[0] == origin.partition(":")[0]
    if holder and (holder.key_chosen or heir or (origin and was_anothers)):
        holder = claims.take_key(holder, heir)
    elif heir:
        courses.set_key(holder := heir, key)
    if holder and origin:
        Course.objects.filter(pk=holder.pk).update(origin=origin)
    return holder
