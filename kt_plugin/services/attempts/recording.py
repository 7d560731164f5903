"""Stores live answers, one or a batch, and changes marks."""

import logging
from collections.abc import Sequence
from contextlib import nullcontext

from django.db import IntegrityError, OperationalError
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from kt_plugin import limits
from kt_plugin.errors import InvalidInput
from kt_plugin.models import Attempt, sql
from kt_plugin.models.attempts import clean_mark
from kt_plugin.services.attempts.entries import Answer, Entry, Recorded, RefusedAnswer, blaming, place, place_quickly
from kt_plugin.services.states.scoring import score

logger = logging.getLogger("kt_plugin")

TRIES = 5


def record(answer: Answer, *, may_tag: bool = True, follow_moves: bool = True) -> Recorded:
    """Store one answer, creating what is new. `post_save` scores it once it has committed.

    The answer of a student who was moved to another course goes there, or without `follow_moves` is a `Conflict`.
    """
    entry = Entry(answer)
    if place_quickly(entry):
        try:
            # A lone INSERT needs no transaction, but inside the host's it must be able to fail harmlessly.
            with sql.atomic() if sql.connection().in_atomic_block else nullcontext():
                _stamp([entry.attempt])
                entry.attempt.save(force_insert=True)
            return _reported(entry.result(entry.attempt))
        except (IntegrityError, OperationalError) as error:
            _raise_unless_race(error)
    try:
        return _reported(_store_patiently([answer], may_tag, follow_moves)[0])
    except RefusedAnswer as refusal:
        raise refusal.cause from None


def record_batch(answers: Sequence[Answer], *, may_tag: bool = True, follow_moves: bool = True) -> list[Recorded]:
    """Store all of the answers, or raise `RefusedAnswer` and store none."""
    if len(answers) > limits.BATCH_SIZE:
        raise InvalidInput(_("A batch holds at most %d answers.") % limits.BATCH_SIZE)
    return [_reported(recorded) for recorded in _store_patiently(answers, may_tag, follow_moves)]


def regrade(attempt: Attempt, *, correct: bool | None = None, score: float | None = None) -> Attempt:
    """Change a mark on purpose. The student is replayed after the commit."""
    mark = clean_mark(correct, score)
    if mark != (attempt.correct, attempt.score):
        attempt.correct, attempt.score = mark
        attempt.save(update_fields=["correct", "score"])
    return attempt


def _reported(recorded: Recorded) -> Recorded:
    if recorded.created and recorded.differing_skills is not None:
        message = "Attempt %s came with other skills than its problem's, which stay %s."
        logger.warning(message, recorded.attempt.pk, list(recorded.differing_skills))
    return recorded


def _stamp(attempts: Sequence[Attempt]) -> None:
    now = timezone.now()
    for attempt in attempts:
        attempt.timestamp = attempt.timestamp or now


def _raise_unless_race(error: Exception) -> None:
    """A deadlock can be tried again only in a transaction of our own: InnoDB has rolled the host's back."""
    if isinstance(error, OperationalError) and sql.connection().in_atomic_block:
        raise error


def _store_patiently(answers: Sequence[Answer], may_tag: bool, follow_moves: bool) -> list[Recorded]:
    """Another process may store the same event first. The next try then finds it."""
    for _try in range(TRIES - 1):
        try:
            return _store(answers, may_tag, follow_moves)
        except (IntegrityError, OperationalError) as error:
            _raise_unless_race(error)
    return _store(answers, may_tag, follow_moves)


def _store(answers: Sequence[Answer], may_tag: bool, follow_moves: bool) -> list[Recorded]:
    entries = []
    for index, answer in enumerate(answers):
        with blaming(index):
            entries.append(Entry(answer, index))
    with sql.writing():
        events: dict[tuple[int, str | None], Attempt] = {}
        for course, theirs in place(entries, may_tag, follow_moves).items():
            for batch in sql.batches(entry.attempt.event_id for entry in theirs if entry.attempt.event_id):
                stored = Attempt.objects.using(sql.alias()).filter(course=course, event_id__in=batch)
                events |= {(course.pk, attempt.event_id): attempt for attempt in stored}
        # An import is no longer all that brought these, so undoing it must leave them.
        if imported := [attempt.pk for attempt in events.values() if attempt.imported_by_id]:
            QuerySet.update(Attempt.objects.filter(pk__in=imported), imported_by=None)
        results = []
        for entry in entries:
            new = entry.attempt
            with blaming(entry.index):
                first = events.setdefault((new.course_id, new.event_id), new) if new.event_id else new
                results.append(entry.result(first))
        _insert([recorded.attempt for recorded in results if recorded.created])
    return results


def _insert(attempts: list[Attempt]) -> None:
    _stamp(attempts)
    if len(attempts) > 1 and sql.connection().features.can_return_rows_from_bulk_insert:
        # The plain `bulk_create`: these answers are live, and continue their students' states with no replay.
        QuerySet.bulk_create(Attempt.objects.all(), attempts)
        sql.after_commit(score, attempts)
    else:
        for attempt in attempts:
            attempt.save(force_insert=True)
