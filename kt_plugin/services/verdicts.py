"""Instructors' word on flags."""

from collections.abc import Iterable, Mapping
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from kt_plugin.errors import InvalidInput
from kt_plugin.models import Decision, Flag, Verdict, sql
from kt_plugin.models.fields import clean_text


def _verdicts(notes: Mapping[Flag, str], decision: str, user: Any) -> list[Verdict]:
    """Each keeps its flag's reason as it reads now."""
    if decision not in Decision.values:
        raise InvalidInput(_('decision must be "confirmed" or "dismissed".'), "decision")
    said = {"decision": decision, "given_at": timezone.now(), "given_by_id": user and user.pk}
    return [
        Verdict(attempt_id=flag.pk, kind=flag.kind, reason=flag.reason, note=_clean_note(note), **said)
        for flag, note in notes.items()
    ]


def _clean_note(note: str) -> str:
    return clean_text(note, "note", Verdict.NOTE_LENGTH)


def give_verdict(flags: Iterable[Flag], decision: str, *, note: str = "", user: Any = None) -> list[Verdict]:
    """Confirm or dismiss the flags, in place of any earlier verdict."""
    verdicts = _verdicts(dict.fromkeys(flags, note), decision, user)
    with sql.writing():
        withdraw_verdicts(verdict.pk for verdict in verdicts)
        return Verdict.objects.bulk_create(verdicts)


def give_first_verdicts(notes: Mapping[Flag, str], decision: str, user: Any) -> int:
    """On those of the flags that have none, each with its own note. Returns how many that is."""
    if not (verdicts := _verdicts(notes, decision, user)):
        return 0
    with sql.writing():
        Verdict.objects.bulk_create(sorted(verdicts, key=lambda each: each.pk), ignore_conflicts=True)
        return Verdict.objects.filter(pk__in=[each.pk for each in verdicts], given_at=verdicts[0].given_at).count()


def set_note(verdict: Verdict, note: str) -> bool:
    """Unless the verdict has changed since it was read."""
    unchanged = Verdict.objects.filter(pk=verdict.pk, given_at=verdict.given_at, note=verdict.note)
    return bool(unchanged.update(note=_clean_note(note)))


def withdraw_verdicts(attempts: Iterable[int]) -> None:
    sql.delete_among(Verdict.objects, "pk", attempts)
