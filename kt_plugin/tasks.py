"""The Celery tasks. Each is idempotent, and none needs a result backend."""

from datetime import time
from typing import Any

from celery import current_app, shared_task
from celery.schedules import crontab

from kt_plugin import mailing
from kt_plugin import nightly as nightly_job
from kt_plugin.conf import options
from kt_plugin.reports import analyses
from kt_plugin.services.states import rebuilding
from kt_plugin.services.training import leases, trainer
from kt_plugin.sources.files import staging
from kt_plugin.sources.orm import backfill


@shared_task(name="kt_plugin.nightly", ignore_result=True)
def nightly() -> None:
    nightly_job.nightly()


# The lease may be a killed run's, so one more try follows when it has had time to lapse.
@shared_task(
    name="kt_plugin.train",
    ignore_result=True,
    autoretry_for=(leases.AlreadyTraining,),
    throws=(leases.AlreadyTraining,),
    max_retries=1,
    default_retry_delay=leases.LEASE.total_seconds() + 1,
)
def train(curriculum_id: int, force: bool = False) -> None:
    trainer.train(curriculum_id, force)


@shared_task(name="kt_plugin.rebuild_chunk", ignore_result=True)
def rebuild_chunk(run_id: int, students: list[int]) -> None:
    trainer.rebuild_chunk(run_id, students)


@shared_task(name="kt_plugin.replay_students", ignore_result=True)
def replay_students(students: list[int]) -> None:
    rebuilding.replay_students(students)


@shared_task(name="kt_plugin.analyse", ignore_result=True)
def analyse(kind: str, course: int) -> None:
    analyses.analyse(kind, course)


@shared_task(name="kt_plugin.run_upload", ignore_result=True)
def run_upload(upload_id: int, job: int, language: str | None) -> None:
    staging.run_upload(upload_id, job, language)


@shared_task(name="kt_plugin.sync_lti_course", ignore_result=True)
def sync_lti_course(pk: int) -> None:
    from kt_plugin.lti import syncing

    syncing.sync_lti_course(pk)


@shared_task(name="kt_plugin.reconcile", ignore_result=True)
def reconcile(mapping: str | None = None, bookmark: dict[str, Any] | None = None) -> None:
    backfill.reconcile(mapping, bookmark)


@shared_task(
    name="kt_plugin.send_weekly_emails",
    ignore_result=True,
    autoretry_for=(mailing.StillTraining,),
    max_retries=mailing.LONGEST_WAIT // mailing.BETWEEN_LOOKS + 1,
    default_retry_delay=mailing.BETWEEN_LOOKS,
)
def send_weekly_emails(night_began: float | None = None) -> None:
    mailing.send_weekly_emails(night_began)


if nightly_at := options().NIGHTLY_AT:
    _at = time.fromisoformat(nightly_at)
    current_app.add_periodic_task(crontab(hour=_at.hour, minute=_at.minute), nightly.s(), name="kt_plugin.nightly")
