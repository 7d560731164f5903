"""Tells how rows of a source differ from the attempts that mirror them, each of which is known by its `origin`."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext
from hashlib import blake2b
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import QuerySet

from kt_plugin.models import sql
from kt_plugin.models.fields import clean_key, clean_skill_keys
from kt_plugin.services import courses
from kt_plugin.services.attempts import mirroring, placing
from kt_plugin.services.attempts.answer import Answer
from kt_plugin.services.attempts.mirroring import Stored
from kt_plugin.sources.orm import identity
from kt_plugin.sources.orm import rows as host
from kt_plugin.sources.orm.mappings import HostMapping
from kt_plugin.sources.orm.rows import Entries, Scope, Tally


class Differences(NamedTuple):
    answers: list[Answer]
    # By origin: those that are stored, and those whose row is gone or is no longer a graded answer.
    stored: dict[str, Stored]
    withdrawn: list[str]
    tally: Tally
    # Keys that stand for no course yet.
    unknown_courses: set[str]


def origin(source: HostMapping, row: str) -> str:
    return f"{source.name}:{row}"


def row_of(origin: str) -> str:
    return origin.partition(":")[2]


@contextmanager
def trial(scope: Scope) -> Iterator[None]:
    """A dry run does the work and rolls it back, so that its counts are those of a real one."""
    with sql.writing():
        yield
        if scope.dry_run:
            transaction.set_rollback(True, sql.alias())


def compare_rows(source: HostMapping, keys: list[str], scope: Scope, just_made: Collection[str]) -> Differences:
    whole = Differences([], {}, [], Tally(), set())
    for batch in sql.batches(keys):
        found = compare(source, source.rows().filter(pk__in=batch), scope, batch, just_made)
        whole.answers.extend(found.answers)
        whole.stored.update(found.stored)
        whole.withdrawn.extend(found.withdrawn)
        whole.tally.add(found.tally)
        whole.unknown_courses.update(found.unknown_courses)
    return whole


def compare(
    source: HostMapping,
    rows: QuerySet[Any],
    scope: Scope,
    expected: Collection[str] = (),
    just_made: Collection[str] = (),
) -> Differences:
    """Those of the `expected` rows that are missing are withdrawn."""
    read = host.read(source, rows)
    stored = mirroring.find(origin(source, key) for key in {*read, *expected})
    keys = {str(entries[0]["course"]) for entries in read.values() if not isinstance(entries, Exception)}
    # A key may have changed with no signal.
    with trial(scope) if scope.dry_run else nullcontext():
        unknown = identity.settle({key for key in keys if scope.covers(key)})
    known = courses.find_courses(keys)
    renamed = {key: course.hashed_key for key, course in known.items() if course.hashed_key}
    tally, differing = Tally(rows=len(read)), []
    withdrawn = [known_as for key in expected if key not in read and (known_as := origin(source, key)) in stored]
    for key, entries in read.items():
        was = stored.get(known_as := origin(source, key))
        try:
            if isinstance(entries, Exception):
                raise entries
            values = _merged(entries)
            if not _is_graded_answer(values):
                withdrawn += [known_as] * bool(was)
            elif (digest := _digest(values, renamed)) != (was and was.digest):
                answer = Answer.of(_translated(values), live=key in just_made, origin=known_as, digest=digest)
                if scope.covers(answer.course) and _is_since(answer, scope):
                    differing.append(answer)
        except Exception as error:
            tally.fail(key, error)
    erased = placing.were_erased(differing, known) if differing else []
    return Differences(
        [each for each, gone in zip(differing, erased, strict=True) if not gone], stored, withdrawn, tally, unknown
    )


def _merged(entries: Entries) -> dict[str, Any]:
    values = entries[0]
    if "skills" in values:
        values["skills"] = sorted({skill for entry in entries for skill in host.several(entry["skills"])}, key=str)
    return values


def _is_graded_answer(values: dict[str, Any]) -> bool:
    graded = values.get("correct") is not None or values.get("score") is not None
    return graded and values["course"] not in (None, "") and values["student"] not in (None, "")


def _is_since(answer: Answer, scope: Scope) -> bool:
    time = answer.details["timestamp"]
    return scope.since is None or (time is not None and time >= scope.since)


def _digest(values: dict[str, Any], renamed: dict[str, str]) -> int:
    """Tells whether the host's row has changed. A new name, course key or tag changes no answer."""
    about_others = ("student_name",) if values.get("problem") in (None, "") else ("student_name", "skills")
    if renamed and str(values["course"]) in renamed:
        values = values | {"course": renamed[str(values["course"])]}
    facts = [value for key, value in values.items() if key not in about_others]
    return int.from_bytes(blake2b(repr(facts).encode(), digest_size=8).digest(), signed=True)


def skill_keys(given: Collection[Any]) -> tuple[str, ...]:
    """Text may hold several keys, joined as in a log file."""
    return clean_skill_keys([key for each in given for key in clean_skill_keys(clean_key(each, "skills"))])


def _translated(values: dict[str, Any]) -> dict[str, Any]:
    skills = skill_keys(values["skills"]) if values.get("skills") else None
    name, response = host.title(values.get("student_name"), "student_name"), host.response(values.get("response"))
    return values | {"student_name": name, "skills": skills, "response": response}
