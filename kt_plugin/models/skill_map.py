"""Reads a curriculum's skill map."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, NamedTuple, Self

from django.db.models import Exists, F, OuterRef, Q

from kt_plugin.models import Skill, Unit
from kt_plugin.models.labels import told_apart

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


def is_mapped() -> Q:
    """For skills that someone has given a place or a link."""
    links = PREREQUISITES.filter(Q(from_skill=OuterRef("pk")) | Q(to_skill=OuterRef("pk")))
    return Q(unit__isnull=False) | Q(position__isnull=False) | Q(Exists(links))


class Name(NamedTuple):
    key: str
    title: str

    def __str__(self) -> str:
        return self.title or self.key


def labels(names: Mapping[int, Name]) -> dict[int, str]:
    return dict(zip(names, told_apart([(str(each), each.key) for each in names.values()]), strict=True))


@dataclass
class Outline:
    """The whole map, with its names. Everything is by id, and `units` are in order."""

    skills: dict[int, Name]
    units: dict[int, Name]
    # Each unit's skills in order. Under None are those that have a place but no unit.
    members: dict[int | None, list[int]]
    prerequisites: dict[int, set[int]]

    @classmethod
    def read(cls, curriculum: int, *, links: bool = True) -> Self:
        units = Unit.objects.filter(curriculum=curriculum).order_by("position", "pk").values_list("pk", "key", "title")
        outline = cls({}, {pk: Name(key, title) for pk, key, title in units}, {}, {})
        outline.members = {unit: [] for unit in (*outline.units, None)}
        skills = Skill.objects.filter(curriculum=curriculum).order_by(F("position").asc(nulls_last=True), "pk")
        for pk, key, title, unit, position in skills.values_list("pk", "key", "title", "unit", "position"):
            outline.skills[pk] = Name(key, title)
            # A reader holds no lock, so a unit or a skill may be newer than the query before.
            if unit or position is not None:
                outline.members[unit if unit in outline.units else None].append(pk)
        stored = PREREQUISITES.filter(from_skill__curriculum=curriculum).values_list("from_skill", "to_skill")
        for skill, needed in stored if links else ():
            if skill in outline.skills and needed in outline.skills:
                outline.prerequisites.setdefault(skill, set()).add(needed)
        return outline

    def places(self) -> dict[int, tuple[int | None, int]]:
        """The unit of each skill that has a place, and its position there, from 1."""
        return {skill: (unit, at) for unit, skills in self.members.items() for at, skill in enumerate(skills, 1)}

    def groups(self) -> dict[int | None, list[int]]:
        """Every skill, by unit and in order. Those with no unit come last, ending with those that have no place."""
        loose = sorted(self.skills.keys() - self.places().keys())
        return {unit: self.members[unit] for unit in self.units} | {None: self.members[None] + loose}

    def order(self) -> list[int]:
        return [skill for skills in self.groups().values() for skill in skills]

    def links(self) -> set[tuple[int, int]]:
        """Each skill with each of its prerequisites."""
        return {(skill, needed) for skill, needs in self.prerequisites.items() for needed in needs}

    def resting_on(self, skill: int) -> set[int]:
        """The skill, and all that need it, directly or through others."""
        leads_to = defaultdict(list)
        for later, needs in self.prerequisites.items():
            for needed in needs:
                leads_to[needed].append(later)
        found, waiting = {skill}, [skill]
        while waiting:
            new = set(leads_to[waiting.pop()]) - found
            found |= new
            waiting += new
        return found

    def stamp(self) -> str:
        """Changes when the map does, though not when an answer brings a new skill."""
        facts = (self.units, [self.members[unit] for unit in (*self.units, None)], sorted(self.links()))
        return sha256(repr(facts).encode()).hexdigest()[:20]
