"""Changes a curriculum's skill map. Every door edits a `Draft`, which is stored only if it keeps all the rules."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from graphlib import CycleError, TopologicalSorter
from itertools import count

from django.utils.translation import gettext as _

from kt_plugin import limits
from kt_plugin.errors import Conflict, InvalidInput, NotFound
from kt_plugin.formats.headers import quoted
from kt_plugin.models import Skill, Unit, locks, sql
from kt_plugin.models.fields import clean_key, clean_skill_keys, clean_text
from kt_plugin.models.skill_map import PREREQUISITES, Name, Outline, labels
from kt_plugin.services import content
from kt_plugin.services.edits import write_columns, write_texts

CIRCLE_NAMED = 12


@contextmanager
def editing(curriculum: int, seen: str | None = None) -> Iterator["Draft"]:
    """All of the block's changes, or none. `seen` is the stamp of the map on which the user decided them."""
    with sql.writing():
        locks.lock_curricula([curriculum])
        draft = Draft.read(curriculum)
        if seen is not None and seen != draft.stamp():
            raise Conflict(_("The map had changed since that page was loaded, so nothing was saved. Here it is now."))
        draft.curriculum, links = curriculum, draft.links()
        yield draft
        draft.check()
        _store_order(draft)
        _store_links(curriculum, links, draft.links())


def circle_in(prerequisites: Mapping[int, Collection[int]]) -> list[int]:
    """Skills of which each needs the next, and the last is the first again. Empty if there are none."""
    try:
        TopologicalSorter(prerequisites).prepare()
    except CycleError as error:
        circle = error.args[1][:0:-1]
        start = circle.index(min(circle))
        return [*circle[start:], *circle[: start + 1]]
    return []


