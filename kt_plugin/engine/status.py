"""What a student's standing on a skill is called. Each function takes PROGRESS rows, and gives a value for each."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from .proficiency import DECIMALS
from .state import BANDS, RECENT_MARKS

# Needing help after this many attempts, at half marks or less, is being stuck: more of the same will not do.
STUCK_AFTER = 10
# So is making this many errors on problems already failed, as in five tries at one.
STUCK_AFTER_AGAIN = 4

# For each pattern of eight marks as bits: the run of ones that it starts with, and the ones in its first three.
_BITS = np.arange(256)[:, None] >> np.arange(RECENT_MARKS) & 1
_RUN, _OF_LAST_THREE = (bits.sum(axis=1, dtype=np.int8) for bits in (_BITS.cumprod(axis=1), _BITS[:, :3]))


class Level(IntEnum):
    TOO_EARLY = 0
    NEEDS_HELP = 1
    CLOSE = 2
    MASTERED = 3


class Rule(IntEnum):
    """The ways in which a student's own record overrules their proficiency. A later one prevails."""

    NONE = 0
    UNSTEADY = 1  # Not Mastered: fewer than two of the last three are right.
    MOSTLY_NOT_RIGHT = 2  # Not Mastered: at most half are right, and not the last five.
    KEEPS_FAILING = 3  # Not Mastered while stuck on a problem.
    MOSTLY_WRONG = 4  # Needs help: a third or less are right, and the last is wrong.
    THREE_WRONG = 5  # Needs help.
    THREE_RIGHT = 6  # Never Needs help.
    EIGHT_RIGHT = 7  # Mastered.
    TOO_NARROW = 8  # Not Mastered: it takes three different problems answered without hints, two of them right.


class Criterion(NamedTuple):
    """The proficiency from which a skill is Mastered, and Close, in percents; and the attempts that a status needs.

    A mark that reaches the first is right, and one below the second is wrong. `mastered` is one of `state.BANDS`.
    Either may be an array, with a value for each row.
    """

    mastered: int | np.ndarray = 80
    close: int | np.ndarray = 60
    attempts: int = 3


class Judged(NamedTuple):
    level: np.ndarray
    leaning: np.ndarray  # The level that proficiency alone would give.
    rule: np.ndarray  # The one that moved the level away from that.
    run: np.ndarray  # How many of the last eight marks are right in a row, or minus how many are wrong.
    stuck: np.ndarray


def judge(rows: np.ndarray, criterion: Criterion) -> Judged:
    proficiency, attempts = rows["proficiency"].copy(), rows["attempts"].copy()
    leaning = (
        np.int8(Level.NEEDS_HELP) + (proficiency >= criterion.close / 100) + (proficiency >= criterion.mastered / 100)
    )
    # Bit 0 is the latest mark. Marks not yet given are 0, and so never right.
    recent = rows["recent_marks"].view(np.uint64).copy().view(np.uint8)
    right, not_wrong = (np.packbits(recent >= np.reshape(at, (-1, 1)), bitorder="little") for at in criterion[:2])
    run = _RUN[right] - np.minimum(_RUN[~not_wrong], attempts)
    level, overruled = leaning.copy(), np.zeros(len(rows), np.int8)
    for rule, holds, beyond, limit in _rules(rows, attempts, criterion, right, run):
        moved = (holds & beyond(level, limit)).nonzero()
        level[moved], overruled[moved] = limit, rule
    early = attempts < criterion.attempts
    level *= ~early
    overruled *= ~early & ((level != leaning) | (overruled == Rule.TOO_NARROW.value))
    persisting = (level == Level.NEEDS_HELP.value) & (attempts >= STUCK_AFTER) & (2 * rows["total_score"] <= attempts)
    return Judged(level, leaning, overruled, run, persisting | keeps_failing(rows))


def keeps_failing(rows: np.ndarray) -> np.ndarray:
    return rows["failed_again"] >= STUCK_AFTER_AGAIN


def mean_score(rows: np.ndarray) -> np.ndarray:
    return (rows["total_score"] / rows["attempts"]).round(DECIMALS)


def _rules(
    rows: np.ndarray, attempts: np.ndarray, criterion: Criterion, right: np.ndarray, run: np.ndarray
) -> list[tuple[Rule, np.ndarray, np.ufunc, int]]:
    """Each rule, where it holds, and the level that it allows nothing above, or nothing below."""
    unaided, right_in_all = rows["unaided_marks"], rows["right"].copy()
    if len(partial := (rows["total_score"] != right_in_all).nonzero()[0]):
        in_band = np.array(BANDS) >= np.broadcast_to(criterion.mastered, len(rows))[partial, None]
        right_in_all[partial] += np.einsum("ij,ij->i", rows["partial_marks"][partial], in_band, dtype=np.int32)
    at_most, at_least = np.greater, np.less
    needs_help, close, mastered = Level.NEEDS_HELP.value, Level.CLOSE.value, Level.MASTERED.value
    return [
        (Rule.UNSTEADY, _OF_LAST_THREE[right] < 2, at_most, close),
        (Rule.MOSTLY_NOT_RIGHT, (2 * right_in_all <= attempts) & (run < 5), at_most, close),
        (Rule.KEEPS_FAILING, keeps_failing(rows), at_most, close),
        (Rule.MOSTLY_WRONG, (3 * right_in_all <= attempts) & (run < 0), at_most, needs_help),
        (Rule.THREE_WRONG, run <= -3, at_most, needs_help),
        (Rule.THREE_RIGHT, run >= 3, at_least, close),
        (Rule.EIGHT_RIGHT, run >= 8, at_least, mastered),
        (Rule.TOO_NARROW, (unaided[:, 2] < 0) | (unaided[:, 1] < criterion.mastered), at_most, close),
    ]
