"""Brings attempts into step with rows of a source. Saves, deletions and the backfill all come through here."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import lru_cache
from hashlib import blake2b
from typing import Any, NamedTuple

from django.db import IntegrityError, OperationalError, transaction
from django.db.models import QuerySet

from kt_plugin import limits
from kt_plugin.errors import InvalidInput
from kt_plugin.models import sql
from kt_plugin.models.attempts import clean_mark
from kt_plugin.models.fields import clean_count, clean_key, clean_number, clean_skill_keys, clean_time
from kt_plugin.services.content import ProblemKey
from kt_plugin.sources.orm import mirroring as attempts
from kt_plugin.sources.orm import rows as host
from kt_plugin.sources.orm.mappings import HostMapping
from kt_plugin.sources.orm.mirroring import HostAnswer
from kt_plugin.sources.orm.rows import Entries, Scope, Tally

TRIES = 4


class Differences(NamedTuple):
    new: list[HostAnswer]
    changed: list[HostAnswer]
    # Origins of the attempts whose row is there, but is no longer a graded answer.
    withdrawn: list[str]
    seen: Collection[str]
    tally: Tally


class Synced(NamedTuple):
    tally: Tally
    # Marked stale, and still to be replayed.
    students: set[int]
    # Keys of rows whose attempts are to be removed, if the caller sees fit.
    withdrawn: list[str]


def origin(source: HostMapping, row: str) -> str:
    return f"{source.name}:{row}"


def row_of(origin: str) -> str:
    return origin.partition(":")[2]


@contextmanager
def writing(scope: Scope) -> Iterator[None]:
    """A dry run does the work and rolls it back, so that its counts are those of a real one."""
    with sql.writing():
        yield
        if scope.dry_run:
            transaction.set_rollback(True, sql.alias())


def load(source: HostMapping, rows: QuerySet[Any], scope: Scope) -> Synced:
    """Add and change attempts as history, and remove none. Rows that are in step cost no lock and no write."""

    def attempt(wary: bool) -> Synced:
        found = _compare(source, rows, scope)
        students: set[int] = set()
        if found.new or found.changed:
            with writing(scope):
                changed = _compare_locked(source, [row_of(each.origin) for each in found.changed], scope).changed
                to_add, to_change = (_place(each, wary, past=True) for each in (found.new, changed))
                if not scope.dry_run:
                    students = attempts.change(to_change) | attempts.add_past(to_add)
            found.tally.added, found.tally.changed = len(to_add), len(to_change)
        return Synced(found.tally, students, [row_of(each) for each in found.withdrawn])

    return _patiently(attempt)


def follow(source: HostMapping, keys: list[str], just_made: Collection[str] = ()) -> Synced:
    """Add, change and remove the attempts of these rows, which may be gone. What is added counts as live."""

    def attempt(wary: bool) -> Synced:
        with sql.writing():
            found = _compare_locked(source, keys, Scope(), {origin(source, key) for key in just_made})
            to_add, to_change = (_place(each, wary, past=False) for each in (found.new, found.changed))
            attempts.add_live(to_add)
            students = attempts.change(to_change) | attempts.remove(found.withdrawn)
        found.tally.added, found.tally.changed, found.tally.removed = len(to_add), len(to_change), len(found.withdrawn)
        return Synced(found.tally, students, [])

    return _patiently(attempt)


def _patiently(attempt: Callable[[bool], Synced]) -> Synced:
    """Another process may store the same answer first, or an import may have. The next try looks for both."""
    for number in range(TRIES - 1):
        try:
            return attempt(number > 0)
        except (IntegrityError, OperationalError):
            continue
    return attempt(True)


def _place(answers: list[HostAnswer], wary: bool, *, past: bool) -> list[attempts.Placed]:
    placed = attempts.place(answers, past=past) if answers else []
    return attempts.without_imported(placed) if wary else placed


def _compare_locked(source: HostMapping, keys: list[str], scope: Scope, just_made: Collection[str] = ()) -> Differences:
    """The host is read after the attempts are locked, so the last of two writers writes the latest values."""
    whole = Differences([], [], [], (), Tally())
    for batch in sql.batches(keys):
        stored = attempts.digests((origin(source, key) for key in batch), lock=True)
        found = _compare(source, source.rows().filter(pk__in=batch), scope, stored, just_made)
        whole.new.extend(found.new)
        whole.changed.extend(found.changed)
        whole.withdrawn.extend([*found.withdrawn, *(stored.keys() - found.seen)])
        whole.tally.add(found.tally)
    return whole


def _compare(
    source: HostMapping,
    rows: QuerySet[Any],
    scope: Scope,
    stored: dict[str, int] | None = None,
    just_made: Collection[str] = (),
) -> Differences:
    read = {origin(source, key): entries for key, entries in host.read(source, rows).items()}
    stored = attempts.digests(read) if stored is None else stored
    tally, differing, withdrawn = Tally(rows=len(read)), [], []
    for known_as, entries in read.items():
        try:
            if isinstance(entries, Exception):
                raise entries
            values = _merged(entries)
            if not _is_graded_answer(values):
                withdrawn += [known_as] * (known_as in stored)
            elif (digest := _digest(values)) != stored.get(known_as):
                answer = _checked(known_as, digest, values)
                if scope.covers(answer.person[0]) and _is_since(answer, scope):
                    differing.append(answer)
        except Exception as error:
            tally.fail(row_of(known_as), error)
    differing = attempts.without_erased(differing, just_made) if differing else []
    new = [answer for answer in differing if answer.origin not in stored]
    return Differences(new, [answer for answer in differing if answer.origin in stored], withdrawn, read.keys(), tally)


def _merged(entries: Entries) -> dict[str, Any]:
    values = entries[0]
    if "skills" in values:
        values["skills"] = sorted({skill for entry in entries for skill in host.several(entry["skills"])}, key=str)
    return values


def _is_graded_answer(values: dict[str, Any]) -> bool:
    graded = values.get("correct") is not None or values.get("score") is not None
    return graded and values["course"] not in (None, "") and values["student"] not in (None, "")


def _is_since(answer: HostAnswer, scope: Scope) -> bool:
    return scope.since is None or (answer.timestamp is not None and answer.timestamp >= scope.since)


def _digest(values: dict[str, Any]) -> int:
    """Tells whether the host's row has changed. A new name, or a problem's new skills, change no answer."""
    about_others = ("student_name",) if values.get("problem") in (None, "") else ("student_name", "skills")
    facts = [value for key, value in values.items() if key not in about_others]
    return int.from_bytes(blake2b(repr(facts).encode(), digest_size=8).digest(), signed=True)


@lru_cache(maxsize=20_000, typed=True)
def _course(key: Any) -> str:
    return clean_key(key, "course")


@lru_cache(maxsize=20_000, typed=True)
def _problem(key: Any, *given: Any) -> tuple[ProblemKey, tuple[str, ...]]:
    skills = skill_keys(given)
    if key in (None, "") and not skills:
        raise InvalidInput("It has neither a problem nor a skill.")
    return ProblemKey.of(None if key in (None, "") else clean_key(key, "problem"), skills), skills


def skill_keys(given: Collection[Any]) -> tuple[str, ...]:
    """Text may hold several keys, joined as in a log file."""
    return clean_skill_keys([key for each in given for key in clean_skill_keys(clean_key(each, "skills"))])


def _checked(known_as: str, digest: int, values: dict[str, Any]) -> HostAnswer:
    time, duration, number, hints = map(values.get, ("timestamp", "duration", "attempt_number", "hints"))
    if isinstance(duration, timedelta):
        duration = duration.total_seconds()
    return HostAnswer(
        known_as,
        digest,
        (_course(values["course"]), host.person(values["student"])),
        host.title(values.get("student_name"), "student_name"),
        *_problem(values.get("problem"), *values.get("skills", ())),
        *clean_mark(values.get("correct"), values.get("score")),
        None if time is None else clean_time(time),
        None if duration is None else clean_number(duration, "duration", -limits.MAX_DURATION, limits.MAX_DURATION),
        None if number is None else clean_count(number, "attempt_number", 1),
        None if hints is None else clean_count(hints, "hints", 0),
    )
