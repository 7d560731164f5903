"""What each student has mastered."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple, Self

import numpy as np
from django.db.models import QuerySet

from kt_plugin.engine.replay import mastery_history
from kt_plugin.engine.state import PROGRESS
from kt_plugin.models import Course, ModelVersion, Skill, Student, StudentState
from kt_plugin.models.fields import from_epoch
from kt_plugin.models.log import as_answers, catalog_for, read_stored
from kt_plugin.models.status import STATUSES, status_codes
from kt_plugin.models.versions import load_model_or_defaults


@dataclass(frozen=True, slots=True)
class Mastery:
    """One student on one skill that they have practised. `attempts` leaves out retries."""

    student: str
    skill: str
    skill_title: str
    mastery: float
    status: str
    attempts: int
    right: int
    last_practised: datetime | None
    # The estimate rests on pooled defaults, or on a model that had too little data to be tested.
    provisional: bool


class Progress(NamedTuple):
    """The PROGRESS rows of many students, end to end, and whose each is."""

    rows: np.ndarray
    students: np.ndarray
    # The model version of each student who has a state.
    versions: dict[int, int | None]

    @classmethod
    def of(cls, students: QuerySet[Student] | Iterable[int]) -> Self:
        states = StudentState.objects.filter(student__in=students).order_by("pk")
        return cls.unpack(list(states.values_list("pk", "version", "progress")))

    @classmethod
    def unpack(cls, found: Sequence[tuple[int, int | None, Any]]) -> Self:
        """From each state's student, version and packed progress."""
        rows = np.frombuffer(b"".join([packed for *_ids, packed in found]), PROGRESS)
        sizes = [len(packed) // PROGRESS.itemsize for *_ids, packed in found]
        owners = np.array([student for student, *_rest in found], np.int64).repeat(sizes)
        return cls(rows, owners, {student: version for student, version, _packed in found})

    def only(self, places: np.ndarray) -> Self:
        return self._replace(rows=self.rows[places], students=self.students[places])


class SkillName(NamedTuple):
    key: str
    title: str


def skill_names(course: Course) -> dict[int, SkillName]:
    skills = Skill.objects.filter(curriculum=course.curriculum_id).values_list("pk", "key", "title")
    return {pk: SkillName(key, title or key) for pk, key, title in skills}


def skill_finder(course: Course) -> Callable[[str], str]:
    """From a typed name to a key: that of the skill with this key or title, whatever its case, or else a new one."""
    names = skill_names(course).values()
    exact, alike = {name.key for name in names}, {text.casefold(): name.key for name in names for text in name}
    return lambda typed: typed if typed in exact else alike.setdefault(typed.casefold(), typed)


def untested_versions(versions: Iterable[int | None]) -> set[int | None]:
    """Those of the versions whose every estimate is provisional. None stands for the defaults."""
    stored = ModelVersion.objects.filter(pk__in={pk for pk in versions if pk}, provisional=True)
    return {None, *stored.values_list("pk", flat=True)}


def mastery_of(course: Course, students: Sequence[Student]) -> list[Mastery]:
    """A row for each student and practised skill: students in the order given, skills by key."""
    progress, skills = Progress.of([student.pk for student in students]), skill_names(course)
    keys = {student.pk: student.key for student in students}
    found: dict[int, list[Mastery]] = {pk: [] for pk in keys}
    for student, row in mastery_rows(progress, keys, skills, untested_versions(progress.versions.values())):
        found[student].append(row)
    return [row for rows in found.values() for row in sorted(rows, key=lambda row: row.skill)]


def mastery_rows(
    progress: Progress, keys: Mapping[int, str], skills: Mapping[int, SkillName], untested: set[int | None]
) -> Iterator[tuple[int, Mastery]]:
    """The student's id and their mastery, for each row of `progress` that is on one of the `skills`."""
    trusted = {
        version: set(np.array(list(skills))[load_model_or_defaults(version).knows_skills(list(skills))].tolist())
        for version in set(progress.versions.values()) - untested
    }
    columns = progress.rows[["skill", "mastery", "attempts", "right", "last_time"]].tolist()
    for student, code, (skill, mastery, attempts, right, last_time) in zip(
        progress.students.tolist(), status_codes(progress.rows).tolist(), columns, strict=True
    ):
        # A stale state may still hold a skill that was deleted.
        if skill in skills:
            provisional = skill not in trusted.get(progress.versions[student], ())
            facts = (mastery, STATUSES[code].value, attempts, right, from_epoch(last_time), provisional)
            yield student, Mastery(keys[student], skills[skill].key, skills[skill].title, *facts)


class MasteryStep(NamedTuple):
    """Mastery of a skill just after an attempt. Ids are primary keys."""

    attempt: int
    skill: int
    timestamp: datetime | None
    correct: bool
    mastery: float


def history_of(student: Student, skills: Sequence[int] | None = None) -> list[MasteryStep]:
    """How the student's mastery moved, in the order answered. Retries move nothing, and are left out."""
    stored = read_stored([student.pk])
    state = StudentState.objects.filter(student=student).values_list("version", "stale").first()
    version, stale = state or (None, True)
    # Finding the retries anew is half the work, and scoring has marked them unless it is behind.
    answers, retry = as_answers(stored), None if stale or stored["pending"].any() else stored["retry"]
    steps = mastery_history(load_model_or_defaults(version), catalog_for(answers), answers, retry)
    if skills is not None:
        steps = steps[np.isin(steps["skill"], skills)]
    made = answers[steps["index"]][["id", "time", "correct"]].tolist()
    return [
        MasteryStep(attempt, skill, from_epoch(time), correct, mastery)
        for (attempt, time, correct), (_index, skill, mastery) in zip(made, steps.tolist(), strict=True)
    ]
