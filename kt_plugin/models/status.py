"""What a mastery estimate is called."""

import numpy as np
from django.db import models
from django.utils.translation import gettext_lazy as _

from kt_plugin.conf import options


class Status(models.TextChoices):
    TOO_EARLY = "too_early", _("Too early to say")
    NEEDS_HELP = "needs_help", _("Needs help")
    CLOSE = "close", _("Close")
    MASTERED = "mastered", _("Mastered")


STATUSES = list(Status)


def status_codes(progress: np.ndarray) -> np.ndarray:
    """For each PROGRESS row, its place in `STATUSES`."""
    levels = 1 + (progress["mastery"] >= options().CLOSE_AT) + (progress["mastery"] >= options().MASTERED_AT)
    return np.where(progress["attempts"] < options().MIN_ATTEMPTS, 0, levels)


def has_status(progress: np.ndarray, status: Status) -> np.ndarray:
    return status_codes(progress) == STATUSES.index(status)
