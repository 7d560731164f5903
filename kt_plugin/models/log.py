"""Attempts and problems, read into the engine's arrays."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
from django.conf import settings
from django.utils import timezone

from kt_plugin.engine.log import ANSWER, Catalog, ProblemFacts, in_order
from kt_plugin.models import Pending, sql
from kt_plugin.models.fields import from_epoch

# An answer with the columns that scoring wrote on it.
STORED = np.dtype([*((name, ANSWER[name]) for name in ANSWER.names or ()), ("pending", "i1"), ("retry", "?")])

SCORE = "COALESCE(score, CASE WHEN correct THEN 1 ELSE 0 END)"
ANSWER_COLUMNS = f"""a.id, a.student_id, a.problem_id, a.timestamp, {SCORE}, a.duration,
    COALESCE(a.attempt_number, 0), COALESCE(a.hints, -1)"""
PROBLEM_COLUMNS = "p.id, p.hidden, p.input_type, p.actions, p.gaming, p.set_aside, t.skill_id"
TAG_JOIN = "LEFT JOIN kt_plugin_problem_skills t ON t.problem_id = p.id"

# Subqueries, since PostgreSQL takes longer to plan a further join than to run the whole query.
IN_PLACE = """a.course_id = (SELECT course_id FROM kt_plugin_student WHERE id = a.student_id)
    AND p.curriculum_id = (SELECT curriculum_id FROM kt_plugin_course WHERE id = a.course_id)"""
STORED_QUERY = f"SELECT {ANSWER_COLUMNS}, a.pending, a.retry FROM kt_plugin_attempt a WHERE a.student_id IN "

STUDENTS_PER_READ = 1000


def epoch_seconds(times: Iterable[datetime | None]) -> list[float]:
    """Times as the driver returns them, which have no zone on some databases."""
    zone = sql.connection().timezone if settings.USE_TZ else timezone.get_default_timezone()
    return [np.nan if t is None else (t if t.tzinfo else t.replace(tzinfo=zone)).timestamp() for t in times]


def _stored(rows: Sequence[tuple[Any, ...]]) -> np.ndarray:
    answers = np.empty(len(rows), STORED)
    for name, column in zip(STORED.names or (), zip(*rows, strict=True), strict=False):
        answers[name] = epoch_seconds(column) if name == "time" else column
    return answers


def _catalog(rows: Iterable[tuple[Any, ...]]) -> Catalog:
    return Catalog.of(
        ProblemFacts(pk, tuple(sorted(row[-1] for row in tags if row[-1])), bool(hidden), *descriptors)
        for (pk, hidden, *descriptors), tags in groupby(sorted(rows, key=itemgetter(0)), key=itemgetter(slice(-1)))
    )


def read_stored(students: Iterable[int], at: datetime | None = None) -> np.ndarray:
    """The students' logs as STORED rows, in order: whole, or the answers that are dated up to that time."""
    cut = " AND a.timestamp <= %s" if at else ""
    until = [sql.connection().ops.adapt_datetimefield_value(at)] if at else None
    parts = [
        in_order(_stored(sql.fetch(STORED_QUERY + sql.id_list(batch) + cut, until)))
        for batch in sql.batches(sorted(students), STUDENTS_PER_READ)
    ]
    return np.concatenate(parts) if parts else np.empty(0, STORED)


def read_since(student: int, seconds: float, newest_id: int) -> np.ndarray:
    """At least those of the student's STORED rows that are dated after that time, or came after that id, in order."""
    since = sql.connection().ops.adapt_datetimefield_value(from_epoch(max(seconds - 1, 0)))
    return in_order(
        _stored(sql.fetch(f"{STORED_QUERY}(%s) AND (a.timestamp > %s OR a.id > %s)", [student, since, newest_id]))
    )


def read_pending(students: Iterable[int]) -> tuple[np.ndarray, Catalog]:
    """The attempts that the students' states have yet to take in, and their problems, in one query.

    One that was stored while its student or course was moved reads as BULK, so that a replay brings it along.
    """
    rows = sql.fetch(
        f"""SELECT {ANSWER_COLUMNS}, CASE WHEN {IN_PLACE} THEN a.pending ELSE {Pending.BULK.value} END, a.retry,
        {PROBLEM_COLUMNS} FROM kt_plugin_attempt a JOIN kt_plugin_problem p ON p.id = a.problem_id {TAG_JOIN}
        WHERE a.student_id IN {sql.id_list(students)} AND a.pending > 0"""
    )
    width = len(STORED.names or ())
    return in_order(_stored(list({row[:width] for row in rows}))), _catalog({row[width:] for row in rows})


def as_answers(stored: np.ndarray) -> np.ndarray:
    return stored[list(ANSWER.names or ())].astype(ANSWER)


def read_answers(students: Iterable[int], at: datetime | None = None) -> np.ndarray:
    """As `read_stored`, but as ANSWER rows."""
    return as_answers(read_stored(students, at))


def read_problems(ids: Iterable[int]) -> Catalog:
    query = f"SELECT {PROBLEM_COLUMNS} FROM kt_plugin_problem p {TAG_JOIN} WHERE p.id IN "
    return _catalog(row for batch in sql.batches(ids, 20_000) for row in sql.fetch(query + sql.id_list(batch)))


def catalog_for(answers: np.ndarray) -> Catalog:
    return read_problems(np.unique(answers["problem"]).tolist())