class Draft(Outline):
    """It knows only its curriculum's ids, so nothing can be linked across curricula."""

    curriculum: int

    def require_skills(self, skills: Iterable[int]) -> None:
        if not self.skills.keys() >= set(skills):
            raise NotFound(_("A skill is not in this curriculum. It may have just been merged or deleted."))

    def require_unit(self, unit: int | None) -> None:
        if unit not in self.members:
            raise NotFound(_("That unit is not in this curriculum. It may have just been deleted."))

    def skills_with_keys(self, keys: Collection[str]) -> list[int]:
        ids = {name.key: pk for pk, name in self.skills.items()}
        if unknown := [key for key in keys if key not in ids]:
            raise InvalidInput(_("The curriculum has no skill %s.") % quoted(unknown[0]), "prerequisites")
        return [ids[key] for key in keys]

    def unit_with_key(self, key: str) -> int:
        for pk, name in self.units.items():
            if name.key == key:
                return pk
        raise InvalidInput(_("The curriculum has no unit %s. Add it first.") % quoted(key), "unit")

    def add_skills(self, names: Sequence[Name]) -> dict[str, int]:
        """Those that are new. Returns the ids of all, by key."""
        ensured = content.ensure_skills(self.curriculum, (clean_skill_keys([name.key])[0] for name in names))
        new = {pk: name for name in names if (pk := ensured.ids[name.key]) not in self.skills}
        write_texts(Skill, "title", {pk: name.title for pk, name in new.items() if name.title})
        self.skills |= new
        return ensured.ids

    def add_unit(self, key: str, title: str = "") -> int:
        """At the end."""
        name = Name(clean_key(key, "key"), clean_text(title, "title").strip())
        if any(each.key == name.key for each in self.units.values()):
            raise Conflict(_("There is already a unit %s.") % quoted(name.key), "key")
        if len(self.units) >= limits.UNITS:
            raise InvalidInput(_("A curriculum can have at most %d units.") % limits.UNITS, "unit")
        pk = Unit.objects.create(curriculum_id=self.curriculum, key=name.key, title=name.title).pk
        self.units[pk], self.members[pk] = name, []
        return pk

    def add_unit_called(self, title: str) -> int:
        """Its key is the title, with a number if a unit that was since renamed has that."""
        self.require_free_title(title)
        taken = {name.key for name in self.units.values()}
        keys = (title if number == 1 else f"{title[: limits.KEY_LENGTH - 10]}-{number}" for number in count(1))
        return self.add_unit(next(key for key in keys if key not in taken), title)

    def require_free_title(self, title: str, unit: int | None = None) -> None:
        clean_text(title, "title")
        if any(str(name).casefold() == title.casefold() for pk, name in self.units.items() if pk != unit):
            raise Conflict(_("There is already a unit %s.") % quoted(title), "title")

    def retitle_unit(self, unit: int, title: str) -> None:
        self.require_unit(unit)
        self.units[unit] = self.units[unit]._replace(title=clean_text(title, "title").strip())

    def move_unit(self, unit: int, position: int) -> None:
        self.require_unit(unit)
        self.units = {pk: self.units[pk] for pk in _moved(self.units, unit, position)}

    def delete_unit(self, unit: int) -> None:
        """Its skills stay, in their order and with their prerequisites."""
        self.require_unit(unit)
        self.members[None] += self.members.pop(unit)
        del self.units[unit]
        Unit.objects.filter(pk=unit).delete()

    def unplace(self, skills: Iterable[int]) -> None:
        leaving = set(skills)
        for members in self.members.values() if leaving else ():
            members[:] = [skill for skill in members if skill not in leaving]

    def put(self, skills: Sequence[int], unit: int | None) -> None:
        """At the end of the unit, in this order."""
        self.require_skills(skills)
        self.require_unit(unit)
        self.unplace(skills)
        self.members[unit] += dict.fromkeys(skills)

    def set_unit(self, skills: Sequence[int], unit: int | None) -> None:
        """Those that are in it already stay where they are."""
        self.require_unit(unit)
        there = set(self.groups()[unit])
        self.put([skill for skill in skills if skill not in there], unit)

    def move_skill(self, skill: int, position: int) -> None:
        """Within its unit. Among the skills with no unit, those that it is put after get a place too."""
        self.require_skills([skill])
        placed = self.places()
        unit, _position = placed.get(skill, (None, 0))
        order = _moved(self.groups()[unit], skill, position)
        last = max(at for at, each in enumerate(order) if each == skill or each in placed)
        self.members[unit] = order[: last + 1]

    def set_prerequisites(self, skill: int, needed: Collection[int]) -> None:
        self.require_skills([skill, *needed])
        self.prerequisites[skill] = set(needed)

    def link_where_possible(self, links: Iterable[tuple[int, int]]) -> None:
        """Add each prerequisite, in turn, unless it would close a circle or pass a limit."""
        links = [(skill, needed) for skill, needed in links if skill != needed]
        together = {skill: set(needs) for skill, needs in self.prerequisites.items()}
        for skill, needed in links:
            together.setdefault(skill, set()).add(needed)
        is_risky, total = bool(circle_in(together)), len(self.links())
        for skill, needed in links:
            needs = self.prerequisites.setdefault(skill, set())
            has_room = len(needs) < limits.PREREQUISITES_PER_SKILL and total < limits.PREREQUISITES
            if has_room and needed not in needs and not (is_risky and needed in self.resting_on(skill)):
                needs.add(needed)
                total += 1

    def remove_skill(self, skill: int) -> None:
        """Before it is deleted. Those that needed it need what it needed."""
        needs, needed_by = self._detach(skill)
        self.link_where_possible((later, earlier) for later in needed_by for earlier in needs)

    def merge_skill(self, duplicate: int, into: int) -> None:
        """Before the duplicate is deleted. The other gains its links, and its place if it has no unit of its own."""
        places = self.places()
        if duplicate in places and (into not in places or (places[duplicate][0] and not places[into][0])):
            self.unplace([into])
            members = self.members[places[duplicate][0]]
            members.insert(members.index(duplicate), into)
        needs, needed_by = self._detach(duplicate)
        self.link_where_possible([*((into, earlier) for earlier in needs), *((later, into) for later in needed_by)])

    def _detach(self, skill: int) -> tuple[list[int], list[int]]:
        self.unplace([skill])
        needed_by = sorted(later for later, needs in self.prerequisites.items() if skill in needs)
        for later in needed_by:
            self.prerequisites[later].remove(skill)
        return sorted(self.prerequisites.pop(skill, ())), needed_by

    def check(self) -> None:
        counts = Counter({skill: len(needs) for skill, needs in self.prerequisites.items()})
        for skill, most in counts.most_common(1):
            if most > limits.PREREQUISITES_PER_SKILL:
                facts = {"skill": quoted(str(self.skills[skill])), "most": limits.PREREQUISITES_PER_SKILL}
                raise InvalidInput(_("%(skill)s can have at most %(most)d prerequisites.") % facts, "prerequisites")
        if counts.total() > limits.PREREQUISITES:
            message = _("A curriculum can have at most %d prerequisites in all.")
            raise InvalidInput(message % limits.PREREQUISITES, "prerequisites")
        if circle := circle_in(self.prerequisites):
            named = labels(self.skills)
            steps = [quoted(named[skill]) for skill in circle]
            if len(steps) > CIRCLE_NAMED:
                steps[CIRCLE_NAMED - 2 : -2] = ["…"]
            facts = {"skill": steps[0], "others": _(", which needs ").join(steps[1:])}
            raise InvalidInput(_("That would make a circle: %(skill)s needs %(others)s.") % facts, "prerequisites")


def _moved(order: Iterable[int], moving: int, position: int) -> list[int]:
    others = [each for each in order if each != moving]
    others.insert(max(position, 1) - 1, moving)
    return others


def _store_order(draft: Draft) -> None:
    units = {pk: (name.title, at) for at, (pk, name) in enumerate(draft.units.items(), 1)}
    places = dict.fromkeys(draft.skills, (None, None)) | draft.places()
    for model, columns, wanted in ((Unit, ("title", "position"), units), (Skill, ("unit_id", "position"), places)):
        stored = model.objects.filter(curriculum=draft.curriculum).values_list("pk", *columns)
        changed = {pk: wanted[pk] for pk, *row in stored if pk in wanted and wanted[pk] != tuple(row)}
        write_columns(model, columns, changed)


def _store_links(curriculum: int, before: set[tuple[int, int]], after: set[tuple[int, int]]) -> None:
    if dropped := before - after:
        stored = PREREQUISITES.filter(from_skill__curriculum=curriculum).values_list("pk", "from_skill", "to_skill")
        sql.delete_among(PREREQUISITES, "pk", (pk for pk, *link in stored if tuple(link) in dropped))
    sql.insert(PREREQUISITES.model, ["from_skill_id", "to_skill_id"], sorted(after - before))
