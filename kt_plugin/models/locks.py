"""Row locks, always taken in this order: a curriculum's import lock, its own lock, states, students and problems.

Whatever adds, moves or removes students, problems or tags holds the curriculum's lock, and an answer that brings
nothing new holds none. A log's import can take minutes, so it holds only the import lock: live answers go on beside it,
and whatever moves or removes things waits. SQLite has one lock for everything, which `sql.writing` takes.
"""

import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from django.db import OperationalError, models

from kt_plugin.models import sql

P = ParamSpec("P")
T = TypeVar("T")

# How long a host's transaction tries for a lock.
PATIENCE_SECONDS = 3.0
POLL_SECONDS = 0.01
GIVE_WAY_SECONDS, GIVE_WAY_TRIES = 0.5, 100
# Stands for a curriculum while a course that has none yet is made.
NEW_COURSES = 0
# PostgreSQL's codes for a failure to serialise, a deadlock and a lock timeout.
CONTENTION = ("40001", "40P01", "55P03")

_deadline: ContextVar[float | None] = ContextVar("deadline", default=None)
_giving_way = ContextVar("giving_way", default=False)
_gave_up_at = ContextVar("gave_up_at", default=-PATIENCE_SECONDS)


class CurriculumLock(models.Model):
    """A row of its own, since on MySQL a lock on the curriculum's would stop whatever refers to it."""

    # The curriculum's id, or minus that for its import lock.
    id = models.BigIntegerField(primary_key=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Lock of curriculum {self.pk}"


class Busy(Exception):
    """A lock could not be had without queueing. The transaction is still sound."""


@contextmanager
def without_blocking() -> Iterator[None]:
    """For work inside the host's transaction. A transaction that never queues for a lock is in no deadlock."""
    now = time.monotonic()
    # The rest of a submission does not each wait as long again.
    token = _deadline.set(now + PATIENCE_SECONDS * (now > _gave_up_at.get() + PATIENCE_SECONDS))
    try:
        yield
    except Busy:
        _gave_up_at.set(time.monotonic())
        raise
    except OperationalError as error:
        cause: Any = error.__cause__
        code = getattr(cause, "sqlstate", None) or getattr(cause, "pgcode", None)
        if code in CONTENTION or getattr(cause, "sqlite_errorname", "").startswith("SQLITE_BUSY"):
            _gave_up_at.set(time.monotonic())
            raise Busy from error
        raise
    finally:
        _deadline.reset(token)


def _has_row_locks() -> bool:
    return bool(sql.connection().features.has_select_for_update)


def _select(model: Any, ids: Collection[int], mode: str, deadline: float | None) -> int:
    """Lock the rows, and count those that exist. With a deadline, it tries again and again, and never queues."""
    rows = f"SELECT id FROM {model._meta.db_table} WHERE id IN {sql.id_list(ids)} ORDER BY id"
    if deadline is None:
        return len(sql.fetch(f"{rows} {mode}"))
    while (count := len(sql.fetch(f"{rows} {mode} SKIP LOCKED"))) < len(ids) and count < len(sql.fetch(rows)):
        if time.monotonic() > deadline:
            raise Busy
        time.sleep(POLL_SECONDS)
    return count


def _lock(ids: Iterable[int]) -> None:
    for pk in sorted(set(ids)) if _has_row_locks() else ():
        if not _select(CurriculumLock, [pk], "FOR UPDATE", _deadline.get()):
            sql.insert(CurriculumLock, ["id"], [(pk,)], or_update="id")


def lock_imports(curricula: Collection[int]) -> None:
    _lock(-pk for pk in curricula)


def lock_curricula(curricula: Collection[int]) -> None:
    # A host's transaction must not queue on a key that an import has yet to commit.
    if _deadline.get() is not None:
        lock_imports(curricula)
    _lock(curricula)


def lock_both(curricula: Collection[int]) -> None:
    lock_imports(curricula)
    _lock(curricula)


def lock_new_courses() -> None:
    """Two hosts' transactions would otherwise queue on the index of keys."""
    if _deadline.get() is not None:
        _lock([NEW_COURSES])


def lock_rows(model: Any, ids: Collection[int]) -> None:
    """Before students or problems are deleted: wait for the answers that transactions under way have given them."""
    if _has_row_locks() and ids:
        deadline = _deadline.get() or (time.monotonic() + GIVE_WAY_SECONDS if _giving_way.get() else None)
        _select(model, ids, "FOR UPDATE", deadline)


def keep_rows(model: Any, ids: Collection[int], *, has_events: bool = False) -> bool:
    """Inside a transaction, keep the rows from being deleted before it commits. False if one is gone already."""
    database, deadline = sql.connection(), _deadline.get()
    if not (_has_row_locks() and database.in_atomic_block and ids):
        return True
    if database.vendor == "postgresql":
        mode = "FOR KEY SHARE"
    elif has_events and deadline:
        # Two that insert one event id would queue on its index, and InnoDB ends a deadlock with a whole transaction.
        mode = "FOR UPDATE"
    else:
        mode = "LOCK IN SHARE MODE" if database.mysql_is_mariadb else "FOR SHARE"
    return _select(model, ids, mode, deadline) == len(ids)


def giving_way(job: Callable[P, T]) -> Callable[P, T]:
    """For a job that is one transaction, and waits in `lock_rows` for hosts, which may come to want its other locks.

    Rather than deadlock with one, it lets go of everything and starts again.
    """

    @wraps(job)
    def run(*arguments: P.args, **keywords: P.kwargs) -> T:
        database = sql.connection()
        # InnoDB keeps the locks of a savepoint that is rolled back.
        if not (_giving_way.get() or _deadline.get() or (database.vendor == "mysql" and database.in_atomic_block)):
            token = _giving_way.set(True)
            try:
                for _try in range(GIVE_WAY_TRIES):
                    with suppress(Busy):
                        return job(*arguments, **keywords)
                    time.sleep(5 * POLL_SECONDS)
            finally:
                _giving_way.reset(token)
        return job(*arguments, **keywords)

    return run


def now_or_after_commit(job: Callable[[], T]) -> T | None:
    """Run the job in a transaction. Inside the host's, a job that would have to queue follows the commit instead."""
    if not sql.connection().in_atomic_block:
        return sql.retrying(job)
    try:
        with without_blocking(), sql.writing():
            return job()
    except Busy:
        sql.after_commit(sql.retrying, job)
        return None
