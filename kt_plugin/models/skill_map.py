"""Reads a curriculum's skill map."""

from collections import defaultdict
from typing import Any, NamedTuple

from django.db.models import F

from kt_plugin.models import Skill

PREREQUISITES: Any = Skill.prerequisites.through.objects


class SkillMap(NamedTuple):
    """Everything is by id. `order` has the skills that were given a place, in the order of teaching."""

    order: list[int]
    units: dict[int, int]
    prerequisites: dict[int, list[int]]


def read_skill_map(curriculum: int) -> SkillMap:
    placed = Skill.objects.filter(curriculum=curriculum).exclude(unit=None, position=None)
    order = (F(name).asc(nulls_last=True) for name in ("unit__position", "unit", "position", "pk"))
    units = dict(placed.order_by(*order).values_list("pk", "unit"))
    prerequisites = defaultdict(list)
    links = PREREQUISITES.filter(from_skill__curriculum=curriculum).order_by("pk")
    for skill, needed in links.values_list("from_skill", "to_skill"):
        prerequisites[skill].append(needed)
    return SkillMap(list(units), {skill: unit for skill, unit in units.items() if unit}, dict(prerequisites))
