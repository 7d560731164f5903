"""Brings attempts into step with rows of a source. Saves, deletions and the backfill all come through here."""

from collections.abc import Collection
from itertools import count
from typing import Any, NamedTuple

from django.db.models import QuerySet

from kt_plugin.models import Alias, Attempt, sql
from kt_plugin.models.attempts import write_marks
from kt_plugin.services import courses
from kt_plugin.services.attempts import placing, writing
from kt_plugin.services.attempts.answer import Answer, Placed
from kt_plugin.services.states import store
from kt_plugin.sources.orm import identity
from kt_plugin.sources.orm.comparing import Differences, Stored, compare, compare_rows, row_of, trial
from kt_plugin.sources.orm.mappings import HostMapping
from kt_plugin.sources.orm.rows import Scope, Tally


class Synced(NamedTuple):
    tally: Tally
    # Marked stale, and still to be replayed.
    students: set[int]
    # Keys of rows whose attempts are to be removed, if the caller sees fit.
    withdrawn: list[str]


def load(source: HostMapping, rows: QuerySet[Any], scope: Scope) -> Synced:
    """Add and change attempts as history, and remove none. Rows that are in step cost no lock and no write."""
    tries = count()

    def store_differences() -> set[int]:
        with trial(scope):
            return _store(source, found, scope, next(tries) > 0, None)

    found = compare(source, rows, scope)
    students = sql.retrying(store_differences) if found.answers else set()
    return Synced(found.tally, set() if scope.dry_run else students, [row_of(each) for each in found.withdrawn])


def follow(source: HostMapping, keys: list[str], just_made: Collection[str] = ()) -> Synced:
    """Add, change and remove the attempts of these rows, which may be gone. What is added counts as live."""
    tries = count()

    def store_differences() -> Synced:
        found = compare_rows(source, keys, Scope(), just_made)
        return Synced(found.tally, _store(source, found, Scope(), next(tries) > 0, just_made), [])

    return sql.retrying(store_differences)


def _store(
    source: HostMapping, found: Differences, scope: Scope, retried: bool, just_made: Collection[str] | None
) -> set[int]:
    """`just_made` is None for history. A first try may have clashed with another process, or with an import."""
    past, answers, stored = just_made is None, found.answers, found.stored
    withdrawn = [] if past else found.withdrawn
    if again := [*withdrawn, *(each.origin or "" for each in answers if retried or each.origin in stored)]:
        # The host is read again under the lock, so the last of two writers writes the latest values.
        courses.lock_courses(stored[each].course for each in again if each in stored)
        latest, again_set = compare_rows(source, [*map(row_of, again)], scope, just_made or ()), set(again)
        answers = [each for each in answers if each.origin not in again_set] + latest.answers
        stored, withdrawn = latest.stored, [] if past else latest.withdrawn
    placed = _place(answers, past)
    identity.settle(found.unknown_courses)
    known = [(stored[each.answer.origin], each) for each in placed if each.answer.origin in stored]
    new = [each for each in placed if each.answer.origin not in stored]
    if retried:
        events = [(each.course_id, each.answer.event_id) for each in new]
        taken = set(sql.rows_for_pairs(Attempt.objects.all(), "course", "event_id", events))
        new = [each for each, event in zip(new, events, strict=True) if event not in taken]
    found.tally.added, found.tally.changed, found.tally.removed = len(new), len(known), len(withdrawn)
    if scope.dry_run:
        return set()
    students = writing.change({was.attempt: each for was, each in known if not was.is_alias})
    regraded, apart = _follow_aliases([pair for pair in known if pair[0].is_alias])
    students |= regraded | _withdraw({each: stored[each] for each in withdrawn})
    new += apart
    if past:
        return students | writing.add_past(new)
    writing.add_live([each.answer.as_attempt(**each.ids) for each in new])
    return students


def _place(answers: list[Answer], past: bool) -> list[Placed]:
    if len(answers) == 1 and not past and (usual := placing.place_quickly(answers[0], placing.HOST)):
        return [usual]
    return [each for each in placing.place(answers, past=past) if isinstance(each, Placed)] if answers else []


def _follow_aliases(changed: list[tuple[Stored, Placed]]) -> tuple[set[int], list[Placed]]:
    """The twin takes a new mark. Also returns the rows that are twins no longer, and so are new answers."""
    students, apart = {was.student for was, _each in changed}, []
    store.mark_stale(students)
    for was, each in changed:
        alias, time = Alias.objects.filter(origin=each.answer.origin), each.answer.details["timestamp"]
        if Attempt.objects.filter(pk=was.attempt, **each.ids, **({"timestamp": time} if time else {})).exists():
            alias.update(origin_digest=each.answer.origin_digest)
            write_marks({was.attempt: each.answer.score or float(each.answer.correct)})
        else:
            alias.delete()
            apart.append(each)
    return students, apart


def _withdraw(stored: dict[str, Stored]) -> set[int]:
    """An attempt whose twin is still there becomes that one's."""
    for batch in sql.batches(origin for origin, was in stored.items() if was.is_alias):
        Alias.objects.filter(origin__in=batch).delete()
    going = {was.attempt for was in stored.values() if not was.is_alias}
    for attempts in sql.batches(going):
        for alias in Alias.objects.filter(attempt__in=attempts):
            if alias.attempt_id in going:
                going.remove(alias.attempt_id)
                ids = {name: getattr(alias, name) for name in ("event_id", "origin", "origin_digest")}
                QuerySet.update(Attempt.objects.filter(pk=alias.attempt_id), **ids)
                alias.delete()
    return writing.remove(going)
