"""One student on one skill, with all that a page says about it."""

from datetime import datetime
from typing import NamedTuple

import numpy as np

from kt_plugin.engine.status import keeps_failing, mean_score
from kt_plugin.models.fields import from_epoch
from kt_plugin.models.status import STATUSES, Status
from kt_plugin.reports.mastery import Progress


class Standing(NamedTuple):
    status: Status
    # The status that proficiency alone would give.
    leaning: Status
    # These three are as in `engine.status.Judged`.
    rule: int
    run: int
    is_stuck: bool
    keeps_failing: bool
    is_stale: bool
    mean_score: float
    skill: int
    proficiency: float
    proficiency_low: float
    proficiency_high: float
    mastery: float
    attempts: int
    right: int
    total_score: float
    last_time: float
    failed_tries: int

    @classmethod
    def of(cls, progress: Progress) -> list["Standing"]:
        rows, stored = progress.rows, cls._fields[cls._fields.index("skill") :]
        columns = (
            *progress.judged,
            keeps_failing(rows),
            np.isin(progress.students, list(progress.stale)),
            mean_score(rows),
            *(rows[name] for name in stored),
        )
        return [
            cls(STATUSES[level], STATUSES[leaning], *rest)
            for level, leaning, *rest in zip(*(column.tolist() for column in columns), strict=True)
        ]

    @property
    def is_early(self) -> bool:
        return self.status == Status.TOO_EARLY

    @property
    def has_partial_credit(self) -> bool:
        return self.total_score != self.right

    @property
    def last_answer(self) -> datetime | None:
        return from_epoch(self.last_time)
