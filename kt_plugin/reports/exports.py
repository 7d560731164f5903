"""A course's records as CSV, a few students at a time."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from itertools import islice
from typing import Any

import numpy as np

from kt_plugin import limits
from kt_plugin.engine.compiler import worth_compiling
from kt_plugin.engine.marks import is_right
from kt_plugin.engine.predict import Chances
from kt_plugin.engine.replay import advance
from kt_plugin.formats.cells import escape
from kt_plugin.models import Course, Problem, Student, sql
from kt_plugin.models.log import catalog_for, read_answers, read_stored
from kt_plugin.models.versions import load_model_or_defaults
from kt_plugin.reports.analyses import Analyses
from kt_plugin.reports.changes import Changes
from kt_plugin.reports.classroom import Classroom
from kt_plugin.reports.gradebook import gradebook_rows
from kt_plugin.reports.mastery import mastery_of
from kt_plugin.reports.predictions import predict_practised
from kt_plugin.reports.problems import Results, by_key, problems_of, results_on
from kt_plugin.reports.questions import Questions

Row = Sequence[Any]

STUDENTS_AT_ONCE = 200
DECIMALS = 6


def csv_text(rows: Iterable[Row]) -> Iterator[str]:
    """The rows as pieces of a CSV file, with text made inert for spreadsheets. None is an empty cell."""
    inert = lru_cache(maxsize=100_000)(escape)
    rows = iter(rows)
    while batch := list(islice(rows, 2000)):
        text = io.StringIO()
        csv.writer(text).writerows([inert(cell) if isinstance(cell, str) else cell for cell in row] for row in batch)
        yield text.getvalue()


def _groups(course: Course) -> Iterator[list[Student]]:
    students = sorted(course.students.only("key", "name", "course"), key=lambda student: student.key)
    return sql.batches(students, STUDENTS_AT_ONCE)


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, DECIMALS)


def _time(seconds: float) -> str | None:
    return None if seconds != seconds else datetime.fromtimestamp(seconds, UTC).isoformat()


def _problems(**which: int) -> dict[int, tuple[str, str, str]]:
    """Each problem's key, skills and title, as a log has them."""
    tags: dict[tuple[int, str, str], list[str]] = {}
    problems = Problem.objects.filter(**which)
    for pk, key, title, hidden, skill in problems.values_list("pk", "key", "title", "hidden", "skills__key"):
        tags.setdefault((pk, "" if hidden and skill else key, title), []).extend([skill] if skill else [])
    return {pk: (key, limits.SKILL_SEPARATOR.join(sorted(skills)), title) for (pk, key, title), skills in tags.items()}


def _logs(
    students: list[Student], at: datetime | None, columns: str, joins: str = ""
) -> Iterator[tuple[Student, np.ndarray, dict]]:
    """Each student's STORED rows in the order answered, and further columns by attempt id."""
    ids = [student.pk for student in students]
    stored = read_stored(ids, at)
    query = f"SELECT a.id, {columns} FROM kt_plugin_attempt a {joins} WHERE a.student_id IN {sql.id_list(ids)}"
    more = {row[0]: row[1:] for row in sql.fetch(query)}
    # An attempt may be deleted between the two queries.
    stored = stored[np.isin(stored["id"], list(more))]
    bounds = (stored["student"].searchsorted(ids, side) for side in ("left", "right"))
    for student, start, end in zip(students, *bounds, strict=True):
        yield student, stored[start:end], more


def attempt_rows(course: Course, at: datetime | None = None) -> Iterator[Row]:
    yield (
        *("student", "student_name", "problem", "skills", "problem_title", "correct", "score", "timestamp"),
        *("duration", "attempt_number", "hints", "event_id", "response"),
    )
    problems = _problems(curriculum=course.curriculum_id)
    for students in _groups(course):
        for student, stored, more in _logs(students, at, "a.event_id, a.response"):
            columns = stored[["id", "problem", "score", "time", "duration", "attempt_number", "hints"]].tolist()
            for pk, problem, score, time, duration, number, hints in columns:
                if problem not in problems:
                    problems |= _problems(pk=problem)
                correct = int(is_right(score))
                yield (
                    *(
                        student.key,
                        student.name,
                        *problems[problem],
                        correct,
                        score if 0 < score < 1 else correct,
                        _time(time),
                    ),
                    *(duration if duration == duration else None, number or None, hints if hints >= 0 else None),
                    *more[pk],
                )


