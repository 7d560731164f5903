"""Keeps the attempts that mirror the host's answers. Each is known by its `origin`, and no other attempt is touched.

Call the writers inside `sql.writing()`. They return the students whose log changed, already marked stale.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from kt_plugin.models import Attempt, Listing, Problem, sql
from kt_plugin.models.fields import clean_time
from kt_plugin.services.content import ProblemKey, Tag, ensure_problems
from kt_plugin.services.states import store
from kt_plugin.sources.orm import people
from kt_plugin.sources.orm.keys import ensure_courses, rows_for_pairs
from kt_plugin.sources.orm.people import Person, Place

VALUES = ("correct", "score", "timestamp", "duration", "attempt_number", "hints")


class HostAnswer(NamedTuple):
    """A graded answer, with its values checked."""

    origin: str
    digest: int
    person: Person
    name: str
    problem: ProblemKey
    skills: tuple[str, ...]
    correct: bool
    score: float | None
    timestamp: datetime | None
    duration: float | None
    attempt_number: int | None
    hints: int | None


class Placed(NamedTuple):
    answer: HostAnswer
    course: int
    student: int
    problem: int


def digests(origins: Iterable[str], *, lock: bool = False) -> dict[str, int]:
    """The digest of each of these answers that is stored."""
    suffix = " FOR UPDATE" if lock and sql.connection().features.has_select_for_update else ""
    query = "SELECT origin, origin_digest FROM kt_plugin_attempt WHERE origin IN ({})" + suffix
    found = (sql.fetch(query.format(",".join(["%s"] * len(batch))), batch) for batch in sql.batches(origins))
    return {origin: digest for rows in found for origin, digest in rows}


def without_erased(answers: Sequence[HostAnswer], just_made: Collection[str] = ()) -> list[HostAnswer]:
    """Leave out what an erased student did before the erasure. With no time, only a row `just_made` is later."""
    erased = {person: clean_time(at) for person, at in people.erasures(each.person for each in answers).items()}
    return [
        each
        for each in answers
        if each.person not in erased
        or (each.timestamp > erased[each.person] if each.timestamp else each.origin in just_made)
    ]


def place(answers: Sequence[HostAnswer], *, past: bool = False) -> list[Placed]:
    """Find or create each answer's course, student and problem.

    The roster is read before `past` answers, so a student who is new to a course that has one has left that course.
    """
    names = {each.person: each.name for each in answers}
    courses = ensure_courses(course for course, _who in names)
    places = people.find(names, courses)
    if newcomers := {person: name for person, name in names.items() if person not in places}:
        rosters = Listing.objects.exclude(student=None).values_list("course", flat=True).distinct()
        places |= people.enrol(newcomers, courses, set(rosters) if past else ())
    placed = [(each, places[each.person]) for each in answers if each.person in places]
    problems = _problems(placed)
    return [Placed(each, at.course, at.student, problems[at.curriculum, each.problem]) for each, at in placed]


def _problems(placed: Sequence[tuple[HostAnswer, Place]]) -> dict[tuple[int, ProblemKey], int]:
    wanted: dict[tuple[int, ProblemKey], tuple[str, ...]] = {}
    for answer, at in placed:
        wanted[at.curriculum, answer.problem] = wanted.get((at.curriculum, answer.problem)) or answer.skills
    stored = Problem.objects.annotate(tagged=Exists(Tag.objects.filter(problem=OuterRef("pk"))))
    pairs = [(curriculum, problem.key) for curriculum, problem in wanted]
    ids = {}
    found = rows_for_pairs(stored, "curriculum", "key", pairs, "hidden", "tagged", "pk")
    for curriculum, key, hidden, tagged, pk in found:
        if tagged or not wanted.get((curriculum, ProblemKey(key, hidden))):
            ids[curriculum, ProblemKey(key, hidden)] = pk
    to_make: dict[int, dict[ProblemKey, tuple[str, ...]]] = defaultdict(dict)
    for curriculum, problem in sorted(wanted.keys() - ids.keys()):
        to_make[curriculum][problem] = wanted[curriculum, problem]
    for curriculum, theirs in to_make.items():
        ids |= {(curriculum, problem): pk for problem, pk in ensure_problems(curriculum, theirs).ids.items()}
    return ids


def without_imported(placed: Sequence[Placed]) -> list[Placed]:
    """Leave out answers whose event id their course already has from elsewhere, as from an export of ours."""
    events = [(each.course, each.answer.origin) for each in placed]
    taken = set(rows_for_pairs(Attempt.objects.filter(origin=None), "course", "event_id", events))
    return [each for each, event in zip(placed, events, strict=True) if event not in taken]


def _fields(placed: Placed) -> dict[str, Any]:
    ids = {"course_id": placed.course, "student_id": placed.student, "problem_id": placed.problem}
    return {**ids, "origin_digest": placed.answer.digest, **{name: getattr(placed.answer, name) for name in VALUES}}


def add_live(placed: Sequence[Placed]) -> None:
    """`post_save` scores and announces each, as it does any live answer."""
    for each in placed:
        attempt = Attempt(origin=each.answer.origin, event_id=each.answer.origin, **_fields(each))
        attempt.timestamp = attempt.timestamp or timezone.now()
        attempt.save(force_insert=True)


def add_past(placed: Sequence[Placed]) -> set[int]:
    if not placed:
        return set()
    import pandas as pd  # A web process only ever adds live answers.

    from kt_plugin.services.attempts.bulk import insert_attempts

    answers, courses, students, problems = zip(*placed, strict=True)
    given = dict(zip(HostAnswer._fields, zip(*answers, strict=True), strict=True))
    numbers = {name: pd.Series(given[name], dtype=float) for name in VALUES if name != "timestamp"}
    zoned = any(time and time.tzinfo for time in given["timestamp"])
    table = {
        "student": students,
        "problem": problems,
        "score": numbers["score"].fillna(numbers["correct"]),
        "timestamp": pd.to_datetime(pd.Series(given["timestamp"], dtype=object), utc=zoned),
        "duration": numbers["duration"],
        "attempt_number": numbers["attempt_number"].fillna(0).astype(int),
        "hints": numbers["hints"].fillna(-1).astype(int),
        "event_id": given["origin"],
    }
    insert_attempts(
        None, pd.DataFrame(table), None, course_id=courses, origin=given["origin"], origin_digest=given["digest"]
    )
    return _stale(students)


def change(placed: Sequence[Placed]) -> set[int]:
    """An answer that the host gives no time keeps the one at which it was first seen."""
    if not placed:
        return set()
    former = [pk for batch in sql.batches(each.answer.origin for each in placed) for pk in _from(batch).student_ids()]
    rows = [_fields(each) | {"origin": each.answer.origin} for each in placed]
    for row in rows:
        row["timestamp"] = sql.connection().ops.adapt_datetimefield_value(row["timestamp"])
    values = {name: "COALESCE(%s, timestamp)" if name == "timestamp" else "%s" for name in _fields(placed[0])}
    assignments = ", ".join(f"{name} = {value}" for name, value in values.items())
    sql.execute_many(f"UPDATE kt_plugin_attempt SET {assignments} WHERE origin = %s", [[*row.values()] for row in rows])
    return _stale([*former, *(each.student for each in placed)])


def remove(origins: Iterable[str]) -> set[int]:
    students: set[int] = set()
    for batch in sql.batches(origins):
        students |= _from(batch).student_ids()
        # The plain delete: the caller replays the students, once.
        QuerySet.delete(_from(batch))
    return _stale(students)


def _from(origins: list[str]) -> Any:
    return Attempt.objects.using(sql.alias()).filter(origin__in=origins)


def _stale(students: Iterable[int]) -> set[int]:
    if distinct := set(students):
        store.mark_stale(distinct)
    return distinct
