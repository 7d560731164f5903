"""Enrols a class list, so that "has not started" means something."""

from dataclasses import replace
from typing import Any

from django.utils.translation import gettext as _

from kt_plugin.errors import InvalidInput
from kt_plugin.formats.headers import quoted
from kt_plugin.formats.report import tally
from kt_plugin.formats.rosters import Member, Roster, read_roster
from kt_plugin.formats.sources import Source
from kt_plugin.models import Course, ImportKind, Student, sql
from kt_plugin.models.host import managed
from kt_plugin.services.courses import ensure_course
from kt_plugin.services.edits import read_texts
from kt_plugin.services.history import NO, YES, Aspect, note
from kt_plugin.sources.files import history, placing
from kt_plugin.sources.files.choices import Choices
from kt_plugin.sources.files.outcomes import SAMPLE_ROWS, Outcome

SECTIONS_SHOWN = 50


def import_roster(source: Source, course: Any, choices: Choices, *, user: Any = None, dry_run: bool = False) -> Outcome:
    """Add the students who are new, and give the others the roster's names. Nobody is removed."""
    sql.lock_if_sqlite()
    preview = placing.course_to_preview(course, None)
    roster = read_roster(source, choices.reading)
    if dry_run:
        outcome, members, *_rest = _plan(preview, roster, choices)
        outcome.dry_run = True
        outcome.sample = [[member.student, member.name, member.section] for member in members[:SAMPLE_ROWS]]
        return outcome

    def store() -> Outcome:
        target = ensure_course(course)
        history.take_turn(target)
        outcome, members, known, unlisted = _plan(target, roster, choices)
        gone = placing.find_people(target, [member.student for member in roster.members]).erased
        theirs = {text for each in roster.members if each.student in gone for text in (each.student, each.name)}
        record = history.begin(target, outcome, source, user, erased=theirs)
        ids = placing.enrol(record, (member.student for member in members), known)
        names = {ids[member.student]: member.name for member in members if member.name}
        history.set_texts(record, Aspect.NAME, names, lambda student, name: True)
        if choices.deactivate_unlisted:
            for batch in sql.batches(unlisted):
                Student.objects.filter(pk__in=batch).update(active=False)
            note(record, Aspect.ACTIVE, dict.fromkeys(unlisted, (YES, NO)))
        return history.finish(record, outcome)

    return history.all_or_nothing(store)


def _sections(member: Member) -> set[str]:
    """Moodle lists a student's groups in one cell."""
    return {member.section, *map(str.strip, member.section.split(","))}


def _plan(course: Course, roster: Roster, choices: Choices) -> tuple[Outcome, list[Member], dict[str, int], list[int]]:
    outcome = Outcome(ImportKind.ROSTER.value, roster.report)
    outcome.sections = sorted({member.section for member in roster.members} - {""})[:SECTIONS_SHOWN]
    listed = [member for member in roster.members if not choices.section or choices.section in _sections(member)]
    if not roster.members:
        raise InvalidInput(_("The file lists no student."))
    if not listed:
        message = _("The file lists no student in the section %(section)s. Its sections are: %(sections)s.")
        sections = ", ".join(outcome.sections) or _("none")
        raise InvalidInput(message % {"section": quoted(choices.section), "sections": sections}, "section")
    people = placing.find_people(course, [member.student for member in listed])
    erased = people.erased - people.ids.keys()
    members = [member for member in listed if member.student not in erased and member.student not in people.moved]
    named_by_host = managed("student.name", people.ids.values())
    members = [replace(each, name="") if people.ids.get(each.student) in named_by_host else each for each in members]
    tally(outcome.left_out, "section", len(roster.members) - len(listed))
    tally(outcome.left_out, "erased", len(erased))
    tally(outcome.left_out, "moved", len(people.moved - erased))
    names = read_texts(Student, "name", people.ids.values())
    known = [(member.name, names[people.ids[member.student]]) for member in members if member.student in people.ids]
    outcome.stored = len(members) - len(known)
    outcome.changed = sum(name not in ("", stored) for name, stored in known)
    outcome.already_there = len(known) - outcome.changed
    unlisted = sorted(
        set(Student.objects.filter(course=course.pk, active=True).values_list("pk", flat=True)) - names.keys()
    )
    outcome.unlisted, outcome.deactivated = len(unlisted), len(unlisted) * choices.deactivate_unlisted
    return outcome, members, people.ids, unlisted
