"""What a student's standing on a skill is called, and by which criterion. `engine.status` has the rules."""

import numpy as np
from django.db import models
from django.utils.translation import gettext_lazy as _

from kt_plugin.conf import options
from kt_plugin.engine.status import Criterion
from kt_plugin.models import Course


class Status(models.TextChoices):
    TOO_EARLY = "too_early", _("Too early to say")
    NEEDS_HELP = "needs_help", _("Needs help")
    CLOSE = "close", _("Close")
    MASTERED = "mastered", _("Mastered")


# By `engine.status.Level`.
STATUSES = list(Status)


def criteria(mastered_from: np.ndarray, close_from: np.ndarray) -> Criterion:
    """From courses' own thresholds, which are NaN where the site's hold."""
    site = options()
    thresholds = np.nan_to_num(mastered_from, nan=site.MASTERED_FROM), np.nan_to_num(close_from, nan=site.CLOSE_FROM)
    mastered, close = (np.rint(100 * each).astype(np.uint8) for each in thresholds)
    return Criterion(mastered, close, site.MIN_ATTEMPTS)


def criterion_of(course: Course) -> Criterion:
    mastered, close, attempts = criteria(*np.array([course.mastered_from, course.close_from], float))
    return Criterion(int(mastered), int(close), attempts)
