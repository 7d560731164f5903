"""Row locks, always taken in this order: a curriculum's import lock, its own lock, states, students and problems.

Whatever adds, moves or removes students, problems or tags holds the curriculum's lock, and an answer that brings
nothing new holds none. A log's import can take minutes, so it holds only the import lock: live answers go on beside it,
and whatever moves or removes things waits. SQLite has one lock for everything, which `sql.writing` takes.
"""

import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from django.db import OperationalError, models

from kt_plugin.models import sql

# How long a host's transaction tries for a lock.
PATIENCE_SECONDS = 3.0
POLL_SECONDS = 0.01
# Stands for a curriculum while a course that has none yet is made.
NEW_COURSES = 0
# PostgreSQL's codes for a failure to serialise, a deadlock and a lock timeout.
CONTENTION = ("40001", "40P01", "55P03")

_deadline: ContextVar[float | None] = ContextVar("deadline", default=None)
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
    """A lock could not be had `without_blocking`. The transaction is still sound."""


@contextmanager
def without_blocking() -> Iterator[None]:
    """For work inside the host's transaction. A transaction that never queues for a lock is in no deadlock."""
    now = time.monotonic()
    # The rest of a submission does not each wait as long again.
    token = _deadline.set(now + PATIENCE_SECONDS * (now > _gave_up_at.get() + PATIENCE_SECONDS))
    try:
        yield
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


def _lock(ids: Iterable[int]) -> None:
    deadline = _deadline.get()
    for pk in sorted(set(ids)) if _has_row_locks() else ():
        row = CurriculumLock.objects.filter(pk=pk)
        while deadline is not None and not row.select_for_update(skip_locked=True) and row.exists():
            if time.monotonic() > deadline:
                _gave_up_at.set(time.monotonic())
                raise Busy
            time.sleep(POLL_SECONDS)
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


def lock_rows(model: Any, ids: Iterable[int]) -> None:
    """Before students or problems are deleted: wait for the answers that transactions under way have given them."""
    for batch in sql.batches(sorted(ids)) if _has_row_locks() else ():
        list(model.objects.filter(pk__in=batch).order_by("pk").select_for_update().values_list("pk"))


def keep_rows(model: Any, ids: Collection[int]) -> bool:
    """Inside a transaction, keep the rows from being deleted before it commits. False if one is, or may be, gone."""
    database = sql.connection()
    if not (_has_row_locks() and database.in_atomic_block):
        return True
    if database.vendor == "postgresql":
        mode = "FOR KEY SHARE"
    else:
        mode = "LOCK IN SHARE MODE" if database.mysql_is_mariadb else "FOR SHARE"
    skip = "" if _deadline.get() is None else " SKIP LOCKED"
    return len(sql.fetch(f"SELECT id FROM {model._meta.db_table} WHERE id IN {sql.id_list(ids)} {mode}{skip}")) == len(
        ids
    )
