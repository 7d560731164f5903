"""Cuts a log's times, in seconds since 1970, at the ends of days in the site's time zone."""

from datetime import date, datetime

import numpy as np
from django.utils import timezone

from kt_plugin.engine.log import run_starts
from kt_plugin.models.fields import clean_cutoff, in_seconds

DAY, QUARTER_HOUR = 86_400, 900
MOST_PERIODS = 26
RECENT_DAYS = 28


def day_of(seconds: float) -> date:
    return datetime.fromtimestamp(seconds, timezone.get_default_timezone()).date()


def _end_of(day: date) -> float:
    return in_seconds(clean_cutoff(day))


def ends(times: np.ndarray) -> np.ndarray:
    """Of each day with an answer or, where those are many, of an even choice of them that includes the last."""
    quarters = np.unique(times[~np.isnan(times)] // QUARTER_HOUR)
    days = sorted({day_of(quarter * QUARTER_HOUR) for quarter in quarters.tolist()})
    step = -(-len(days) // MOST_PERIODS) or 1
    return np.array([_end_of(day) for day in days[::-step]][::-1], float)


def recently(answers: np.ndarray) -> float:
    """The start of the class's last four weeks, or of the later half of a shorter log. NaN if there are no times.

    The answers are `in_order`. The class's last day is one that a quarter of it worked up to, so one late resit is not.
    """
    dated = answers[~np.isnan(answers["time"])]
    if not len(dated):
        return np.nan
    starts = np.flatnonzero(run_starts(dated["student"]))
    first = np.quantile(dated["time"][starts], 0.25, method="lower")
    last = np.quantile(np.maximum.reduceat(dated["time"], starts), 0.75, method="higher")
    return np.ceil(_end_of(day_of(max(last - RECENT_DAYS * DAY, (first + last) / 2))))
