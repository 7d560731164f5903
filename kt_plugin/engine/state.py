"""All that the models remember of one student."""

import struct
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from kt_plugin.limits import MASTERED_PERCENTS

from .log import UNTAGGED, offsets, run_starts, stable_order

# Raise it when the step gives a stored field another meaning. A change of fields changes `LAYOUT` by itself.
REVISION = 1
# How much of the running mean of surprises each answer leaves in place.
DECAYS = (0.3, 0.7, 0.9, 0.98)
DIFFICULTY_LEVELS = 11
# The kinds of question that a student's success is followed on: some students start well, and some recover well.
OCCASIONS = ("new_skill", "after_wrong", "after_right", "repeat_of_wrong", "repeat_of_right")
FIRST_MARKS, RECENT_MARKS = 16, 8
# Partial marks are counted in bands that start at each percent from which a course may call a skill mastered.
BANDS = MASTERED_PERCENTS
DIFFERENT_PROBLEMS = 3
ESTIMATES = ("mastery", "proficiency", "proficiency_low", "proficiency_high")
NO_ID = int(np.iinfo(np.int64).min)

_TOTALS = [("attempts", "i4"), ("right", "i4"), ("errors", "i4"), ("total_score", "f8"), ("last_time", "f8")]
# A student's record on one skill has the same core as their record over all skills.
_PERFORMANCE = [
    *_TOTALS,
    ("credit", "f8"),  # The total score as the model weighs it.
    ("last_score", "f8"),
    ("ability", "f8"),  # In log-odds.
    ("certainty", "f8"),  # How far the variance of `ability` has fallen.
    ("form", "f8", len(DECAYS)),
    ("total_duration", "f8"),
    ("last_duration", "f8"),
    ("duration_before", "f8"),
    ("streak", "f8"),  # The run of right answers, or minus the run of wrong ones.
]
STUDENT = np.dtype(
    [
        *_PERFORMANCE,
        ("recent", "u1"),  # Whether the last two attempts were right. Bit 0 is the latest.
        ("timed", "i4"),
        ("answers", "i4"),  # Retries too.
        ("latest_time", "f8"),  # Where the last answer sorts.
        ("last_id", "i8"),
        ("newest_id", "i8"),
        ("newest_undated_id", "i8"),
        ("pace", "f8"),
        ("last_pace", "f8"),
        ("hint_use", "f8"),
        ("starting_form", "f8"),  # On first attempts at skills.
        ("occasion_attempts", "i4", len(OCCASIONS)),
        ("occasion_surplus", "f8", len(OCCASIONS)),  # Right answers beyond an average student's.
        ("level_attempts", "i4", DIFFICULTY_LEVELS),
        ("level_right", "i4", DIFFICULTY_LEVELS),
    ]
)
# What a status is read from. It holds for any criterion, so changing one needs no replay. Marks are whole percents.
_STANDING = [
    *((name, "f8") for name in ESTIMATES),
    ("first_marks", "u1", FIRST_MARKS),  # The earliest first.
    ("recent_marks", "u1", RECENT_MARKS),  # The latest first.
    ("partial_marks", "u2", len(BANDS)),  # How many there are in each band.
    # The best marks on different problems answered without hints, the highest first; -1 for none. Three errors in a
    # row set them back to 0.
    ("unaided_marks", "i1", DIFFERENT_PROBLEMS),
    ("failed_tries", "i4"),  # The latest run of errors, retries included, or minus the run of other answers.
    ("failed_again", "i4"),  # Errors on problems already failed, since the student last recovered.
    ("total_surprise", "f8"),  # Marks beyond those expected of this student on these problems.
]
SKILL = np.dtype(
    [
        ("id", "i8"),
        *_PERFORMANCE,
        *_STANDING,
        ("unaided_problems", "i8", DIFFERENT_PROBLEMS),
        ("last_problem", "i8"),
        ("repeats", "i4"),  # Attempts at problems met before.
        ("position", "i4"),  # The student's attempts when this skill was last practised.
        ("total_easiness", "f8"),
        # The last two answers, latest first, where they are errors that await their contextual slip; else known 0.
        ("error_id", "i8", 2),
        ("error_known", "f8", 2),
    ]
)
MEMORY = np.dtype(
    [
        ("id", "i8"),
        ("last_time", "f8"),
        ("position", "i4"),  # The student's answers when this problem was last answered; 0 for never.
        ("spacing", "u2"),  # The answers between the last attempt and the one before, plus 1; 0 after only one.
        ("attempts", "u1"),
        ("total_percent", "u2"),
        ("last_percent", "u1"),  # Of the last attempt.
        ("left_wrong", "?"),  # Of the last answer, which may be a retry.
    ]
)
PROGRESS = np.dtype([("skill", "i8"), *_TOTALS, *_STANDING])

