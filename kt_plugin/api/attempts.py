"""Recording and regrading answers."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from django.utils.translation import gettext as _

from kt_plugin.errors import InvalidInput, NotFound
from kt_plugin.models import Attempt, sql
from kt_plugin.models.lookups import find_attempt, find_course
from kt_plugin.services.attempts import recording


def record_attempt(
    *,
    course: Any,
    student: Any,
    problem: Any = None,
    correct: bool | None = None,
    score: float | None = None,
    skills: Iterable[str] | str | None = None,
    timestamp: datetime | None = None,
    duration: float | None = None,
    attempt_number: int | None = None,
    hints: int | None = None,
    response: str | float | None = None,
    event_id: Any = None,
    student_name: str = "",
) -> Attempt:
    """Store an answer, creating whatever is new, and update the student once the caller's transaction commits.

    A repeated `event_id` returns the stored attempt, or raises `Conflict` if a supplied value differs.
    """
    return recording.record(locals()).attempt


def record_attempts(*, answers: Iterable[Mapping[str, Any]]) -> list[Attempt]:
    """Store up to 1,000 answers, each a dict of `record_attempt`'s arguments: all of them, or none."""
    if not isinstance(answers, Iterable):
        raise InvalidInput(_("answers must be a list."), "answers")
    return [recorded.attempt for recorded in recording.record_batch(answers)]


@sql.writing()
def regrade(
    *,
    course: Any = None,
    event_id: Any = None,
    attempt: Attempt | None = None,
    correct: bool | None = None,
    score: float | None = None,
) -> Attempt:
    """Change the mark of an `attempt`, or of the `course`'s attempt with this `event_id`."""
    if attempt is None:
        return recording.regrade(find_attempt(find_course(course), event_id), correct=correct, score=score)
    try:
        # It may have been regraded, or moved, since the caller loaded it.
        attempt.refresh_from_db()
    except Attempt.DoesNotExist:
        raise NotFound(_("That attempt is no longer stored.")) from None
    return recording.regrade(attempt, correct=correct, score=score)
