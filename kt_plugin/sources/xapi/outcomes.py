"""Counts what became of statements, for Settings and the command."""

from collections import Counter
from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

from django.db.models import F, Max, QuerySet, Sum
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from kt_plugin.models import XapiCount, XapiKey

OUTCOMES = {
    "stored": _("Stored as answers"),
    "voiding": _("Took back another statement"),
    "no_answer": _("Left out: not an answer to a question, such as a page view or a quiz's total"),
    "unmarked": _("Left out: no mark, as with an essay, a survey or a short answer in Moodle"),
    "blank": _("Left out: not answered"),
    "part": _("Left out: a part of a problem that is counted as a whole"),
    "group": _("Left out: given by a group"),
    "unusable": _("Left out: its mark, time, student or question cannot be used"),
    "repeated": _("Left out: received before"),
    "uploaded": _("Left out: that sitting of the quiz was uploaded already"),
    "voided": _("Left out: taken back by its sender"),
    "erased": _("Left out: the student was erased"),
    "moved": _("Left out: the student has moved to another course"),
    "no_course": _("Left out: it names no course"),
    "other_course": _("Left out: from a course that the key is not for"),
    "refused": _("Whole requests refused as malformed or too large, with the reason given to the sender"),
}
# By the course's id, if it has one, and the outcome.
Counts = Counter[tuple[int | None, str]]


class Total(NamedTuple):
    wording: str
    number: int
    last_at: datetime


def lock(key: XapiKey) -> None:
    """A key's requests take turns, so that a statement and its voiding cannot pass each other."""
    XapiKey.objects.filter(pk=key.pk).update(used_at=timezone.now())


def add(key: XapiKey, counts: Mapping[tuple[int | None, str], int]) -> None:
    """Under the key's lock."""
    now = timezone.now()
    for (course, outcome), count in counts.items():
        row = {"key": key, "course_id": course, "outcome": outcome}
        if not XapiCount.objects.filter(**row).update(count=F("count") + count, last_at=now):
            XapiCount.objects.create(**row, count=count, last_at=now)


def totals(counts: QuerySet[XapiCount]) -> list[Total]:
    rows = counts.order_by().values_list("outcome").annotate(Sum("count"), Max("last_at"))
    found = {outcome: (int(number), last_at) for outcome, number, last_at in rows}
    return [Total(str(wording), *found[outcome]) for outcome, wording in OUTCOMES.items() if outcome in found]