# Whatever is stored starts with this number. A state in any other layout is not read, but replayed from the log.
_SHAPE = (REVISION, BANDS, DECAYS, OCCASIONS, *(dtype.descr for dtype in (STUDENT, SKILL, MEMORY, PROGRESS)))
LAYOUT = zlib.crc32(repr(_SHAPE).encode()).to_bytes(4)


class UnreadableState(ValueError):
    """Stored bytes are in another layout, or damaged."""


def _blank(dtype: np.dtype, **values: float) -> np.ndarray:
    record = np.zeros(1, dtype)
    for field, value in {"last_time": np.nan, **values}.items():
        record[field] = value
    return record


_FIELDS: Any = SKILL.fields
_UNTIMED = {"last_duration": np.nan, "duration_before": np.nan}
_NEWCOMER = _blank(STUDENT, latest_time=-np.inf, last_id=NO_ID, newest_id=NO_ID, newest_undated_id=NO_ID, **_UNTIMED)
_BLANK_ROWS = {SKILL: _blank(SKILL, unaided_marks=-1, **_UNTIMED).tobytes(), MEMORY: _blank(MEMORY).tobytes()}
# Where each byte of a PROGRESS row is in a SKILL record. One gather is several times quicker than a copy by fields.
_PROGRESS_BYTES = np.concatenate(
    [_FIELDS[name][1] + np.arange(SKILL[name].itemsize) for name in ("id", *(PROGRESS.names or ())[1:])]
)
_HEADER = struct.Struct("<4sII")  # The layout, the size of the skills, and a checksum.


@dataclass(frozen=True, slots=True, repr=False)
class State:
    """One STUDENT record, and SKILL and MEMORY records sorted by id. Held as bytes, which join faster than records."""

    student: bytes
    skills: bytes = b""
    memory: bytes = b""

    @classmethod
    def empty(cls) -> Self:
        return cls(_NEWCOMER.tobytes())

    def to_bytes(self) -> bytes:
        body = self.student + self.skills + self.memory
        return _HEADER.pack(LAYOUT, len(self.skills), zlib.crc32(body)) + body

    @classmethod
    def from_bytes(cls, stored: bytes | memoryview) -> Self:
        if bytes(stored[: len(LAYOUT)]) != LAYOUT or len(stored) < _HEADER.size + STUDENT.itemsize:
            raise UnreadableState("The stored state is in another layout.")
        _layout, skills_size, checksum = _HEADER.unpack_from(stored)
        body, end = bytes(stored[_HEADER.size :]), STUDENT.itemsize + skills_size
        if zlib.crc32(body) != checksum or skills_size % SKILL.itemsize or end > len(body):
            raise UnreadableState("The stored state is damaged.")
        return cls(body[: STUDENT.itemsize], body[STUDENT.itemsize : end], body[end:])

    @property
    def attempts(self) -> int:
        return int(self._record["attempts"])

    @property
    def right(self) -> int:
        return int(self._record["right"])

    @property
    def errors(self) -> int:
        return int(self._record["errors"])

    @property
    def total_score(self) -> float:
        return float(self._record["total_score"])

    @property
    def last_time(self) -> float:
        return float(self._record["last_time"])

    @property
    def answers(self) -> int:
        return int(self._record["answers"])

    @property
    def end(self) -> tuple[float, int]:
        """The time at which the last answer sorts, and the newest id."""
        return float(self._record["latest_time"]), int(self._record["newest_id"])

    def is_followed_by(self, answers: np.ndarray) -> np.ndarray:
        """Whether each answer sorts after those already taken in, and leaves their order as it is."""
        seen, ids, time = self._record, answers["id"], answers["time"]
        later = (time > seen["latest_time"]) | ((time == seen["latest_time"]) & (ids > seen["last_id"]))
        return np.where(np.isnan(time), ids > seen["newest_id"], later & (ids > seen["newest_undated_id"]))

    def can_append(self, answers: np.ndarray) -> bool:
        return bool(self.is_followed_by(answers).all())

    def progress(self) -> np.ndarray:
        """A PROGRESS row for each practised skill, sorted by skill."""
        return progress_of(self.practised())

    def whole_progress(self) -> np.ndarray:
        """As it is stored: with a row for untagged problems, on which a student can also be stuck."""
        return progress_of(np.frombuffer(self.skills, SKILL))

    def practised(self) -> np.ndarray:
        skills = np.frombuffer(self.skills, SKILL)
        return skills[1:] if len(skills) and skills["id"][0] == UNTAGGED else skills

    @property
    def _record(self) -> np.void:
        return np.frombuffer(self.student, STUDENT)[0]


