"""Whole commands on the real logs: process start, database and all."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.markdown import print_table
from benchmarks.real_logs import set_names
from benchmarks.scratch import command, on_database, refresh_statistics, trained_course


def run(data: Path) -> None:
    trained_course("fills-the-compiler-cache", students=100)
    print_table(on_database("Commands on real logs"), _rows(data))


def _rows(data: Path) -> Iterator[dict[str, str]]:
    for name in set_names(data):
        costs = {"`kt_import`": command("kt_import", data.resolve() / name / "train.csv.gz", "--course", name)}
        refresh_statistics()
        costs["`kt_train`"] = command("kt_train", "--curriculum", name)
        costs["`kt_rebuild`"] = command("kt_rebuild", "--course", name)
        costs["`kt_export attempts`"] = command("kt_export", "attempts", "--course", name)
        yield {"Training set": name, **{what: f"{cost.seconds:.1f} s" for what, cost in costs.items()}}
