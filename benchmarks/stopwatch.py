"""Timing that needs only the standard library."""

import statistics
import timeit
from collections.abc import Callable, Mapping


def best_seconds(work: Callable[[], object], repeats: int) -> float:
    """The quickest of several runs, which is the one that other work on the machine disturbed least."""
    return min(timeit.repeat(work, number=1, repeat=repeats))


def median_seconds(works: Mapping[str, Callable[[], object]], repeats: int) -> dict[str, float]:
    """The works take turns, so that a slow spell of the machine falls on all of them alike."""
    turns = [
        [timeit.timeit(work, "import gc; gc.enable()", number=1) for work in works.values()] for _ in range(repeats)
    ]
    return dict(zip(works, map(statistics.median, zip(*turns, strict=True)), strict=True))
