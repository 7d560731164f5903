"""Makes classes for tests, and checks what is stored against a replay."""

import csv
import io
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from django.core.management import call_command
from django.db import transaction

from kt_plugin import api
from kt_plugin.engine.log import ANSWER, Catalog, ProblemFacts, in_order
from kt_plugin.engine.model import Model
from kt_plugin.engine.replay import advance
from kt_plugin.engine.simulate import simulate
from kt_plugin.engine.state import MEMORY, PROGRESS, SKILL, STUDENT, State, progress_bytes
from kt_plugin.models import Attempt, ErrorScore, Flag, Problem, Student, StudentState
from kt_plugin.services import content, courses
from kt_plugin.services.people import finding

START = datetime(2026, 3, 2, 9, tzinfo=UTC)


def answer(marks, course="c", student="s", skills=("add",), start=0, **more):
    """Record marks such as "1101" live, a minute apart and each on a problem of its own."""
    return [
        api.record_attempt(
            **{"problem": f"{'+'.join(skills)}-{n}", "timestamp": START + timedelta(minutes=n), **more},
            course=course,
            student=student,
            skills=skills,
            correct=mark == "1",
        )
        for n, mark in enumerate(marks, start)
    ]


def mark(scores, course="c", student="s", skill="add", start=0, **more):
    """As `answer`, with scores."""
    for n, score in enumerate(scores, start):
        where = {"problem": f"{skill}-{n}", "timestamp": START + timedelta(minutes=n), **more}
        api.record_attempt(course=course, student=student, skills=[skill], score=score, **where)


def simulated_course(key="c", curriculum=None, **shape):
    """Store a simulated class in bulk, as history, and return its course."""
    simulation = simulate(**{"students": 12, "skills": 3, "answers_per_skill": 8, **shape})
    with transaction.atomic():
        course = courses.ensure_course(key, curriculum)
        people = [(course.pk, key) for key in simulation.log["student"].unique()]
        places = finding.find(people)
        places |= finding.enrol({person: "" for person in people if person not in places})
        wanted = {content.ProblemKey(problem): tuple(sorted(tags)) for problem, tags in simulation.problems.items()}
        problems = content.ensure_problems(course.curriculum_id, wanted.items()).ids
        Attempt.objects.bulk_create(
            (
                Attempt(
                    course=course,
                    student_id=places[course.pk, row.student].student,
                    problem_id=problems[row.problem, False],
                    correct=row.correct,
                    timestamp=row.timestamp.to_pydatetime(),
                    duration=row.duration,
                    attempt_number=row.attempt_number,
                )
                for row in simulation.log.itertuples()
            ),
            batch_size=2000,
        )
    return course


def run(command, *arguments):
    output = io.StringIO()
    call_command(command, *arguments, stdout=output)
    return output.getvalue()


def export(kind, course="c"):
    return list(csv.DictReader(io.StringIO(run("kt_export", kind, "--course", course))))


def _close(value):
    return None if np.isnan(value) else pytest.approx(value, abs=1e-9)


def _assert_same_records(stored, expected, dtype):
    stored, expected = np.frombuffer(stored, dtype), np.frombuffer(expected, dtype)
    for name in dtype.names:
        np.testing.assert_allclose(stored[name], expected[name], atol=1e-9, rtol=1e-13, err_msg=name)


def assert_equals_replay():
    """Every state, score and flag is what the engine gives for the whole log, read here through the plain ORM."""
    catalog = Catalog.of(
        ProblemFacts(p.pk, tuple(skill.pk for skill in p.skills.all()), p.hidden, *(getattr(p, n) for n in p.SCORED_BY))
        for p in Problem.objects.prefetch_related("skills")
    )
    states = {state.pk: state for state in StudentState.objects.select_related("version")}
    attempts = {student: {} for student in Student.objects.values_list("pk", flat=True)}
    for attempt in Attempt.objects.all():
        attempts[attempt.student_id][attempt.pk] = attempt
    models, scores, flags = {None: Model.default()}, {}, {}
    for student, theirs in attempts.items():
        if not theirs and student not in states:
            continue
        stored = states[student]
        assert not stored.stale
        if stored.version_id not in models:
            models[stored.version_id] = Model.from_bytes(stored.version.parameters)
        answers = in_order(np.array([_as_answer(attempt) for attempt in theirs.values()], ANSWER))
        replay = advance(models[stored.version_id], catalog, answers)
        expected = replay.states.get(student, State.empty())
        actual = State.from_bytes(bytes(stored.memory)) if stored.memory else State.empty()
        _assert_same_records(actual.student, expected.student, STUDENT)
        _assert_same_records(actual.skills, expected.skills, SKILL)
        _assert_same_records(actual.memory, expected.memory, MEMORY)
        _assert_same_records(progress_bytes(stored.progress), expected.whole_progress().tobytes(), PROGRESS)
        assert (stored.attempts, stored.right_answers, stored.errors) == (
            expected.attempts,
            expected.right,
            expected.errors,
        )
        assert stored.total_score == pytest.approx(expected.total_score)
        slips = dict(replay.slips.tolist())
        for pk, step in zip(answers["id"].tolist(), replay.trace, strict=True):
            assert (theirs[pk].pending, theirs[pk].retry) == (0, step["retry"])
            if theirs[pk].mark <= 0.5 and step["counted"]:
                scores[pk] = tuple(map(_close, (slips.get(pk, np.nan), step["ml_slip"], step["bkfc"])))
            if step["flag"]:
                flags[pk] = (student, ("slip", "rushed")[step["flag"] - 1], _close(step["probability"]))
    stored_scores = ErrorScore.objects.values_list("pk", "contextual_slip", "ml_slip", "bkfc")
    assert {row[0]: row[1:] for row in stored_scores} == scores
    assert {row[0]: row[1:] for row in Flag.objects.values_list("pk", "student", "kind", "probability")} == flags


def _as_answer(attempt):
    time = attempt.timestamp.timestamp() if attempt.timestamp else np.nan
    duration = np.nan if attempt.duration is None else attempt.duration
    counts = (attempt.attempt_number or 0, -1 if attempt.hints is None else attempt.hints)
    return (attempt.pk, attempt.student_id, attempt.problem_id, time, attempt.mark, duration, *counts)
