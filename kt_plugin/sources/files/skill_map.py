"""Applies a table of skills, units, order and prerequisites to a course's curriculum."""

import math
from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from django.db import transaction
from django.utils.translation import gettext as _

from kt_plugin.errors import InvalidInput
from kt_plugin.formats.headers import listed, plain, quoted
from kt_plugin.formats.options import ReadOptions
from kt_plugin.formats.report import BadRows
from kt_plugin.models import Skill, sql
from kt_plugin.models.fields import clean_skill_keys
from kt_plugin.models.host import managed
from kt_plugin.models.skill_map import Name, Outline
from kt_plugin.services import courses, skill_map
from kt_plugin.services.edits import write_texts
from kt_plugin.sources.files.skill_names import Finder

if TYPE_CHECKING:
    from kt_plugin.formats.files import Source
    from kt_plugin.formats.skill_map import MapRow, MapTable

READING = ("ignore", "header_line", "encoding", "sheet")


@dataclass
class MapOutcome:
    """What a table changed or, in a dry run, would change. The lists hold keys."""

    dry_run: bool
    skills: int
    new_skills: list[str]
    new_units: list[str]
    removed_units: list[str]
    # Skills whose unit or position changed, and skills and units whose title did.
    moved: int
    retitled: int
    prerequisites_added: int
    prerequisites_removed: int
    notes: list[str]

    def __str__(self) -> str:
        counts = _(
            "Skills in the file: %(skills)d. Given a new place: %(moved)d. "
            "Prerequisites added: %(prerequisites_added)d, and removed: %(prerequisites_removed)d."
        )
        named = {
            _("New skills (%(count)d): %(names)s."): self.new_skills,
            _("New units (%(count)d): %(names)s."): self.new_units,
            _("Units left empty, and so removed (%(count)d): %(names)s."): self.removed_units,
        }
        lists = [text % {"count": len(keys), "names": listed(keys)} for text, keys in named.items() if keys]
        titles = [_("Titles changed: %d.") % self.retitled] if self.retitled else []
        return "\n".join([counts % vars(self), *titles, *lists, *self.notes])


@dataclass
class Entry:
    """What all the rows of one skill say of it, by key. With no `skill`, it only names a unit."""

    skill: str
    title: str = ""
    unit: str = ""
    order: int | None = None
    prerequisites: set[str] = field(default_factory=set)


def load_skill_map(
    source: "Source",
    course: Any,
    *,
    dry_run: bool = False,
    no_new_skills: bool = False,
    mapping: Mapping[str, str] | None = None,
    seen: str | None = None,
    **reading: Any,
) -> MapOutcome:
    """The skills that the file lists get what its columns say. Other skills, and other facts, stay as they are."""
    from kt_plugin.formats.skill_map import read_map_table  # Loads pandas.

    if unknown := reading.keys() - set(READING):
        raise InvalidInput(_("There is no choice called %s.") % ", ".join(sorted(unknown)))
    options = ReadOptions(**{name: value for name, value in reading.items() if value not in (None, "")})
    table = read_map_table(source, options, mapping)
    with sql.writing():
        target = courses.ensure_course(course)
        courses.lock_courses([target.pk])
        target.refresh_from_db(fields=["curriculum"])
        with skill_map.editing(target.curriculum_id, seen) as draft:
            before = deepcopy(draft)
            entries, units = _entries(table, draft, no_new_skills)
            _apply(table, entries, units, draft)
        transaction.set_rollback(dry_run, using=sql.alias())
    return _outcome(before, draft, dry_run, sum(bool(each.skill) for each in entries), table.report.notes)


def _entries(table: "MapTable", outline: Outline, no_new_skills: bool) -> tuple[list[Entry], dict[str, str]]:
    """In the order of their first rows, and the titles of their units by key."""
    skills, units = Finder(outline.skills), Finder(outline.units)
    entries, titles, read = dict[tuple[str, str], Entry](), dict[str, str](), []
    for row in _without_closing_line(table, skills):
        try:
            skill, unit = _skill_key(row, skills, no_new_skills), row.unit and (units.find(row.unit) or row.unit)
        except InvalidInput as fault:
            table.reject(row, "", str(fault).removesuffix("."))
            continue
        if unit:
            units.add(unit)
            titles[unit] = _agreed(table, row, "unit_title", titles.get(unit, ""), row.unit_title)
        entry = entries.setdefault((skill, "" if skill else unit), Entry(skill))
        entry.title = _agreed(table, row, "skill_title", entry.title, row.skill_title)
        entry.unit = _agreed(table, row, "unit", entry.unit, unit)
        entry.order = _agreed(table, row, "order", entry.order, row.order)
        read.append((row, entry))
    for _row, entry in read:
        if entry.skill:
            skills.add(entry.skill, entry.title)
    for row, entry in read:
        try:
            entry.prerequisites.update(key for cell in row.prerequisites for key in skills.find_all(cell))
        except InvalidInput as fault:
            table.reject(row, "prerequisites", str(fault))
    if table.report.bad:
        raise BadRows(table.report, can_skip=False)
    if not entries:
        raise InvalidInput(_("The file has no rows under its header."))
    return list(entries.values()), titles


