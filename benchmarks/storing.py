"""Storing an import, beside `bulk_create` of the same rows. Reading the file and the replay are left out of both."""

import time
from pathlib import Path
from unittest import mock

from django.db import transaction
from django.db.models import QuerySet

from benchmarks.markdown import print_table
from benchmarks.scratch import on_database, simulated_file
from kt_plugin.models import Attempt
from kt_plugin.services.states import rebuilding
from kt_plugin.sources.files import logs
from kt_plugin.sources.files.choices import Choices

COLUMNS = ("course_id", "student_id", "problem_id", "correct", "timestamp", "duration", "attempt_number")


def run(data: Path) -> None:
    rows = []
    for students in (25, 2500):
        with simulated_file(students=students) as path:
            log = logs.read_log(path)
            ours, theirs = map(min, zip(*(_race(path, log, f"{students}-{turn}") for turn in range(3)), strict=True))
        count = len(log.table)
        speeds = {"Ours, rows/s": f"{count / ours:,.0f}", "`bulk_create`, rows/s": f"{count / theirs:,.0f}"}
        rows.append({"Rows": f"{count:,}", **speeds, "Times faster": f"{theirs / ours:.1f}"})
    print_table(on_database("Storing an import"), rows)


def _race(path: Path, log: object, course: str) -> tuple[float, float]:
    with mock.patch.object(logs, "read_log", return_value=log), mock.patch.object(rebuilding, "replay_students"):
        started = time.perf_counter()
        logs.import_log(path, course, Choices())
        ours = time.perf_counter() - started
    values = list(Attempt.objects.filter(course__key=course).order_by("pk").values(*COLUMNS))
    started = time.perf_counter()
    with transaction.atomic():
        QuerySet(Attempt).bulk_create((Attempt(**row) for row in values), batch_size=2000)
    return ours, time.perf_counter() - started
