"""Enrols a class list, so that "has not started" means something."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from django.utils.translation import gettext as _

from kt_plugin.errors import InvalidInput
from kt_plugin.formats.files import Source
from kt_plugin.formats.headers import quoted
from kt_plugin.formats.people import Person
from kt_plugin.formats.report import tally
from kt_plugin.formats.rosters import Roster, read_roster
from kt_plugin.models import Course, ImportKind, Student, sql
from kt_plugin.models.host import managed
from kt_plugin.services.courses import ensure_course
from kt_plugin.services.edits import read_texts, write_columns
from kt_plugin.services.history import NO, YES, Aspect, note
from kt_plugin.sources.files import aliases, history, identities, placing
from kt_plugin.sources.files.choices import Choices
from kt_plugin.sources.files.courses import NAMES_SHOWN, Classes, inactive_among
from kt_plugin.sources.files.identities import Identities
from kt_plugin.sources.files.outcomes import SAMPLE_ROWS, Outcome

SECTIONS_SHOWN = 50


class _Plan(NamedTuple):
    outcome: Outcome
    members: dict[str, Person]
    known: dict[str, int]
    found: Identities
    # Whether each student whose state changes is to be active.
    active: dict[int, bool]


def import_roster(source: Source, course: Any, choices: Choices, *, user: Any = None, dry_run: bool = False) -> Outcome:
    """Add the students who are new, and give the others the roster's names. Nobody is removed."""
    sql.lock_if_sqlite()
    preview = placing.course_to_preview(course, None)
    roster = read_roster(source, choices.reading)
    listed = _listed(roster, choices.section)

    def run(target: Course) -> Outcome:
        classes, parts = Classes(target, listed, choices, user), {}
        for each, keys in classes.keys.items():
            plan = _plan(
                each, {key: listed[key] for key in keys}, Outcome(ImportKind.ROSTER.value, roster.report), choices
            )
            if dry_run:
                shown = list(plan.members.items())[:SAMPLE_ROWS]
                plan.outcome.dry_run, plan.outcome.sample = True, [[key, who.name, who.section] for key, who in shown]
            else:
                _store(each, plan, roster, source, user)
            parts[each] = plan.outcome
        whole = classes.outcome(parts, len)
        whole.sections = sorted({member.section for member in roster.members.values()} - {""})[:SECTIONS_SHOWN]
        tally(whole.left_out, "section", len(roster.members) - len(listed))
        return whole

    def store() -> Outcome:
        target = ensure_course(course)
        history.take_turn(target)
        return run(target)

    return run(preview) if dry_run else history.all_or_nothing(store)


def _listed(roster: Roster, section: str) -> dict[str, Person]:
    if not roster.members:
        raise InvalidInput(_("The file lists no student."))
    # Moodle lists a student's groups in one cell.
    listed = {
        key: member
        for key, member in roster.members.items()
        if section in ("", member.section, *map(str.strip, member.section.split(",")))
    }
    if not listed:
        message = _("The file lists no student in the section %(section)s. Its sections are: %(sections)s.")
        sections = ", ".join(sorted({each.section for each in roster.members.values()} - {""})[:SECTIONS_SHOWN])
        raise InvalidInput(message % {"section": quoted(section), "sections": sections or _("none")}, "section")
    return listed


def _find(course: Course, members: Mapping[str, Person]) -> placing.People:
    return placing.find_people(course, list(members), {key: member.email for key, member in members.items()})


def _plan(course: Course, listed: dict[str, Person], outcome: Outcome, choices: Choices) -> _Plan:
    found = identities.identify(course, listed, choices)
    listed = {found.renames.get(key, key): member for key, member in listed.items()}
    people = _find(course, listed)
    erased, named_by_host = people.erased.keys() - people.ids.keys(), managed("student.name", people.ids.values())
    members = {
        key: member._replace(name="") if people.ids.get(key) in named_by_host else member
        for key, member in listed.items()
        if key not in erased and key not in people.moved
    }
    tally(outcome.left_out, "erased", len(erased))
    tally(outcome.left_out, "moved", len(people.moved - erased))
    names = read_texts(Student, "name", people.ids.values())
    known = [(member.name, names[people.ids[key]]) for key, member in members.items() if key in people.ids]
    outcome.stored, outcome.look_alikes = len(members) - len(known), found.look_alikes
    outcome.changed = sum(name not in ("", stored) for name, stored in known)
    outcome.already_there = len(known) - outcome.changed

    unlisted = set(Student.objects.filter(course=course.pk, active=True).values_list("pk", flat=True)) - names.keys()
    inactive = inactive_among(people.ids)
    active = dict.fromkeys(unlisted if choices.deactivate_unlisted else (), False)
    active |= dict.fromkeys(inactive if choices.reactivate else (), True)
    outcome.unlisted, outcome.deactivated = len(unlisted), len(unlisted) * choices.deactivate_unlisted
    outcome.reactivated = len(inactive) * choices.reactivate
    outcome.inactive = [] if choices.reactivate else list(inactive.values())[:NAMES_SHOWN]
    return _Plan(outcome, members, people.ids, found, active)


def _store(course: Course, plan: _Plan, roster: Roster, source: Source, user: Any) -> None:
    theirs = {text for key in _find(course, roster.members).erased for text in (key, roster.members[key].name)}
    record = history.begin(course, plan.outcome, source, user, erased=theirs)
    ids = placing.enrol(record, plan.members, plan.known)
    aliases.keep(record, plan.found.aliases, ids)
    names = {ids[key]: member.name for key, member in plan.members.items() if member.name}
    history.set_texts(record, Aspect.NAME, names, lambda student, name: True)
    write_columns(Student, ["active"], {pk: [active] for pk, active in plan.active.items()})
    note(record, Aspect.ACTIVE, {pk: (NO, YES) if active else (YES, NO) for pk, active in plan.active.items()})
    history.finish(record, plan.outcome)
