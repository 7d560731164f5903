"""One training run at a time for each curriculum. A lease is short, so a killed run blocks the next only briefly."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.db import DatabaseError, connections
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from kt_plugin.errors import Conflict
from kt_plugin.models import Curriculum, RunStatus, TrainingRun, sql

logger = logging.getLogger("kt_plugin")

LEASE = timedelta(seconds=20)


class AlreadyTraining(Conflict):
    """Another run holds the curriculum's lease."""


def start_run(curriculum: int) -> TrainingRun:
    now = timezone.now()
    with sql.writing():
        # Taken before the run is inserted, whose foreign key would share-lock the row on MySQL and deadlock two starts.
        free = Curriculum.objects.filter(Q(lease_until=None) | Q(lease_until__lt=now), pk=curriculum)
        if not free.update(lease_until=now + LEASE):
            raise AlreadyTraining(_("This curriculum is being trained already."))
        TrainingRun.objects.filter(curriculum=curriculum, status__in=TrainingRun.UNDER_WAY).update(
            status=RunStatus.INTERRUPTED, finished_at=now, error=_("The run went silent, and a later one took over.")
        )
        run = TrainingRun.objects.create(curriculum_id=curriculum)
        Curriculum.objects.filter(pk=curriculum).update(lease_run=run.pk)
    return run


def held_by(run: TrainingRun) -> QuerySet[Curriculum]:
    """The run's curriculum, unless a later run has taken over. A run writes to it only through this."""
    return Curriculum.objects.filter(pk=run.curriculum_id, lease_run=run.pk)


def renew(run: TrainingRun) -> bool:
    return bool(held_by(run).update(lease_until=timezone.now() + LEASE))


def end_run(run: TrainingRun, status: RunStatus, error: str = "") -> None:
    now = timezone.now()
    with sql.writing():
        checked = {"checked_at": now} if status == RunStatus.DONE else {}
        if held_by(run).update(lease_run=None, lease_until=None, **checked):
            TrainingRun.objects.filter(pk=run.pk).update(status=status, error=error, finished_at=now)


@contextmanager
def working_on(run: TrainingRun) -> Iterator[None]:
    """Keep the lease for as long as this process is alive and in the block, and record a failure on the run."""
    stop = threading.Event()

    def keep_renewing() -> None:
        while not stop.wait(LEASE.total_seconds() / 4):
            try:
                renew(run)
            except DatabaseError:
                logger.warning("Could not renew the lease of run %s.", run.pk, exc_info=True)
            finally:
                connections.close_all()

    # Inside the caller's transaction the lease is not visible to others, and its row lock excludes them.
    if not sql.connection().in_atomic_block:
        threading.Thread(target=keep_renewing, daemon=True).start()
    try:
        yield
    except BaseException as error:
        end_run(run, RunStatus.FAILED, f"{type(error).__name__}: {error}")
        raise
    finally:
        stop.set()
