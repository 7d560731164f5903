"""Stores live answers, one or a batch, and changes marks."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext, suppress
from typing import Any, NamedTuple

from django.db import IntegrityError, OperationalError
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from kt_plugin import limits
from kt_plugin.errors import Conflict, InvalidInput, KTError
from kt_plugin.models import Alias, Attempt, WaitingAnswer, locks, sql
from kt_plugin.models.attempts import clean_mark
from kt_plugin.services import courses
from kt_plugin.services.attempts import writing
from kt_plugin.services.attempts.answer import FIELDS, Answer, Placed
from kt_plugin.services.attempts.placing import HOST, Sender, StudentErased, place, place_quickly, were_erased

logger = logging.getLogger("kt_plugin")


class Recorded(NamedTuple):
    attempt: Attempt
    # False for a repeat of a stored event.
    created: bool
    # The problem's skills, if they are not those that came with the answer.
    differing_skills: tuple[str, ...] | None


class RefusedAnswer(InvalidInput):
    """One answer of a batch was refused, so none was stored."""

    def __init__(self, index: int, cause: InvalidInput) -> None:
        super().__init__(_("Answer %(index)d: %(cause)s") % {"index": index, "cause": cause}, cause.field)
        self.index, self.cause = index, cause


def record(given: Mapping[str, Any], sender: Sender = HOST) -> Recorded:
    """Store one answer, creating what is new. It is scored once it has committed."""
    try:
        return _record([Answer.of(given)], sender)[0]
    except RefusedAnswer as refusal:
        raise refusal.cause from None


def record_batch(batch: Iterable[Any], sender: Sender = HOST) -> list[Recorded]:
    """Store all of the answers, or raise `RefusedAnswer` and store none."""
    answers = []
    for index, given in enumerate(batch):
        if index == limits.BATCH_SIZE:
            raise InvalidInput(_("A batch holds at most %d answers.") % limits.BATCH_SIZE)
        try:
            if not isinstance(given, Mapping):
                raise InvalidInput(_("Each answer must be a dict of record_attempt's arguments."))
            if odd := (given.keys() - FIELDS) | ({"course", "student"} - given.keys()):
                raise InvalidInput(_("These arguments are missing or unknown: %s.") % ", ".join(sorted(map(str, odd))))
            answers.append(Answer.of(given))
        except InvalidInput as cause:
            raise RefusedAnswer(index, cause) from None
    return _record(answers, sender) if answers else []


def regrade(attempt: Attempt, *, correct: bool | None = None, score: float | None = None) -> Attempt:
    """Change a mark on purpose. The student is replayed after the commit."""
    mark = clean_mark(correct, score)
    if mark != (attempt.correct, attempt.score):
        attempt.correct, attempt.score = mark
        attempt.save(update_fields=["correct", "score"])
    return attempt


def _record(answers: Sequence[Answer], sender: Sender) -> list[Recorded]:
    if not sql.connection().in_atomic_block:
        return _store(answers, sender)
    try:
        with locks.without_blocking():
            return _store(answers, sender)
    except locks.Busy:
        return _put_off(answers, sender)


def _put_off(answers: Sequence[Answer], sender: Sender) -> list[Recorded]:
    """Queueing now could deadlock the host, and after its commit it cannot."""
    later, known = [answer.as_attempt() for answer in answers], courses.find_courses(each.course for each in answers)
    for attempt, answer in zip(later, answers, strict=True):
        attempt.course_id = known[answer.course].pk if answer.course in known else 0
    events = stored_events((attempt.course_id, attempt.event_id) for attempt in later)
    for index, (attempt, answer, gone) in enumerate(zip(later, answers, were_erased(answers, known), strict=True)):
        if gone:
            raise RefusedAnswer(index, StudentErased())
        if stored := events.get((attempt.course_id, attempt.event_id)):
            _refuse_contradiction(index, answer, stored, {})
    for attempt, answer in zip(later, answers, strict=True):
        # On SQLite it was the one write lock that could not be had, so the host has written nothing either.
        kept = sql.connection().vendor != "sqlite"
        row = WaitingAnswer.objects.create(answer=answer.as_json()).pk if kept else None
        sql.after_commit(_store_late, answer, sender, row, attempt)
    return [Recorded(attempt, True, None) for attempt in later]


def store_waiting() -> None:
    """Those whose process died, or failed, between the host's commit and their turn."""
    for row in WaitingAnswer.objects.order_by("pk"):
        _store_late(Answer.from_json(row.answer), HOST, row.pk, Attempt())


