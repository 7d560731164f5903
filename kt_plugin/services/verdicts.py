"""Instructors' word on flags."""

from collections.abc import Iterable
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from kt_plugin.errors import InvalidInput
from kt_plugin.models import Decision, Flag, Verdict, sql
from kt_plugin.models.fields import clean_text


def give_verdict(flags: Iterable[Flag], decision: str, *, note: str = "", user: Any = None) -> list[Verdict]:
    """Confirm or dismiss the flags, in place of any earlier verdict, keeping each reason as it reads now."""
    if decision not in Decision.values:
        raise InvalidInput(_('decision must be "confirmed" or "dismissed".'), "decision")
    said = {"decision": decision, "note": clean_text(note, "note", Verdict.NOTE_LENGTH), "given_at": timezone.now()}
    verdicts = [
        Verdict(attempt_id=flag.pk, kind=flag.kind, reason=flag.reason, given_by_id=user and user.pk, **said)
        for flag in flags
    ]
    with sql.writing():
        withdraw_verdicts(verdict.pk for verdict in verdicts)
        return Verdict.objects.bulk_create(verdicts)


def withdraw_verdicts(attempts: Iterable[int]) -> None:
    for batch in sql.batches(attempts):
        Verdict.objects.filter(pk__in=batch).delete()
