"""Records what imports change, so that each can be undone in any order."""

import logging
from collections.abc import Callable, Collection, Iterable, Mapping
from enum import Enum
from os import PathLike
from pathlib import PurePath
from typing import Any, TypeVar

from django.db import IntegrityError, OperationalError
from django.db.models import Max, QuerySet
from django.utils.translation import gettext as _

from kt_plugin import limits
from kt_plugin.errors import Conflict
from kt_plugin.formats.keys import under_key
from kt_plugin.models import Attempt, Change, Course, Import, ImportLock, Overlap, Problem, Student, sql
from kt_plugin.models.fields import UNSTORABLE
from kt_plugin.sources.files.outcomes import Outcome

logger = logging.getLogger("kt_plugin")

T = TypeVar("T")
TRIES = 4
# Before and after, as text, by the subject's id.
Changes = Mapping[int, tuple[str, str]]
NO, YES = "", "1"


class Aspect(Enum):
    """What a `Change` is of: the subject's column in it, and the subject's field where it is a plain one."""

    STUDENT = ("student", "exists")
    NAME = ("student", "name")
    ACTIVE = ("student", "active")
    MARK = ("attempt", "mark")
    PROBLEM = ("problem", "exists")
    TITLE = ("problem", "title")
    TAGS = ("problem", "skills")
    SKILL = ("skill", "exists")

    def __init__(self, subject: str, field: str) -> None:
        self.subject, self.field = subject, field

    def changes(self) -> QuerySet[Change]:
        return Change.objects.using(sql.alias()).filter(aspect=self.name)

    def of(self, subjects: Iterable[int]) -> QuerySet[Change]:
        return self.changes().filter(**{f"{self.subject}__in": subjects})


class Overtaken(Exception):
    """Something that the import had read was changed under it."""


def patiently(job: Callable[[], T]) -> T:
    """Run the job in one transaction, and again if a live answer, an erasure or another import got in its way."""
    for tries_left in reversed(range(TRIES)):
        try:
            with sql.writing():
                return job()
        except (IntegrityError, OperationalError, Overtaken) as error:
            # After a deadlock, InnoDB has rolled the caller's transaction back too.
            if not tries_left or (isinstance(error, OperationalError) and sql.connection().in_atomic_block):
                logger.exception("Gave up on an import or an undo.")
                raise Conflict(_("Nothing was changed, because the database was busy or failed. Try again.")) from error
    raise AssertionError


def wait_for_imports(courses: Iterable[int]) -> None:
    """The courses' next imports then wait for this transaction."""
    sql.insert(ImportLock, ["course_id"], [(course,) for course in sorted(set(courses))], or_update="course_id")


def take_turn(course: Course) -> None:
    wait_for_imports([course.pk])
    course.refresh_from_db(using=sql.alias())


def file_name(source: Any) -> str:
    name = source if isinstance(source, str | PathLike) else getattr(source, "name", None)
    text = PurePath(name).name if isinstance(name, str | PathLike) else ""
    return UNSTORABLE.sub("?", text)[: limits.TITLE_LENGTH]


def begin(course: Course, outcome: Outcome, source: Any, user: Any, digest: str = "") -> Import:
    return Import.objects.create(
        course=course,
        kind=outcome.kind,
        file_name=file_name(source),
        quiz=outcome.quiz,
        digest=digest,
        created_by_id=user and user.pk,
        last_attempt=Attempt.objects.using(sql.alias()).aggregate(last=Max("pk"))["last"] or 0,
    )


def finish(record: Import, outcome: Outcome) -> Outcome:
    outcome.import_id = record.pk
    record.outcome = outcome.for_history()
    record.save(update_fields=["outcome"])
    return outcome


def note(record: Import, aspect: Aspect, changes: Changes) -> None:
    """Record the changes, and the values that the file repeats where an import had set them."""
    repeated = (subject for subject, (before, after) in changes.items() if before == after)
    found = (aspect.of(batch).values_list(aspect.subject, flat=True) for batch in sql.batches(repeated))
    confirmed = {subject for subjects in found for subject in subjects}
    rows = [
        (record.pk, aspect.name, record.last_attempt, subject, before, after)
        for subject, (before, after) in changes.items()
        if before != after or subject in confirmed
    ]
    sql.insert(Change, ["source_id", "aspect", "last_attempt", f"{aspect.subject}_id", "before", "after"], rows)


