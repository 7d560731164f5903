"""A batch of 1,000 xAPI statements, beside a batch of the same answers through our own REST API."""

import itertools
import json
import random
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

from django.test import Client
from rest_framework.authtoken.models import Token

from benchmarks.markdown import print_table
from benchmarks.scratch import instructor, on_database
from benchmarks.stopwatch import median_seconds
from kt_plugin import api
from kt_plugin.models import Attempt
from tests.xapi.senders import Sender, plain, sitting

STUDENTS, QUESTIONS, REPEATS = 50, 20, 9
REST = "POST of a batch to REST"

chance, hours = random.Random(0), itertools.count()


def _quiz() -> list[dict[str, Any]]:
    """A class sits it once more."""
    time = (datetime(2026, 1, 1, tzinfo=UTC) + timedelta(hours=12 * next(hours))).isoformat()
    marks = ("".join(chance.choices("110", k=QUESTIONS)) for _ in range(STUDENTS))
    return [each for n, own in enumerate(marks) for each in sitting(f"s{n}", own, time, by_email=True)[1:]]


def _as_standard(given: dict[str, Any]) -> dict[str, Any]:
    """No known sender's, so that every rule is checked."""
    return plain(**given | {"context": {"contextActivities": given["context"]["contextActivities"]}})


def _as_answer(given: dict[str, Any]) -> dict[str, Any]:
    student, problem, time = given["actor"]["mbox"].removeprefix("mailto:"), given["object"]["id"], given["timestamp"]
    how = {"correct": given["result"]["success"], "response": given["result"]["response"], "attempt_number": 1}
    return {"course": "x", "student": student, "problem": problem, "timestamp": time, **how} | {
        "event_id": student + problem + time
    }


def run(data: Path) -> None:
    sender = Sender("--course", "x")
    client = Client(headers={"authorization": f"Token {Token.objects.get_or_create(user=instructor('x'))[0]}"})
    first = ({"timestamp": datetime(2025, 12, 1, tzinfo=UTC), "skills": [str(n % 5)]} for n in itertools.count())
    api.record_attempts(answers=[_as_answer(each) | next(first) for each in _quiz()])

    def rest(body: bytes) -> None:
        response = client.post("/kt/api/v1/attempts/batch/", body, content_type="application/json")
        assert response.status_code == 201, response.content

    # Each batch is later than the one before, in the order in which they are timed.
    doors: dict[str, tuple[Callable[[bytes], object], Callable[[Any], Any]]] = {
        REST: (rest, _as_answer),
        "Moodle's statements": (sender.send, dict),
        "Another sender's statements": (sender.send, _as_standard),
    }
    bodies = iter(
        [json.dumps([*map(shape, _quiz())]).encode() for _ in range(REPEATS) for _post, shape in doors.values()]
    )

    def post_next(post: Callable[[bytes], object]) -> None:
        post(next(bodies))

    seconds = median_seconds({name: partial(post_next, post) for name, (post, _shape) in doors.items()}, REPEATS)
    assert Attempt.objects.filter(course__key="x").count() > len(doors) * REPEATS * STUDENTS * QUESTIONS
    rows = (
        {"What": name, "Median": f"{took * 1000:.0f} ms", "Ratio": f"{took / seconds[REST]:.2f}"}
        for name, took in seconds.items()
    )
    print_table(on_database("1,000 answers"), rows)