def mastery_rows(course: Course, at: datetime | None = None) -> Iterator[Row]:
    yield (
        *("student", "skill", "mastery", "status", "attempts", "right", "provisional", "student_name", "skill_title"),
        *("proficiency", "proficiency_low", "proficiency_high", "mean_score", "stuck", "stale"),
    )
    for students in _groups(course):
        names = {student.key: student.name for student in students}
        for row in mastery_of(course, students, at):
            facts = (_rounded(row.mastery), row.status, row.attempts, row.right, int(row.provisional))
            marks = (row.proficiency, row.proficiency_low, row.proficiency_high, row.mean_score, int(row.stuck))
            yield row.student, row.skill, *facts, names[row.student], row.skill_title, *marks, int(row.stale)


def skill_rows(course: Course, at: datetime | None = None) -> Iterator[Row]:
    yield "skill", "students", "proficiency", "proficiency_low", "proficiency_high", "skill_title", "stale"
    room = Classroom(course, at=at)
    for skill in sorted(room.begun, key=room.skills.__getitem__):
        level, (key, title) = room.levels[skill], room.skills[skill]
        yield (
            key,
            room.by_skill[skill].started,
            level.proficiency,
            level.low,
            level.high,
            title,
            int(bool(room.progress.stale)),
        )


def prediction_rows(course: Course, at: datetime | None = None) -> Iterator[Row]:
    yield "student", "skill", *Chances._fields, "provisional", "stale"
    for students in _groups(course):
        for row in predict_practised(course, students, at):
            chances = (_rounded(getattr(row, name)) for name in Chances._fields)
            yield row.student, row.skill, *chances, int(row.provisional), int(row.stale)


def _slips_completed(course: Course, students: list[Student], at: datetime) -> set[int]:
    """The errors that had, by then, the two later answers that a contextual slip needs."""
    answers = read_answers([student.pk for student in students], at)
    model = load_model_or_defaults(course.curriculum.active_version_id)
    return set(
        advance(model, catalog_for(answers), answers, compiled=worth_compiling(len(answers))).slips["id"].tolist()
    )


def carelessness_rows(course: Course, at: datetime | None = None) -> Iterator[Row]:
    yield "student", "problem", "event_id", "contextual_slip", "ml_slip", "bkfc", "flag", "verdict", "timestamp"
    columns = "a.event_id, e.contextual_slip, e.ml_slip, e.bkfc, f.kind, v.decision"
    joins = """JOIN kt_plugin_errorscore e ON e.attempt_id = a.id
        LEFT JOIN kt_plugin_flag f ON f.attempt_id = a.id LEFT JOIN kt_plugin_verdict v ON v.attempt_id = a.id"""
    problems = _problems(curriculum=course.curriculum_id)
    for students in _groups(course):
        completed = _slips_completed(course, students, at) if at else None
        for student, stored, more in _logs(students, at, columns, joins):
            for pk, problem, time in stored[["id", "problem", "time"]].tolist():
                if problem not in problems:
                    problems |= _problems(pk=problem)
                event_id, *scores, flag, verdict = more[pk]
                if completed is not None and pk not in completed:
                    scores[0] = None
                yield student.key, problems[problem][0], event_id, *map(_rounded, scores), flag, verdict, _time(time)


def problem_rows(course: Course, at: datetime | None = None) -> Iterator[Row]:
    yield "problem", "answers", "mean_score", "discrimination", "warning", "problem_title", "set_aside"
    judged = Questions(Analyses(course, at, may_be_stale=False))
    stored = {row[0]: row[1:] for row in problems_of(course).values_list("pk", "key", "title", "set_aside")}
    for batch in sql.batches(by_key({pk: row[0] for pk, row in stored.items()})):
        results, quality = results_on(course, batch, at), judged.quality(batch)
        for pk in batch:
            (key, title, set_aside), theirs = stored[pk], results.get(pk, Results())
            figures = map(_rounded, (theirs.mean_score, quality[pk].discrimination))
            yield key, theirs.answers, *figures, quality[pk].warning, title, int(set_aside)


def change_rows(course: Course, at: datetime | None = None, since: datetime | None = None) -> Iterator[Row]:
    yield "student", "change", "trend", "student_name", "answers_before", "answers_after", "mean_before", "mean_after"
    changes = {each.student: each for each in Changes(Analyses(course, at, may_be_stale=False), since).of_students()}
    for key, name, pk in sorted(course.students.filter(active=True).values_list("key", "name", "pk")):
        if found := changes.get(pk):
            figures = (found.answers_before, found.answers_after, *map(_rounded, (found.mean_before, found.mean_after)))
            yield key, _rounded(found.change), found.trend_name, name, *figures
        else:
            yield key, None, "", name, *[None] * 4


# Each takes a course, and the time up to which answers count.
EXPORTS: dict[str, Callable[..., Iterator[Row]]] = {
    "attempts": attempt_rows,
    "mastery": mastery_rows,
    "skills": skill_rows,
    "problems": problem_rows,
    "changes": change_rows,
    "gradebook": gradebook_rows,
    "predictions": prediction_rows,
    "carelessness": carelessness_rows,
}
