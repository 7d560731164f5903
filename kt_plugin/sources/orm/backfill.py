"""Compares everything that is mapped with what is stored, in short steps.

A step commits its own work, and finds its work by comparing. So a run that was killed is resumed by running it again.
"""

import logging
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Max, QuerySet

from kt_plugin.models import Attempt, Student, sql
from kt_plugin.models.routing import on_primary
from kt_plugin.services import workers
from kt_plugin.services.states import rebuilding
from kt_plugin.sources.orm import answers, comparing, lists
from kt_plugin.sources.orm import rows as host
from kt_plugin.sources.orm.mappings import HostMapping, configuration
from kt_plugin.sources.orm.rows import Scope, Tally

logger = logging.getLogger("kt_plugin")

# More removals than this are held back whatever their share, which also bounds a bookmark's size.
MOST_REMOVALS = 10_000
TASK_SECONDS = 20


@dataclass
class Bookmark:
    """How far the work on one mapping has come. It travels between tasks as JSON."""

    # The host's rows are loaded, then the attempts are searched for those whose row is gone.
    searching: bool = False
    last_row: str | None = None
    last_attempt: int = 0
    # Attempts added after the start need no search.
    newest_attempt: int | None = None
    searched: int = 0
    # Keys of the rows whose attempts are to go, and their number, which goes on counting past MOST_REMOVALS.
    to_remove: list[str] = field(default_factory=list)
    removals: int = 0
    tally: Tally = field(default_factory=Tally)
    done: bool = False


@on_primary()
def step(mapping: HostMapping, at: Bookmark, scope: Scope) -> None:
    if mapping.kind != "SOURCES":
        at.tally, at.done = lists.reconcile(mapping, scope), True
    elif at.searching:
        _search(mapping, at, scope)
    else:
        _load(mapping, at, scope)


def run(mapping: HostMapping, scope: Scope, progress: Callable[[int], object] = lambda rows: None) -> Tally:
    at = Bookmark()
    while not at.done:
        before = at.tally.rows
        step(mapping, at, scope)
        progress(at.tally.rows - before)
    return at.tally


def students_to_replay() -> list[int]:
    """Those of a killed run are among them."""
    return list(Student.objects.filter(state__stale=True).values_list("pk", flat=True))


def _rows_in(source: HostMapping, scope: Scope) -> QuerySet[Any]:
    """Spares reading most rows outside the scope. `answers.load` makes the exact test."""
    rows = source.rows()
    if scope.since and (column := source.column("timestamp")):
        rows = rows.filter(**{f"{column}__gte": scope.since})
    if scope.course and (column := source.column("course")):
        try:
            return rows.filter(**{column: scope.course})
        except (ValueError, ValidationError):  # The column holds numbers or UUIDs, and the key is neither.
            return rows.none()
    return rows


def _load(source: HostMapping, at: Bookmark, scope: Scope) -> None:
    if at.newest_attempt is None:
        at.newest_attempt = Attempt.objects.aggregate(pk=Max("pk"))["pk"] or 0
    chunk, at.last_row = host.next_chunk(_rows_in(source, scope), at.last_row)
    loaded = answers.load(source, chunk, scope)
    at.tally.add(loaded.tally)
    for batch in sql.batches(comparing.origin(source, key) for key in loaded.withdrawn):
        in_scope = _attempts_in(scope).filter(origin__in=batch).values_list("origin", flat=True)
        _note_removals(source, at, scope, [comparing.row_of(origin) for origin in in_scope])
    at.searching = at.last_row is None


def _attempts_in(scope: Scope) -> QuerySet[Attempt]:
    limits = {"course__key": scope.course, "timestamp__gte": scope.since}
    return Attempt.objects.filter(**{name: value for name, value in limits.items() if value})


def _search(source: HostMapping, at: Bookmark, scope: Scope) -> None:
    ours = _attempts_in(scope).filter(origin__startswith=comparing.origin(source, ""))
    ours = ours.filter(pk__gt=at.last_attempt, pk__lte=at.newest_attempt).order_by("pk")
    chunk = list(ours.values_list("pk", "origin")[: host.CHUNK])
    for keys in sql.batches(comparing.row_of(origin) for _pk, origin in chunk):
        there = set(map(str, source.rows().filter(pk__in=keys).values_list("pk", flat=True)))
        _note_removals(source, at, scope, [key for key in keys if key not in there])
    at.searched += len(chunk)
    if len(chunk) == host.CHUNK:
        at.last_attempt = chunk[-1][0]
        return
    if at.removals > MOST_REMOVALS or host.looks_like_a_fault(at.removals, at.searched):
        at.tally.held = at.removals
    else:
        _remove(source, at, scope, at.to_remove)
    at.done = True


def _note_removals(source: HostMapping, at: Bookmark, scope: Scope, keys: list[str]) -> None:
    if scope.allow_removals:
        _remove(source, at, scope, keys)
    else:
        at.removals += len(keys)
        at.to_remove += keys[: MOST_REMOVALS - len(at.to_remove)]


def _remove(source: HostMapping, at: Bookmark, scope: Scope, keys: list[str]) -> None:
    """Each row is read once more, in case it has come back since."""
    for batch in sql.batches(keys):
        at.tally.removed += len(batch) if scope.dry_run else answers.follow(source, batch).tally.removed


def reconcile(name: str | None = None, bookmark: dict[str, Any] | None = None, spread: bool = True) -> None:
    """The nightly backfill, from the named mapping on. With `spread`, it hands itself to a worker at intervals."""
    mappings, faults = configuration()
    for fault in faults if name is None else ():
        logger.error("Not reconciled: %s", fault)
    names = list(map(str, mappings))
    at = Bookmark(**{**bookmark, "tally": Tally(**bookmark["tally"])}) if bookmark and name in names else Bookmark()
    pause = time.monotonic() + TASK_SECONDS
    for mapping in mappings[names.index(name) if name in names else 0 :]:
        try:
            while not at.done:
                step(mapping, at, Scope())
                if spread and time.monotonic() >= pause:
                    if workers.send(reconcile, str(mapping), asdict(at)):
                        return
                    spread = False
        except Exception:
            logger.exception("Could not reconcile %s.", mapping)
        at.tally.log(mapping)
        at = Bookmark()
    (rebuilding.refresh if spread else rebuilding.rebuild)(students_to_replay())
