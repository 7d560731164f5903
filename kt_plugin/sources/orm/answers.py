"""Brings attempts into step with rows of a source. Saves, deletions and the backfill all come through here."""

from collections.abc import Collection
from itertools import count
from typing import Any, NamedTuple

from django.db.models import QuerySet

from kt_plugin.models import sql
from kt_plugin.services import courses
from kt_plugin.services.attempts import mirroring
from kt_plugin.sources.orm import identity
from kt_plugin.sources.orm.comparing import Differences, compare, compare_rows, row_of, trial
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
    planned = mirroring.plan(answers, stored, past=past, retried=retried)
    identity.settle(found.unknown_courses)
    found.tally.added, found.tally.changed, found.tally.removed = len(planned.new), len(planned.changed), len(withdrawn)
    return set() if scope.dry_run else mirroring.write(planned, {each: stored[each] for each in withdrawn}, past=past)
