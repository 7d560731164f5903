"""Whether training keeps up, and how the predictions fare in real use."""

from datetime import timedelta
from typing import Any

import numpy as np
from django.db.models import QuerySet
from django.utils import timezone

from kt_plugin.conf import options
from kt_plugin.engine import metrics
from kt_plugin.models import Attempt, Course, Curriculum
from kt_plugin.reports.recent import recent_attempts

RECENT_ANSWERS = 20_000


def is_overdue(curriculum: Curriculum) -> bool:
    """Whether it has answers, and no nightly job has seen to it lately."""
    since = curriculum.checked_at or curriculum.created_at
    late = timezone.now() - since > timedelta(hours=options().OVERDUE_HOURS)
    return late and Attempt.objects.filter(course__curriculum=curriculum).exists()


def live_accuracy(courses: QuerySet[Course] | list[Course]) -> dict[str, Any]:
    """What was predicted before the latest live answers, against what happened: scores, `attempts`, `calibration`."""
    served = recent_attempts(courses).filter(retry=False, probability__isnull=False)
    rows = np.array(list(served.values_list("correct", "probability")[:RECENT_ANSWERS]), float).reshape(-1, 2)
    correct, probability = rows[:, 0] > 0, rows[:, 1]
    calibration = metrics.calibration(correct, probability)
    return {"attempts": len(rows), **metrics.scores(correct, probability), "calibration": calibration}
