"""Finds records by key in many courses at once, since a host's rows come in no order of course."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet

from kt_plugin.models import Course, sql
from kt_plugin.services.courses import ensure_course


class CourseIds(NamedTuple):
    course: int
    curriculum: int


def ensure_courses(keys: Iterable[str]) -> dict[str, CourseIds]:
    keys = set(keys)
    courses = Course.objects.using(sql.alias()).values_list("key", "pk", "curriculum")
    found = {key: CourseIds(*ids) for batch in sql.batches(keys) for key, *ids in courses.filter(key__in=batch)}
    for key in sorted(keys - found.keys()):
        course = ensure_course(key)
        found[key] = CourseIds(course.pk, course.curriculum_id)
    return found


def rows_for_pairs(
    records: QuerySet[Any], scope: str, key: str, pairs: Iterable[tuple[int, Any]], *more: str
) -> Iterator[tuple[Any, ...]]:
    """The `scope`, `key` and `more` fields of the records whose first two are among the pairs."""
    for batch in sql.batches(sorted(set(pairs), key=lambda pair: pair[0])):
        keys = defaultdict(list)
        for owner, value in batch:
            keys[owner].append(value)
        wanted = Q(*(Q(**{scope: owner, f"{key}__in": values}) for owner, values in keys.items()), _connector=Q.OR)
        yield from records.using(sql.alias()).filter(wanted).values_list(scope, key, *more)
