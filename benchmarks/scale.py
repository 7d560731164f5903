"""One million attempts, and ten million, with live answers arriving throughout."""

import random
import statistics
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.db import connection, connections

from benchmarks.markdown import print_table
from benchmarks.scratch import command, on_database, refresh_statistics, simulated_file
from kt_plugin import api
from kt_plugin.models import Attempt, Problem, Student

SIZES = (10_000, 100_000)


def run(data: Path) -> None:
    if connection.vendor == "sqlite":
        print("The scale benchmark needs a database server: set DATABASE_URL.\n")
        return
    print_table(on_database("Scale"), map(_row, SIZES))


def _row(students: int) -> dict[str, str]:
    key = str(students)
    with simulated_file(students=students, skills=19, problems_per_skill=100, answers_per_skill=5) as path:
        imported = command("kt_import", path, "--course", key)
    refresh_statistics()
    attempts = Attempt.objects.filter(course__key=key).count()
    with _live_answers(key) as waits:
        trained = command("kt_train", "--curriculum", key)
    return {
        "Attempts": f"{attempts:,}",
        "Students": f"{students:,}",
        "`kt_import`": str(imported),
        "`kt_train`, rebuild included": str(trained),
        "Live answers meanwhile": f"median {statistics.median(waits) * 1000:.0f} ms, worst {max(waits):.2f} s",
        "`kt_export attempts`": str(command("kt_export", "attempts", "--course", key)),
    }


@contextmanager
def _live_answers(course: str) -> Iterator[list[float]]:
    """Ten a second, from students all over the course."""
    students = list(Student.objects.filter(course__key=course).values_list("key", flat=True))
    problems = list(Problem.objects.filter(curriculum__key=course).values_list("key", flat=True))
    chance, stop, waits = random.Random(0), threading.Event(), []

    def answer() -> None:
        while not stop.wait(0.1):
            started = time.perf_counter()
            who = {"student": chance.choice(students), "problem": chance.choice(problems)}
            attempt = api.record_attempt(course=course, **who, correct=chance.random() < 0.7, attempt_number=1)
            waits.append(time.perf_counter() - started if attempt.probability else float("inf"))
        connections.close_all()

    thread = threading.Thread(target=answer)
    thread.start()
    try:
        yield waits
    finally:
        stop.set()
        thread.join()
