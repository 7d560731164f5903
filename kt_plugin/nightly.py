"""The job that runs every night."""

import logging
import time

from kt_plugin import mailing
from kt_plugin.conf import options
from kt_plugin.models import Curriculum
from kt_plugin.services import subscriptions, workers
from kt_plugin.services.attempts import recording
from kt_plugin.services.people import erased
from kt_plugin.services.training import trainer
from kt_plugin.sources.files import staging
from kt_plugin.sources.orm import backfill
from kt_plugin.sources.orm.mappings import configuration

logger = logging.getLogger("kt_plugin")


def prepare(*, spread: bool = False) -> None:
    """What comes before training, for the whole site."""
    staging.expire()
    erased.keep_keys()
    recording.store_waiting()
    if options().LTI_KEY_FILE:
        from kt_plugin.lti import syncing

        syncing.sync_all(spread=spread)
    try:
        if configuration().mappings and not (spread and workers.send(backfill.reconcile)):
            backfill.reconcile(spread=False)
    except Exception:
        logger.exception("Could not reconcile the host's records. Training goes ahead.")


def nightly() -> None:
    """Start one run for each curriculum that has new data or unfinished work, and then the weekly email."""
    began = time.time()
    prepare(spread=True)
    for curriculum in Curriculum.objects.order_by("pk"):
        try:
            if trainer.check_for_work(curriculum):
                workers.submit(trainer.train, curriculum.pk)
        except Exception:
            logger.exception("Could not train curriculum %s.", curriculum.pk)
    if mailing.due(subscriptions.week_due()).exists() and not workers.send(mailing.send_weekly_emails, began):
        mailing.send_weekly_emails()
