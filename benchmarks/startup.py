"""What the app costs a host's process: at `django.setup()`, and at its first attempt."""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.markdown import print_table
from benchmarks.scratch import ROOT, on_database, trained_course

REPEATS = 9
PROGRAM = """
import sys, time, django
from django.conf import settings
settings.INSTALLED_APPS = [
    app for app in settings.INSTALLED_APPS if app.startswith(("django.", "rest_framework", *sys.argv[1:]))
]
settings.KT_PLUGIN = {}
started = time.perf_counter()
django.setup()
ready = time.perf_counter()
if sys.argv[1:]:
    from kt_plugin import api
    assert api.record_attempt(
        course="c", student="sim-001", problem="skill-001-q01", correct=False, duration=9, attempt_number=1
    ).probability
print(ready - started, time.perf_counter() - ready)
"""


def run(data: Path) -> None:
    trained_course("c", students=200, skills=100, problems_per_skill=50, answers_per_skill=5)
    turns = [(_times()[0], *_times("kt_plugin")) for _turn in range(REPEATS)]
    without, setup, first = (f"{statistics.median(column):.3f} s" for column in zip(*turns, strict=True))
    row = {"`django.setup()` without the app": without, "With it": setup, "First attempt, imports included": first}
    print_table(on_database("A new process"), [row])


def _times(*apps: str) -> list[float]:
    with tempfile.TemporaryDirectory() as empty_cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": empty_cache}
        output = subprocess.check_output([sys.executable, "-c", PROGRAM, *apps], cwd=ROOT, env=environment)
    return list(map(float, output.split()))
