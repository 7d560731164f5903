"""One live answer through each door, beside a bare transaction of seven ORM queries."""

import itertools
import json
import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

from django.contrib.auth.models import Group
from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext
from rest_framework.authtoken.models import Token

from benchmarks.markdown import print_table
from benchmarks.scratch import instructor, on_database, trained_course
from benchmarks.stopwatch import median_seconds
from kt_plugin import api
from kt_plugin.models import Attempt, Problem, Student

REPEATS, BATCH = 400, 1000
USUAL, SHORT, LONG = "`record_attempt`", "... after 10 earlier answers", "... after 10,000 earlier answers"
BARE = "A bare transaction of seven queries"

chance, events = random.Random(0), itertools.count()


def run(data: Path) -> None:
    trained_course("c", students=300, skills=50, problems_per_skill=40, answers_per_skill=4)
    problems, students = list(Problem.objects.all()), list(Student.objects.all())
    token = Token.objects.create(user=instructor("c"))
    client = Client(headers={"authorization": f"Token {token}"})

    def answer(student: str | None = None) -> dict[str, Any]:
        who = {"course": "c", "student": student or chance.choice(students).key, "problem": chance.choice(problems).key}
        how = {"correct": chance.random() < 0.65, "duration": chance.randrange(2, 90), "attempt_number": 1}
        return who | how | {"event_id": f"event-{next(events)}"}

    def post(path: str, body: object) -> None:
        response = client.post(f"/kt/api/v1/{path}", json.dumps(body), content_type="application/json")
        assert response.status_code == 201, response.content

    def create() -> None:
        values = {name: value for name, value in answer().items() if name not in ("course", "student", "problem")}
        student = chance.choice(students)
        Attempt.objects.create(course_id=student.course_id, student=student, problem=chance.choice(problems), **values)

    for _batch in range(10):
        api.record_attempts(answers=[answer("long") for _ in range(BATCH)])
        api.record_attempts(answers=[answer(f"short-{n}") for n in range(REPEATS)])
    newcomers = (f"short-{n}" for n in itertools.count())
    works: dict[str, Callable[[], object]] = {
        BARE: _bare_transaction(),
        USUAL: lambda: api.record_attempt(**answer()),
        SHORT: lambda: api.record_attempt(**answer(next(newcomers))),
        LONG: lambda: api.record_attempt(**answer("long")),
        "`Attempt.objects.create`": create,
        "POST of one attempt": lambda: post("attempts/", answer()),
        "... of which the host's middleware and token check": lambda: client.options("/kt/api/v1/attempts/"),
    }
    seconds = median_seconds(works, REPEATS)
    batches = {
        "`record_attempts`, for each of 1,000": lambda: api.record_attempts(answers=[answer() for _ in range(BATCH)]),
        "POST of a batch, for each of 1,000": lambda: post("attempts/batch/", [answer() for _ in range(BATCH)]),
    }
    seconds |= {name: total / BATCH for name, total in median_seconds(batches, 7).items()}

    baselines = dict.fromkeys(seconds, USUAL) | {BARE: BARE, USUAL: BARE, SHORT: BARE, LONG: SHORT}
    rows = (
        {"What": name, "Median": f"{took * 1000:.2f} ms", "Ratio": f"{took / seconds[to]:.2f}", "To": to.strip(". ")}
        for (name, took), to in zip(seconds.items(), baselines.values(), strict=True)
    )
    print_table(on_database("Recording"), rows)
    print(f"`record_attempt` took at most {max(_queries(works[USUAL]) for _ in range(300))} queries.\n")


def _queries(work: Callable[[], object]) -> int:
    with CaptureQueriesContext(connection) as captured:
        work()
    return len(captured)


def _bare_transaction() -> Callable[[], None]:
    """Four reads by key, an insert and two updates, on the smallest table that Django has."""
    keys = [Group.objects.create(name=f"group {n}").pk for n in range(4)]

    @transaction.atomic
    def transact() -> None:
        groups = [Group.objects.get(pk=pk) for pk in keys]
        Group.objects.create(name=f"new {next(events)}")
        for group in groups[:2]:
            group.name = f"renamed {next(events)}"
            group.save()

    return transact
