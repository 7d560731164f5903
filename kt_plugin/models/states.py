"""Reads stored states. One that is in an old layout, or damaged, is replayed from its student's log instead."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from django.db.models import BinaryField, Value
from django.db.models.functions import Substr
from django.db.models.lookups import In

from kt_plugin.engine.replay import advance
from kt_plugin.engine.state import LAYOUT, State, UnreadableState, progress_bytes
from kt_plugin.models import StudentState, sql
from kt_plugin.models.changes import states_unreadable
from kt_plugin.models.log import STUDENTS_PER_READ, catalog_for, read_answers
from kt_plugin.models.versions import load_model_or_defaults

T = TypeVar("T")
# A state's student, its model version, and one of its packed columns.
Found = Sequence[tuple[int, int | None, Any]]

# A web process loads the compiler only for a replay that would take seconds without it.
TOO_LONG_FOR_PLAIN = 50_000


def in_this_layout(path: str) -> In:
    """A filter on whether the state at the end of this path is empty or in today's layout."""
    start = Substr(f"{path}__memory", 1, len(LAYOUT), output_field=BinaryField())
    return In(start, [Value(b""), Value(LAYOUT)])


def unpack_state(stored: bytes | memoryview) -> State:
    """Raises `UnreadableState`."""
    return State.from_bytes(stored) if len(stored) else State.empty()


def read_states(found: Found) -> list[tuple[int | None, State]]:
    """The version and the whole state for each row, whose packed column is `memory`."""
    return _read(found, "memory", unpack_state, lambda state: state)


def read_progress(found: Found) -> list[tuple[int | None, bytes | memoryview]]:
    """The version and the bytes of the PROGRESS rows for each row, whose packed column is `progress`."""
    return _read(found, "progress", progress_bytes, lambda state: state.whole_progress().tobytes())


def _read(
    found: Found, column: str, unpack: Callable[[Any], T], of_state: Callable[[State], T]
) -> list[tuple[int | None, T]]:
    read: dict[int, tuple[int | None, T]] = {}

    def unreadable_among(rows: Found) -> dict[int, int | None]:
        versions = {}
        for student, version, stored in rows:
            try:
                read[student] = version, unpack(stored)
            except UnreadableState:
                versions[student] = version
        return versions

    if versions := unreadable_among(found):
        # This stores new states at once, unless it has to wait for a worker or for the caller's commit.
        states_unreadable.send(StudentState, students=list(versions))
        for batch in sql.batches(versions):
            again = StudentState.objects.using(sql.alias()).filter(pk__in=batch)
            unreadable_among(list(again.values_list("pk", "version", column)))
        left = {student: version for student, version in versions.items() if student not in read}
        read |= {student: (left[student], of_state(state)) for student, state in _replayed(left).items()}
    return [read[student] for student, *_rest in found]


def _replayed(versions: Mapping[int, int | None]) -> dict[int, State]:
    states, groups, replayed = dict.fromkeys(versions, State.empty()), defaultdict(list), 0
    for student, version in versions.items():
        groups[version].append(student)
    for version, students in groups.items():
        for batch in sql.batches(students, STUDENTS_PER_READ):
            answers = read_answers(batch)
            replayed += len(answers)
            model, compiled = load_model_or_defaults(version), replayed > TOO_LONG_FOR_PLAIN
            states |= advance(model, catalog_for(answers), answers, compiled=compiled).states
    return states
