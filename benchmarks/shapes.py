"""Simulated logs of awkward shapes, through each interface."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.markdown import print_table
from benchmarks.reading import reads
from benchmarks.scratch import command, on_database, refresh_statistics, simulated_file
from benchmarks.stopwatch import median_seconds
from kt_plugin import api
from kt_plugin.models import Attempt
from kt_plugin.sources.files.choices import Choices
from kt_plugin.sources.files.logs import import_log

SHAPES = {
    "A class of 25": {"students": 25},
    "20 students of 10,000 answers": {"students": 20, "skills": 50, "answers_per_skill": 200},
    "100,000 problems": {"students": 500, "skills": 100, "problems_per_skill": 1000, "answers_per_skill": 10},
    "500 skills": {"students": 200, "skills": 500, "answers_per_skill": 4},
}
CURRICULA = 200


def run(data: Path) -> None:
    print_table(on_database("Other shapes"), _rows())
    for number in range(CURRICULA):
        with simulated_file(students=25, seed=number) as path:
            import_log(path, f"small-{number}", Choices())
    first, second = command("kt_train"), command("kt_train")
    print(
        f"`kt_train` on {CURRICULA} classes of 25: {first.seconds:.1f} s; with nothing new, {second.seconds:.1f} s.\n"
    )


def _rows() -> Iterator[dict[str, str]]:
    for name, shape in SHAPES.items():
        with simulated_file(**shape) as path:
            imported = command("kt_import", path, "--course", name)
        refresh_statistics()
        trained = command("kt_train")
        attempts = Attempt.objects.filter(course__key=name)
        last = attempts.latest("pk")
        answer = {"course": name, "student": last.student.key, "problem": last.problem.key, "attempt_number": 1}
        read = median_seconds(reads(name), 3)
        slowest = max(read, key=read.__getitem__)
        row = {"Shape": name, "Answers": f"{attempts.count():,}"}
        live = median_seconds({"": lambda answer=answer: api.record_attempt(**answer, correct=False, duration=9)}, 50)
        yield row | {
            "`kt_import`": f"{imported.seconds:.1f} s",
            "`kt_train`": f"{trained.seconds:.1f} s",
            "`record_attempt`": f"{live[''] * 1000:.1f} ms",
            "Slowest read": f"{read[slowest] * 1000:.0f} ms ({slowest})",
        }
