"""The job that runs every night."""

import logging

from kt_plugin.models import Curriculum
from kt_plugin.models.changes import night_began
from kt_plugin.services import training, workers
from kt_plugin.services.importing import staging

logger = logging.getLogger("kt_plugin")


def prepare(*, spread: bool = False) -> None:
    """What comes before training, for the whole site."""
    staging.expire()
    # Training must go ahead whatever becomes of this.
    night_began.send_robust(None, spread=spread)


def nightly() -> None:
    """Start one run for each curriculum that has new data or unfinished work."""
    prepare(spread=True)
    for curriculum in Curriculum.objects.order_by("pk"):
        try:
            if training.check_for_work(curriculum):
                workers.submit(training.train, curriculum.pk)
        except Exception:
            logger.exception("Could not train curriculum %s.", curriculum.pk)
