"""Erases students, with every trace of their names."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from itertools import pairwise
from typing import Any

from django.apps import apps
from django.db.models import Exists, OuterRef, Q, QuerySet

from kt_plugin.formats.keys import compose
from kt_plugin.models import (
    Alias,
    Analysis,
    Attempt,
    Change,
    Course,
    Import,
    Problem,
    StagedUpload,
    Student,
    WaitingAnswer,
    Withdrawal,
    locks,
    sql,
)
from kt_plugin.models.host import Account
from kt_plugin.services.courses import next_hashed_key
from kt_plugin.services.history import Aspect
from kt_plugin.services.people import erased
from kt_plugin.services.people.finding import display_name, key_of
from kt_plugin.services.people.students import lock_students

# Capitals and digits start words too, as in "GilFox2.csv".
WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")


def erase_person(student: Student) -> int:
    """Erase the student, and their records in every other course that has the same user or LTI account."""
    accounts = [
        Q(lti_members__subject=subject, lti_members__course__outside__site=site)
        for subject, site in student.lti_members.values_list("subject", "course__outside__site")
    ]
    others = set(Student.objects.filter(Q(*accounts, _connector=Q.OR))) if accounts else set()
    if student.user_id is None:
        return erase({student, *others})
    unlinked = [each for each in others if each.user_id != student.user_id]
    return (erase(unlinked) if unlinked else 0) + erase_user(student.user_id)


@locks.giving_way
def erase_user(user_pk: Any) -> int:
    with sql.writing():
        count = erase(list(Student.objects.filter(user=user_pk)))
        # Also with no records: the host may have answers of theirs that a backfill has yet to load.
        erased.remember([(erased.EVERY_COURSE, key_of(Account(user_pk)))])
    return count


@locks.giving_way
def erase(students: Collection[Student]) -> int:
    """Delete the students' attempts, all that was derived from them, and files staged for their courses."""
    with sql.writing():
        locked = lock_students(student.pk for student in students)
        for student in locked.values():
            _erase(student)
        _forget_admin_log()
        _forget_withdrawn_responses()
    # One who was merged meanwhile lives on in another record.
    merged = [
        Q(former_keys__course=each.course_id, former_keys__key=each.key) for each in students if each.pk not in locked
    ]
    return len(locked) + (erase(list(Student.objects.filter(Q(*merged, _connector=Q.OR)))) if merged else 0)


def _erase(student: Student) -> None:
    # The host may still list them, by any of their keys or by account, in a course from which they were moved.
    former = list(student.former_keys.select_related("course"))
    courses = {student.course, *(each.course for each in former)}
    named = {(student.course.lasting_key, student.key), *((each.course.lasting_key, each.key) for each in former)}
    if student.user_id is not None:
        named |= {(course.lasting_key, key_of(Account(student.user_id))) for course in courses}
    if student.from_host and student.course.key_chosen:
        named |= {(next_hashed_key(course), key) for course, key in named}
    aliases = Alias.objects.filter(attempt__student=student).values_list("attempt__timestamp", "event_id", "origin")
    erased.remember(named, [*student.attempts.values_list("timestamp", "event_id", "origin"), *aliases])

    brought_by = set(student.attempts.values_list("imported_by", flat=True).distinct())
    names = [student.name, student.key, *(text for each in former for text in (each.key, each.name))]
    names += [display_name(student.user), student.user.get_username()] if student.user else []
    # A file for several sections waits in one of their courses.
    StagedUpload.objects.filter(course__curriculum__in={course.curriculum_id for course in courses}).delete()
    keys = [(each.course.key, each.key) for each in former if each.forwards]
    _forget_waiting_answers(student, [(student.course.key, student.key), *keys])
    # The plain delete: there will be no student to replay.
    QuerySet.delete(Attempt.objects.filter(student=student))
    student.delete()
    # After the commit, so that the caller never waits for a page that is storing one.
    sql.after_commit(Analysis.objects.filter(curriculum__in={course.curriculum_id for course in courses}).delete)
    _forget_names(courses, names, brought_by)


def _forget_waiting_answers(student: Student, keys: list[tuple[str, str]]) -> None:
    """They would be refused in their turn, which may be a night away."""
    names = [*keys, *((course, [str(student.user_id)]) for course, _key in keys if student.user_id is not None)]
    theirs = [row.pk for row in WaitingAnswer.objects.all() if (row.answer["course"], row.answer["student"]) in names]
    sql.delete_among(WaitingAnswer.objects, "pk", theirs)


def _forget_withdrawn_responses() -> None:
    """What imports changed in an answer outlasts its withdrawal, so no cascade reaches it."""
    stored, withdrawn = (Exists(model.objects.filter(pk=OuterRef("attempt"))) for model in (Attempt, Withdrawal))
    orphans = Aspect.RESPONSE.changes().filter(~stored, ~withdrawn).values_list("pk", flat=True)
    sql.delete_among(Change.objects, "pk", orphans)


def _words(text: str) -> list[str]:
    plain = "".join(each for each in unicodedata.normalize("NFKD", text) if not unicodedata.combining(each))
    return [word.casefold() for word in WORD.findall(plain)]


def mentions(text: str, names: Iterable[str]) -> bool:
    """Whether the text holds one of the names or keys, or a part of one, however it is cased, joined or accented."""
    words = _words(text)
    joined = "".join(words)
    words += map("".join, pairwise(words.copy()))
    for name in names:
        parts = _words(name.partition("@")[0])
        # A script without spaces has no words to tell apart.
        inside = {"".join(parts), "".join(reversed(parts))} if len(parts) > 1 or not name.isascii() else set()
        if any(len(part) > 1 + part.isdigit() and part in words for part in parts) or any(
            len(whole) > 1 + 2 * whole.isascii() and whole in joined for whole in inside
        ):
            return True
    return False


def _forget_names(courses: Collection[Course], names: list[str], brought_by: set[int]) -> None:
    """From the names of files, and of a quiz that was theirs alone. Nothing else in the history outlasts a student."""
    for record in Import.objects.filter(course__in=courses):
        is_empty = not (record.attempts.exists() or record.overlaps.exists())
        if mentions(record.file_name, names) or (is_empty and record.pk in brought_by):
            Import.objects.filter(pk=record.pk).update(file_name="")
        if record.quiz and mentions(record.quiz, names):
            curricula = {course.curriculum_id for course in courses}
            questions = Problem.objects.filter(curriculum__in=curricula, key__startswith=compose(record.quiz, ""))
            locks.lock_rows(Problem, list(questions.values_list("pk", flat=True)))
            if not questions.filter(Exists(Attempt.objects.filter(problem=OuterRef("pk")))).exists():
                questions.delete()
                Import.objects.filter(pk=record.pk).update(quiz="", outcome=without_quiz(record.outcome))


def without_quiz(outcome: dict[str, Any]) -> dict[str, Any]:
    """An import's outcome, less all that may quote its quiz's name."""
    unnamed = {"quiz": "", "questions": [], "differing_examples": []}
    return outcome | unnamed | {"reading": outcome["reading"] | {"notes": []}}


def _forget_admin_log() -> None:
    """Django's admin notes the name of each record that is edited in it, also of one that was merged away since."""
    if apps.is_installed("django.contrib.admin"):
        entries = apps.get_model("admin", "LogEntry").objects
        ours = entries.filter(content_type__app_label="kt_plugin", content_type__model="student")
        ids = {int(pk or 0) for pk in ours.values_list("object_id", flat=True)}
        for batch in sql.batches(ids - Student.objects.only("pk").in_bulk(ids).keys()):
            ours.filter(object_id__in=map(str, batch)).delete()
