"""Works out a learner's submissions to a problem from the states that the platform has saved for it."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from math import isclose
from typing import Any


@dataclass
class Try:
    # The state's `last_submission_time` and `attempts`, which together tell one submission from another.
    stamp: str
    number: int
    time: datetime
    mark: float


def share(earned: float | None, possible: float | None) -> float | None:
    """Extra credit and penalties are cut off. None if there was nothing to earn."""
    return None if earned is None or not possible else min(max(earned / possible, 0.0), 1.0)


def _mark(score: Any) -> float | None:
    """The platform stores a score as a dict or as a pair."""
    pair = (score["raw_earned"], score["raw_possible"]) if isinstance(score, dict) else score
    return share(*pair) if pair else None


def from_states(rows: Iterable[tuple[datetime, Any]]) -> list[Try]:
    """From the time of each saved row, and the row with its `state`, `grade` and `max_grade`, oldest first."""
    tries: list[Try] = []
    last_score, last_marks = None, list[float | None]()
    for saved, row in rows:
        state, grade = json.loads(row.state or "{}"), share(row.grade, row.max_grade)
        # Under "highest score" and its like, the score is of all the tries, and only the history has each one's own.
        score, marks = _mark(state.get("score")), [_mark(each) for each in state.get("score_history") or ()]
        stamp, number = state.get("last_submission_time") or "", state.get("attempts", 0)
        # A learner's Reset clears `done`, and sets the score to 0.
        if not state.get("done"):
            continue
        # Staff can set the count back to 0.
        if not (tries and stamp == tries[-1].stamp and number in (0, tries[-1].number)):
            score = grade if score is None else score
            mark = marks[-1] if len(marks) > 1 else score
            if number and mark is not None:
                tries.append(Try(stamp, number, datetime.fromisoformat(stamp) if stamp else saved, mark))
        # Saving a draft changes only the score, and the next submission's grade is written before its state.
        elif score is None or grade is None or not isclose(score, grade, abs_tol=1e-6):
            continue
        elif marks != last_marks and len(marks) == len(last_marks):
            for each, mark in zip(reversed(tries), reversed(marks), strict=False):
                each.mark = each.mark if mark is None else mark
        elif score != last_score:
            tries[-1].mark = score
        last_score, last_marks = score, marks
    return tries