def _without_closing_line(table: "MapTable", skills: Finder) -> list["MapRow"]:
    """A sheet may end with a total, though a stored skill may be called that too."""
    for last in table.rows[-1:]:
        is_bare = not (last.unit or last.skill_title or last.prerequisites or last.skill in skills.keys)
        if is_bare and last.skill and plain(last.skill) in ("", "total", "totals"):
            facts = {"line": last.line, "text": quoted(last.skill)}
            table.report.note(_("Line %(line)d, %(text)s, is not taken for a skill.") % facts)
            return table.rows[:-1]
    return table.rows


def _skill_key(row: "MapRow", skills: Finder, no_new_skills: bool) -> str:
    if not row.skill:
        if row.prerequisites or row.skill_title or not row.unit:
            raise InvalidInput(_("it names no skill"))
        return ""
    if key := skills.find(row.skill):
        return key
    if no_new_skills:
        raise InvalidInput(
            _("there is no skill %s. Check its spelling, or choose to add new skills") % quoted(row.skill)
        )
    skills.add(*clean_skill_keys([row.skill]))
    return row.skill


def _agreed(table: "MapTable", row: "MapRow", role: str, earlier: Any, given: Any) -> Any:
    if earlier in ("", None):
        return given
    if given not in ("", None, earlier):
        sides = {"given": quoted(str(given)), "earlier": quoted(str(earlier))}
        table.reject(row, role, _("it has %(given)s, but an earlier row gives %(earlier)s") % sides)
    return earlier


def _apply(table: "MapTable", entries: list[Entry], unit_titles: dict[str, str], draft: skill_map.Draft) -> None:
    listed_skills = [each for each in entries if each.skill]
    ids = draft.add_skills([Name(each.skill, each.title) for each in listed_skills])
    titles = {ids[each.skill]: each.title for each in listed_skills if each.title}
    titles = {pk: title for pk, title in titles.items() if title != str(draft.skills[pk])}
    if hosts := managed("skill.title", titles):
        table.report.note(_("Titles that come from your learning platform, and so stay: %d.") % len(hosts))
    for pk in write_texts(Skill, "title", {pk: titles[pk] for pk in titles.keys() - hosts}):
        draft.skills[pk] = draft.skills[pk]._replace(title=titles[pk])

    units = {name.key: pk for pk, name in draft.units.items()}
    for key, title in unit_titles.items():
        units[key] = units.get(key) or draft.add_unit(key)
        if title:
            draft.retitle_unit(units[key], title)
    _arrange(table, entries, ids, units, draft)
    if "prerequisites" in table.columns:
        ids = {name.key: pk for pk, name in draft.skills.items()}
        for each in listed_skills:
            draft.set_prerequisites(ids[each.skill], [ids[key] for key in each.prerequisites])


def _arrange(
    table: "MapTable", entries: list[Entry], ids: dict[str, int], units: dict[str, int], draft: skill_map.Draft
) -> None:
    has_units, places = "unit" in table.columns, draft.places()
    in_order = sorted(entries, key=lambda each: math.inf if each.order is None else each.order)
    wanted: dict[int | None, list[int]] = {unit: [] for unit in draft.members}
    for each in in_order:
        if skill := ids.get(each.skill):
            unit = units.get(each.unit) if has_units else places.get(skill, (None, 0))[0]
            if unit or each.order is not None or "order" not in table.columns:
                wanted[unit].append(skill)
    filled = {unit for unit in draft.units if draft.members[unit]}
    staying = {
        skill for unit, skills in wanted.items() for skill in skills if skill in places and places[skill][0] == unit
    }
    draft.unplace(set(ids.values()) - staying)
    for unit, skills in wanted.items():
        draft.members[unit] = _rearranged(draft.members[unit], skills)

    # Numbers that start again in each unit say nothing of the units' order.
    numbers = {(each.order, each.unit) for each in entries if each.order is not None}
    runs_through = len(numbers) == len(dict(numbers))
    named = list(dict.fromkeys(units[each.unit] for each in (in_order if runs_through else entries) if each.unit))
    draft.units = {unit: draft.units[unit] for unit in _rearranged(draft.units, named)}
    for unit in sorted(filled - set(named)):
        if not draft.members[unit]:
            draft.delete_unit(unit)
    if named and (loose := sum(not each.unit for each in entries)):
        table.report.note(_("Skills with an empty unit cell, which are in no unit: %d.") % loose)


def _rearranged(current: Iterable[int], given: list[int]) -> list[int]:
    """The given ones share out the places that they hold, in their new order. Newcomers add places after the last."""
    order, moving, refill = list(current), set(given), iter(given)
    end = max((at for at, each in enumerate(order, 1) if each in moving), default=len(order))
    return [*(next(refill) if each in moving else each for each in order[:end]), *refill, *order[end:]]


def _outcome(before: Outline, after: Outline, dry_run: bool, skills: int, notes: list[str]) -> MapOutcome:
    def only_in(these: Mapping[int, Name], those: Mapping[int, Name]) -> list[str]:
        return [name.key for pk, name in these.items() if pk not in those]

    was, now = before.places(), after.places()
    pairs = ((before.skills, after.skills), (before.units, after.units))
    return MapOutcome(
        dry_run=dry_run,
        skills=skills,
        new_skills=only_in(after.skills, before.skills),
        new_units=only_in(after.units, before.units),
        removed_units=only_in(before.units, after.units),
        moved=sum(was.get(skill) != now.get(skill) for skill in after.skills),
        retitled=sum(old.get(pk, name) != name for old, new in pairs for pk, name in new.items()),
        prerequisites_added=len(after.links() - before.links()),
        prerequisites_removed=len(before.links() - after.links()),
        notes=notes,
    )