def progress_of(skills: np.ndarray) -> np.ndarray:
    """The part of SKILL records that reports read, as PROGRESS rows."""
    return skills.view(np.uint8).reshape(-1, SKILL.itemsize).take(_PROGRESS_BYTES, axis=1).ravel().view(PROGRESS)


def pack_progress(rows: np.ndarray) -> bytes:
    return LAYOUT + rows.tobytes() if len(rows) else b""


def progress_bytes(stored: bytes | memoryview) -> bytes | memoryview:
    """The PROGRESS rows that `pack_progress` stored. Many students' join faster as bytes than as arrays."""
    rows = memoryview(stored)[len(LAYOUT) :]
    if len(stored) and (bytes(stored[: len(LAYOUT)]) != LAYOUT or len(rows) % PROGRESS.itemsize):
        raise UnreadableState("The stored progress is in another layout.")
    return rows


class Table(NamedTuple):
    """The SKILL or MEMORY records of several students, sorted by owner and id, and the slot of each one asked for."""

    records: np.ndarray
    owners: np.ndarray
    slots: np.ndarray

    @classmethod
    def open(cls, dtype: np.dtype, stored: Sequence[bytes], owners: np.ndarray, ids: np.ndarray) -> Self:
        """Unpack each student's stored records, and add a blank one for each (owner, id) that is not among them."""
        source = np.frombuffer(b"".join([*stored, _BLANK_ROWS[dtype]]), dtype)
        held = len(source) - 1
        sizes = [len(records) // dtype.itemsize for records in stored]
        owners = np.concatenate([np.arange(len(stored)).repeat(sizes), owners])
        ids = np.concatenate([source["id"][:held], ids])
        order = stable_order(owners, ids)
        distinct = run_starts(ids[order]) | run_starts(owners[order])
        slots = np.empty(len(order), np.int64)
        slots[order] = distinct.cumsum() - 1
        firsts = order[distinct]
        records = source.take(firsts, mode="clip")
        records["id"] = ids[firsts]
        return cls(records, owners[firsts], slots[held:])

    def close(self, students: int, keep: np.ndarray) -> list[bytes]:
        """Each student's records to keep, as bytes."""
        packed = self.records.compress(keep).tobytes()
        bounds = offsets(np.bincount(self.owners[keep], minlength=students)) * self.records.itemsize
        return [packed[start:end] for start, end in pairwise(bounds.tolist())]


def student_records(states: Sequence[State]) -> np.ndarray:
    return np.frombuffer(bytearray().join([state.student for state in states]), STUDENT)
