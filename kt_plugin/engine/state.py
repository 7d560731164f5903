"""All that the models remember of one student."""

import struct
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from .log import UNTAGGED, offsets, run_starts, stable_order

FORMAT = 1
# How much of the running mean of surprises each answer leaves in place.
DECAYS = (0.3, 0.7, 0.9, 0.98)
DIFFICULTY_LEVELS = 11
# The kinds of question that a student's success is followed on: some students start well, and some recover well.
OCCASIONS = ("new_skill", "after_wrong", "after_right", "repeat_of_wrong", "repeat_of_right")
ANSWER_BITS = 16
NO_ID = int(np.iinfo(np.int64).min)

# A student's record on one skill has the same core as their record over all skills.
_PERFORMANCE = [
    ("attempts", "i4"),
    ("right", "i4"),
    ("last_time", "f8"),
    ("ability", "f8"),  # In log-odds.
    ("certainty", "f8"),  # How far the variance of `ability` has fallen.
    ("form", "f8", len(DECAYS)),
    ("total_duration", "f8"),
    ("last_duration", "f8"),
    ("duration_before", "f8"),
    ("recent", "u2"),  # Bit 0 is the latest answer.
    ("streak", "i4"),  # The run of right answers, or minus the run of wrong ones.
]
STUDENT = np.dtype(
    [
        *_PERFORMANCE,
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
SKILL = np.dtype(
    [
        ("id", "i8"),
        *_PERFORMANCE,
        ("first", "u2"),  # Bit k is the k-th answer.
        ("position", "i4"),  # The student's attempts when this skill was last practised.
        ("mastery", "f8"),
        ("total_easiness", "f8"),
        # The last two answers, latest first, where they are errors that await their contextual slip; else mastery 0.
        ("error_id", "i8", 2),
        ("error_mastery", "f8", 2),
    ]
)
MEMORY = np.dtype(
    [
        ("id", "i8"),
        ("last_time", "f8"),
        ("position", "i4"),  # The student's answers when this problem was last answered; 0 for never.
        ("spacing", "u2"),  # The answers between the last attempt and the one before, plus 1; 0 after only one.
        ("right", "u1"),
        ("wrong", "u1"),
        ("last_right", "?"),  # Of the last attempt.
        ("left_wrong", "?"),  # Of the last answer, which may be a retry.
    ]
)
PROGRESS = np.dtype(
    [
        ("skill", "i8"),
        ("mastery", "f8"),
        ("attempts", "i4"),
        ("right", "i4"),
        ("last_time", "f8"),
        ("first", "u2"),
        ("recent", "u2"),
    ]
)


def _blank(dtype: np.dtype, **values: float) -> np.ndarray:
    record = np.zeros(1, dtype)
    for field, value in {"last_time": np.nan, **values}.items():
        record[field] = value
    return record


_UNTIMED = {"last_duration": np.nan, "duration_before": np.nan}
_NEWCOMER = _blank(STUDENT, latest_time=-np.inf, last_id=NO_ID, newest_id=NO_ID, newest_undated_id=NO_ID, **_UNTIMED)
_BLANK_ROWS = {SKILL: _blank(SKILL, **_UNTIMED).tobytes(), MEMORY: _blank(MEMORY).tobytes()}
_HEADER = struct.Struct("<HII")  # The format, the size of the skills, and a checksum.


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
        return _HEADER.pack(FORMAT, len(self.skills), zlib.crc32(body)) + body

    @classmethod
    def from_bytes(cls, stored: bytes | memoryview) -> Self:
        if len(stored) < _HEADER.size + STUDENT.itemsize:
            raise ValueError("The stored state is cut short.")
        number, skills_size, checksum = _HEADER.unpack_from(stored)
        if number != FORMAT:
            raise ValueError(f"The stored state has format {number}, and this version reads format {FORMAT}.")
        body, end = bytes(stored[_HEADER.size :]), STUDENT.itemsize + skills_size
        if zlib.crc32(body) != checksum or skills_size % SKILL.itemsize or end > len(body):
            raise ValueError("The stored state is damaged.")
        return cls(body[: STUDENT.itemsize], body[STUDENT.itemsize : end], body[end:])

    @property
    def attempts(self) -> int:
        return int(self._record["attempts"])

    @property
    def right(self) -> int:
        return int(self._record["right"])

    @property
    def last_time(self) -> float:
        return float(self._record["last_time"])

    def can_append(self, answers: np.ndarray) -> bool:
        """Whether these answers all sort after those already taken in, and leave their order as it is."""
        seen, ids, time = self._record, answers["id"], answers["time"]
        later = (time > seen["latest_time"]) | ((time == seen["latest_time"]) & (ids > seen["last_id"]))
        return bool(np.where(np.isnan(time), ids > seen["newest_id"], later & (ids > seen["newest_undated_id"])).all())

    def progress(self) -> np.ndarray:
        """A PROGRESS row for each practised skill, sorted by skill."""
        skills = self.practised()
        rows = np.empty(len(skills), PROGRESS)
        for field in PROGRESS.names or ():
            rows[field] = skills["id" if field == "skill" else field]
        return rows

    def practised(self) -> np.ndarray:
        skills = np.frombuffer(self.skills, SKILL)
        return skills[1:] if len(skills) and skills["id"][0] == UNTAGGED else skills

    @property
    def _record(self) -> np.void:
        return np.frombuffer(self.student, STUDENT)[0]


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