def note_existence(record: Import, aspect: Aspect, mentioned: Iterable[int], created: Collection[int]) -> None:
    note(record, aspect, dict.fromkeys(mentioned, (YES, YES)) | dict.fromkeys(created, (NO, YES)))


def _table(aspect: Aspect) -> Any:
    return Student if aspect.subject == "student" else Problem


def read_texts(aspect: Aspect, subjects: Iterable[int]) -> dict[int, str]:
    """Students' names, or problems' titles."""
    records = _table(aspect).objects.using(sql.alias())
    found = (records.filter(pk__in=batch).values_list("pk", aspect.field) for batch in sql.batches(subjects))
    return {pk: text for rows in found for pk, text in rows}


def write_texts(aspect: Aspect, texts: Mapping[int, str]) -> None:
    statement = f"UPDATE {_table(aspect)._meta.db_table} SET {aspect.field} = %s WHERE id = %s"
    sql.execute_many(statement, [(text, pk) for pk, text in sorted(texts.items())])


def set_texts(
    record: Import, aspect: Aspect, offered: Mapping[int, str], may_change: Callable[[int, str], bool]
) -> None:
    """Set names or titles. `may_change` is given the subject and its present text."""
    current = read_texts(aspect, offered)
    changes = {pk: (text, offered[pk]) for pk, text in current.items() if text == offered[pk] or may_change(pk, text)}
    write_texts(aspect, {pk: after for pk, (before, after) in changes.items() if before != after})
    note(record, aspect, changes)


def write_marks(marks: Mapping[int, float]) -> None:
    rows = [(mark == 1, mark if 0 < mark < 1 else None, pk) for pk, mark in sorted(marks.items())]
    sql.execute_many("UPDATE kt_plugin_attempt SET correct = %s, score = %s WHERE id = %s", rows)


def joined(skills: Iterable[str]) -> str:
    return limits.SKILL_SEPARATOR.join(sorted(skills))


def split(skills: str) -> list[str]:
    return skills.split(limits.SKILL_SEPARATOR)


def regraded_twins(duplicate: Student, into: Student) -> dict[int, int]:
    """Quiz answers that both students have with different marks. `into`'s takes the mark that came later."""
    if duplicate.course_id != into.course_id:
        return {}
    theirs = {each.event_id: each for each in into.attempts.exclude(event_id=None)}
    twins = {}
    for attempt in duplicate.attempts.exclude(event_id=None):
        twin = theirs.get(under_key(attempt.event_id or "", duplicate.key, into.key))
        if twin and twin.mark != attempt.mark:
            twins[attempt.pk] = twin.pk
            earlier, later = sorted((attempt, twin), key=lambda each: each.pk)
            write_marks({twin.pk: later.mark})
            if later.imported_by:
                note(later.imported_by, Aspect.MARK, {twin.pk: (repr(earlier.mark), repr(later.mark))})
    return twins


def pass_to_twins(twins: Mapping[int, int]) -> None:
    """Before a merge drops these attempts: whichever imports contained one now contain its twin."""
    for batch in sql.batches(twins):
        for pk, course, owner in Attempt.objects.filter(pk__in=batch).values_list("pk", "course", "imported_by"):
            overlaps = Overlap.objects.filter(source__course=course, first__lte=pk, last__gte=pk)
            sources = {owner, *overlaps.values_list("source", flat=True)} - {None}
            sql.insert(Overlap, ["source_id", "first", "last"], [(each, twins[pk], twins[pk]) for each in sources])


def forget_names(courses: Collection[int], names: Iterable[str]) -> None:
    """Drop the file names that mention an erased student. Nothing else in the history outlasts its student."""
    names = [name.casefold() for name in names if len(name) > 2]
    for record in Import.objects.filter(course__in=courses).only("file_name"):
        if any(name in record.file_name.casefold() for name in names):
            Import.objects.filter(pk=record.pk).update(file_name="")
