"""The answers that two records of one student both hold, as after an export under a changed email. Each counts once."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from kt_plugin.errors import Conflict, InvalidInput
from kt_plugin.formats.keys import under_key
from kt_plugin.models import Alias, Attempt, Student, Verdict, sql
from kt_plugin.models.attempts import write_marks
from kt_plugin.services import history
from kt_plugin.services.edits import read_texts, write_columns
from kt_plugin.services.history import Aspect

UNDATED_CHOICES = ("once", "twice")


class Held(NamedTuple):
    pk: int
    event_id: str | None
    timestamp: Any
    # What the student did: the problem, the mark and the attempt number.
    work: tuple[Any, ...]


def _held(student: Student) -> list[Held]:
    work = ("problem__key", "correct", "score", "attempt_number")
    rows = student.attempts.order_by("pk").values_list("pk", "event_id", "timestamp", *work)
    return [Held(pk, event_id, time, tuple(done)) for pk, event_id, time, *done in rows]


def find(duplicate: Student, into: Student, undated: str | None) -> dict[int, int]:
    """For each of the duplicate's attempts that `into` has too, the id of that one."""
    if undated not in (None, *UNDATED_CHOICES):
        raise InvalidInput(_('undated must be "once" or "twice".'), "undated")
    theirs, ours = _held(duplicate), _held(into)
    twins = _by_event(theirs, ours, duplicate, into)
    paired = {*twins, *twins.values()}
    theirs, ours = ([each for each in side if each.pk not in paired] for side in (theirs, ours))
    twins |= _alike(*([each for each in side if each.timestamp] for side in (theirs, ours)))
    whole = theirs, ours
    theirs, ours = ([each for each in side if not each.timestamp] for side in whole)
    alike = {} if undated == "twice" else _alike(theirs, ours)
    is_unclear = any(one.work != other.work for one, other in zip(theirs, ours, strict=False))
    if not (alike or twins or undated == "twice") and _is_copy(*whole):
        # One export had times, and the other had none.
        alike = {one.pk: other.pk for one, other in zip(*whole, strict=False)}
        is_unclear = True
    if alike and is_unclear and not undated:
        message = _(
            "Both records hold %d of the same answers, and with no times it cannot be told if they are copies. "
            "Choose whether those count once or twice."
        )
        raise Conflict(message % len(alike), "undated")
    return twins | alike


def _is_copy(theirs: list[Held], ours: list[Held]) -> bool:
    pairs = list(zip(theirs, ours, strict=False))
    return len(pairs) > 1 and all(a.work == b.work and bool(a.timestamp) != bool(b.timestamp) for a, b in pairs)


def _alike(theirs: Iterable[Held], ours: list[Held]) -> dict[int, int]:
    kept = defaultdict(list)
    for each in reversed(ours):
        kept[each.timestamp, each.work].append(each.pk)
    return {each.pk: same.pop() for each in theirs if (same := kept[each.timestamp, each.work])}


def _by_event(theirs: list[Held], ours: list[Held], duplicate: Student, into: Student) -> dict[int, int]:
    """A quiz's event ids hold the student's key. Where the marks differ, the one that came later stands."""
    events = {(each.event_id, each.work[0]): each for each in ours if each.event_id}
    twins = {}
    for each in theirs:
        event = under_key(each.event_id or "", duplicate.key, into.key)
        if not (twin := events.get((event, each.work[0]))):
            continue
        # An id that holds no key may be another course's name for another answer.
        if event == each.event_id and (each.timestamp, each.work) != (twin.timestamp, twin.work):
            continue
        twins[each.pk] = twin.pk
        if each.work != twin.work:
            earlier, later = Attempt.objects.filter(pk__in=[each.pk, twin.pk]).order_by("pk")
            write_marks({twin.pk: later.mark})
            response = later.response or earlier.response
            write_columns(Attempt, ["response"], {twin.pk: [response]})
            if later.imported_by and later.course_id == into.course_id:
                history.note(later.imported_by, Aspect.MARK, {twin.pk: (repr(earlier.mark), repr(later.mark))})
                history.note(later.imported_by, Aspect.RESPONSE, {twin.pk: (earlier.response or "", response or "")})
    return twins


def _pass_verdict(dropped: int, twin: int) -> None:
    """Of two verdicts the later one stands, with the notes of both."""
    *earlier, latest = both = list(Verdict.objects.filter(pk__in=[dropped, twin]).order_by("given_at"))
    notes = dict.fromkeys(each.note for each in both if each.note)
    Verdict.objects.filter(pk__in=[each.pk for each in earlier]).delete()
    Verdict.objects.filter(pk=latest.pk).update(attempt=twin, note="\n".join(notes))


def _pass_responses(twins: Mapping[int, int]) -> None:
    """To the twins that have none."""
    given = {twins[pk]: text for pk, text in read_texts(Attempt, "response", twins).items() if text}
    lacking = (pk for pk, text in read_texts(Attempt, "response", given).items() if not text)
    write_columns(Attempt, ["response"], {pk: [given[pk]] for pk in lacking})


def drop(twins: Mapping[int, int], into: Student) -> None:
    """Each twin takes over the dropped answer's verdict and response, its place in imports, and its ids."""
    history.pass_to_twins(twins)
    _pass_responses(twins)
    for batch in sql.batches(twins):
        for pk in Verdict.objects.filter(pk__in=batch).values_list("pk", flat=True):
            _pass_verdict(pk, twins[pk])
        dropped = Attempt.objects.filter(pk__in=batch)
        ids = ("event_id", "origin", "origin_digest")
        aliases = [
            *dropped.exclude(event_id=None).values_list("pk", *ids),
            *Alias.objects.filter(attempt__in=batch).values_list("attempt", *ids),
        ]
        sql.insert(Alias, ["attempt_id", *ids], [(twins[pk], *rest) for pk, *rest in aliases])
        # No import of this course is all that brought these, so no undo may take them.
        from_elsewhere = dropped.exclude(course=into.course_id, imported_by__isnull=False).values_list("pk", flat=True)
        QuerySet.update(Attempt.objects.filter(pk__in=[twins[pk] for pk in from_elsewhere]), imported_by=None)
        QuerySet.delete(dropped)
