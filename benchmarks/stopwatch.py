"""Timing that needs only the standard library."""

import timeit
from collections.abc import Callable


def best_seconds(work: Callable[[], object], repeats: int) -> float:
    """The quickest of several runs, which is the one that other work on the machine disturbed least."""
    return min(timeit.repeat(work, number=1, repeat=repeats))
