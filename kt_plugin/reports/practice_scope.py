"""The part of a curriculum that a caller wants problems from."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import islice
from typing import Any, NamedTuple, Self

from django.db.models import Model, QuerySet
from django.utils.translation import gettext as _

from kt_plugin.errors import InvalidInput, NotFound
from kt_plugin.models import Course, Problem, Skill, Unit, sql
from kt_plugin.models.fields import clean_key
from kt_plugin.reports.problems import TAGS

MOST_KEYS = 10_000


class Scope(NamedTuple):
    """Everything is by id, and None is no limit. `problems` has those that may be offered, by their skill."""

    skills: set[int] | None = None
    problems: dict[int, list[int]] | None = None
    excluded: frozenset[int] = frozenset()

    @classmethod
    def of(cls, course: Course, skills: Any = None, problems: Any = None, exclude: Any = None) -> Self:
        """From keys or records. An unknown skill or problem is refused, but there is no harm in excluding one."""
        if skills is problems is exclude is None:
            return cls()
        stored = Problem.objects.filter(curriculum=course.curriculum_id, hidden=False)
        excluded = frozenset(_ids(stored, _keys(_listed(exclude, "exclude"), "exclude")).values())
        return cls(
            None if skills is None else _skills(course, _listed(skills, "skills")),
            None if problems is None else _by_skill(stored, _keys(_listed(problems, "problems"), "problems"), excluded),
            excluded,
        )


def _listed(given: Any, field: str) -> list[Any]:
    if isinstance(given, str | Model):
        return [given]
    if isinstance(given, bytes) or not (given is None or isinstance(given, Iterable)):
        raise InvalidInput(_("%s must be a list.") % field, field)
    listed = [] if given is None else list(islice(given, MOST_KEYS + 1))
    if len(listed) > MOST_KEYS:
        raise InvalidInput(_("%(field)s can hold at most %(most)d keys.") % {"field": field, "most": MOST_KEYS}, field)
    return listed


def _keys(given: Iterable[Any], field: str) -> set[str]:
    return {clean_key(each, field) for each in given}


def _ids(records: QuerySet[Any], keys: set[str]) -> dict[str, int]:
    return dict(row for batch in sql.batches(keys) for row in records.filter(key__in=batch).values_list("key", "pk"))


def _skills(course: Course, given: list[Any]) -> set[int]:
    """A key that both a skill and a unit have means the skill."""
    skills = Skill.objects.filter(curriculum=course.curriculum_id)
    found = _ids(skills, _keys((each for each in given if not isinstance(each, Unit)), "skills"))
    others = _keys(
        (each for each in given if isinstance(each, Unit) or clean_key(each, "skills") not in found), "skills"
    )
    units = _ids(Unit.objects.filter(curriculum=course.curriculum_id), others)
    if unknown := others - units.keys():
        raise NotFound(_('There is no skill or unit "%s".') % min(unknown))
    within = (skills.filter(unit__in=batch).values_list("pk", flat=True) for batch in sql.batches(units.values()))
    return set(found.values()).union(*within)


def _by_skill(stored: QuerySet[Problem], keys: set[str], excluded: frozenset[int]) -> dict[int, list[int]]:
    found, by_skill = _ids(stored, keys), defaultdict(list)
    if unknown := keys - found.keys():
        raise NotFound(_('There is no problem "%s".') % min(unknown))
    for batch in sql.batches(set(found.values()) - excluded):
        for skill, problem in TAGS.filter(problem__in=batch, problem__set_aside=False).values_list("skill", "problem"):
            by_skill[skill].append(problem)
    return {skill: sorted(problems) for skill, problems in by_skill.items()}
