"""Inserts past answers by the thousand. The caller marks their students stale, and replays them after the commit."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from django.conf import settings
from django.utils import timezone

from kt_plugin.models import Attempt, Pending, sql
from kt_plugin.models.attempts import DETAILS
from kt_plugin.services.attempts.answer import Placed

MANY = 20_000
# What a table of answers holds for a count that is not known.
UNKNOWN = {"attempt_number": 0, "hints": -1}


def on_database_clock(times: pd.Series) -> np.ndarray:
    """Times as the database keeps them, with no zone. Those that have none are taken to be so already."""
    if times.dt.tz is not None:
        zone = sql.connection().timezone if settings.USE_TZ else timezone.get_default_timezone()
        times = times.dt.tz_convert(zone).dt.tz_localize(None)
    return times.to_numpy("datetime64[us]")


def _time_texts(times: np.ndarray) -> list[str | None]:
    """As Django writes them, since SQLite compares times as text."""
    texts = np.datetime_as_string(times).tolist()
    return [None if text == "NaT" else text.replace("T", " ").removesuffix(".000000") for text in texts]


def _where(known: Any, values: np.ndarray) -> list[Any]:
    return np.where(known, values, np.array(None)).tolist()


def insert_attempts(
    course: int | None, answers: pd.DataFrame, imported_by: int | None = None, **more: Sequence[Any]
) -> None:
    """`answers` has checked values in the columns of `formats.logs.Log.table`, with ids for student and problem.

    `more` has further columns, ready for the driver. With no `course`, `course_id` is among them.
    """
    names = ("score", "duration", "attempt_number", "hints", "response", "event_id")
    score, duration, number, hints, response, event = (answers[name].to_numpy() for name in names)
    same = {"course_id": course, "imported_by_id": imported_by, "pending": Pending.NO.value}
    columns = {
        **{name: [value] * len(answers) for name, value in same.items()},
        "student_id": answers["student"].tolist(),
        "problem_id": answers["problem"].tolist(),
        "correct": (score == 1).tolist(),
        "retry": (number > 1).tolist(),
        "score": _where((score > 0) & (score < 1), score),
        "duration": _where(~np.isnan(duration), duration),
        "attempt_number": _where(number > 0, number),
        "hints": _where(hints >= 0, hints),
        "response": _where(response != "", response),
        "event_id": _where(event != "", event),
        "timestamp": _time_texts(on_database_clock(answers["timestamp"])),
        **more,
    }
    # The drivers' time goes on each value, NULL included.
    columns = {name: values for name, values in columns.items() if values.count(None) < len(values)}
    sql.insert(Attempt, list(columns), list(zip(*columns.values(), strict=True)))


def insert_placed(placed: Sequence[Placed]) -> None:
    answers, courses, students, problems, _tags = zip(*placed, strict=True)
    given = {name: [answer.details[name] for answer in answers] for name in DETAILS}
    times, responses = given.pop("timestamp"), given.pop("response")
    table = pd.DataFrame(given, dtype=float).fillna(UNKNOWN).astype(dict.fromkeys(UNKNOWN, int))
    table = table.assign(
        student=students,
        problem=problems,
        score=[answer.score or float(answer.correct) for answer in answers],
        timestamp=pd.to_datetime(pd.Series(times, dtype=object), utc=settings.USE_TZ),
        response=[text or "" for text in responses],
        event_id=[answer.event_id or "" for answer in answers],
    )
    ids = {name: [getattr(answer, name) for answer in answers] for name in ("origin", "origin_digest")}
    insert_attempts(None, table, None, course_id=courses, **ids)


def check_references(inserted: int) -> None:
    """PostgreSQL would check each row's student and problem in the commit, while students' states are locked."""
    if inserted >= MANY and sql.connection().vendor == "postgresql":
        sql.connection().check_constraints()


def refresh_statistics(inserted: int) -> None:
    """Until PostgreSQL knows how the table has grown, it reads all of it for each few students' logs."""
    if inserted >= MANY and sql.connection().vendor == "postgresql":
        sql.execute("ANALYZE kt_plugin_attempt")