def _store_late(answer: Answer, sender: Sender, row: int | None, promised: Attempt) -> None:
    def store() -> list[Recorded]:
        is_ours = row is None or WaitingAnswer.objects.filter(pk=row).delete()[0]
        try:
            with sql.atomic():
                return _store_any([answer], sender) if is_ours else []
        except KTError as refusal:
            logger.error("An answer that waited for its transaction's commit was then refused. %s", refusal)
            return []

    for recorded in sql.retrying(store):
        vars(promised).update(vars(recorded.attempt))


def _store(answers: Sequence[Answer], sender: Sender) -> list[Recorded]:
    results = (len(answers) == 1 and _store_quickly(answers[0], sender)) or sql.retrying(
        lambda: _store_any(answers, sender)
    )
    for attempt, created, differing_skills in results:
        if created and differing_skills is not None:
            message = "Attempt %s came with other skills than its problem's, which stay %s."
            logger.warning(message, attempt.pk, list(differing_skills))
    return results


def _store_quickly(answer: Answer, sender: Sender) -> list[Recorded]:
    """Nothing, if it is not the usual case or loses a race."""
    # A lone INSERT needs no transaction, but inside the host's it must be able to fail harmlessly.
    inside = sql.connection().in_atomic_block
    races = (IntegrityError,) if inside else (IntegrityError, OperationalError)
    with suppress(*races), sql.writing() if inside else nullcontext():
        if placed := place_quickly(answer, sender):
            attempt = answer.as_attempt(**placed.ids)
            writing.add_live([attempt])
            return [_receipt(placed, attempt, True)]
    return []


def _store_any(answers: Sequence[Answer], sender: Sender) -> list[Recorded]:
    placed = []
    for index, found in enumerate(place(answers, sender)):
        if isinstance(found, KTError):
            raise RefusedAnswer(index, found) if isinstance(found, InvalidInput) else found
        placed.append(found)
    events, results = stored_events((each.course_id, each.answer.event_id) for each in placed), []
    for index, each in enumerate(placed):
        new = each.answer.as_attempt(**each.ids)
        first = events.setdefault((each.course_id, new.event_id), new) if new.event_id else new
        if first is not new:
            _refuse_contradiction(
                index, each.answer, first, {"student_id": each.student_id, "problem_id": each.problem_id}
            )
            _fill_in_response(first, new.response)
        results.append(_receipt(each, first, first is new))
    # An import is no longer all that brought these, so undoing it must leave them.
    if imported := [each.attempt.pk for each in results if each.attempt.imported_by_id]:
        QuerySet.update(Attempt.objects.filter(pk__in=imported), imported_by=None)
    writing.add_live([each.attempt for each in results if each.created])
    return results


def _fill_in_response(attempt: Attempt, response: str | None) -> None:
    """A sender may have begun to give responses since it first sent the answer."""
    if response and not attempt.response:
        attempt.response = response
        if attempt.pk:
            QuerySet.update(Attempt.objects.filter(pk=attempt.pk), response=response)


def stored_events(wanted: Iterable[tuple[int, str | None]]) -> dict[tuple[int, str | None], Attempt]:
    events = [(course, event_id) for course, event_id in wanted if event_id]
    found = [
        *sql.rows_for_pairs(Alias.objects.all(), "attempt__course", "event_id", events, "attempt"),
        *sql.rows_for_pairs(Attempt.objects.all(), "course", "event_id", events, "pk"),
    ]
    attempts = Attempt.objects.in_bulk([pk for _course, _event, pk in found])
    return {(course, event): attempts[pk] for course, event, pk in found if pk in attempts}


def _refuse_contradiction(index: int, answer: Answer, stored: Attempt, ids: Mapping[str, int]) -> None:
    supplied: dict[str, Any] = dict(ids)
    # An alias's twin has the details of another record.
    if stored.event_id == answer.event_id:
        supplied |= {"correct": answer.correct} | ({"score": answer.score} if answer.has_score else {})
        supplied |= {name: value for name, value in answer.details.items() if value is not None}
        if stored.response is None:
            supplied.pop("response", None)
    for name, value in supplied.items():
        if getattr(stored, name) != value:
            message = _('Event "%(id)s" is stored with another %(field)s. To change a mark, regrade it.')
            field = name.removesuffix("_id")
            raise RefusedAnswer(index, Conflict(message % {"id": answer.event_id, "field": field}, field))


def _receipt(placed: Placed, attempt: Attempt, created: bool) -> Recorded:
    return Recorded(attempt, created, None if placed.answer.skills in ((), placed.tags) else placed.tags)
