"""Stores live answers, one or a batch, and changes marks."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from django.db import IntegrityError, OperationalError
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from kt_plugin import limits
from kt_plugin.errors import Conflict, InvalidInput
from kt_plugin.models import Attempt, Course, Pending, Student, sql
from kt_plugin.models.attempts import clean_mark
from kt_plugin.models.fields import clean_key, clean_skill_keys, clean_text
from kt_plugin.models.lookups import find_student, is_user
from kt_plugin.services.content import ProblemKey, ensure_problems
from kt_plugin.services.courses import ensure_course
from kt_plugin.services.scoring import score
from kt_plugin.services.students import ensure_linked_student, ensure_students

logger = logging.getLogger("kt_plugin")

TRIES = 5


@dataclass(kw_only=True)
class Answer:
    """An answer as a host reports it. None is "not supplied"."""

    course: Any
    student: Any
    problem: Any = None
    correct: bool | None = None
    score: float | None = None
    skills: Any = None
    timestamp: datetime | None = None
    duration: float | None = None
    attempt_number: int | None = None
    hints: int | None = None
    event_id: Any = None
    student_name: str = ""


class Recorded(NamedTuple):
    attempt: Attempt
    # False for a repeat of a stored event.
    created: bool
    # The problem's skills, if they are not those that came with the answer.
    differing_skills: tuple[str, ...] | None


class RefusedAnswer(InvalidInput):
    """One answer of a batch was refused, so none was stored."""

    def __init__(self, index: int, cause: InvalidInput) -> None:
        super().__init__(_("Answer %(index)d: %(cause)s") % {"index": index, "cause": cause}, cause.field)
        self.index, self.cause = index, cause


class _Entry:
    """A checked answer on its way to being an attempt."""

    def __init__(self, answer: Answer) -> None:
        self.course = clean_key(answer.course, "course")
        by_record = is_user(answer.student) or isinstance(answer.student, Student)
        self.student: Any = answer.student if by_record else clean_key(answer.student, "student")
        self.name = clean_text(answer.student_name, "student_name")
        # Kept on the answer, which is checked again after a lost race, when an iterator would be spent.
        self.skills = answer.skills = () if answer.skills is None else clean_skill_keys(answer.skills)
        problem = None if answer.problem in (None, "") else clean_key(answer.problem, "problem")
        if not (problem or self.skills):
            raise InvalidInput(_("Give a problem, or skills."), "problem")
        self.problem = ProblemKey.of(problem, self.skills)
        self.tags = self.skills
        optional = {name: getattr(answer, name) for name in ("timestamp", "duration", "attempt_number", "hints")}
        self.supplied = ["student_id", "problem_id", "correct"]
        self.supplied += [name for name in ("score", *optional) if getattr(answer, name) is not None]
        correct, score = clean_mark(answer.correct, answer.score)
        self.attempt = Attempt(correct=correct, score=score, event_id=answer.event_id, pending=Pending.LIVE, **optional)
        self.attempt.clean_values()

    def result(self, stored: Attempt) -> Recorded:
        for name in self.supplied if stored is not self.attempt else ():
            if getattr(stored, name) != getattr(self.attempt, name):
                message = _('Event "%(id)s" is stored with another %(field)s. To change a mark, regrade it.')
                field = name.removesuffix("_id")
                raise Conflict(message % {"id": stored.event_id, "field": field}, field)
        return Recorded(stored, stored is self.attempt, self.tags if self.skills not in ((), self.tags) else None)


def record(answer: Answer, *, may_tag: bool = True) -> Recorded:
    """Store one answer, creating what is new. `post_save` scores it once it has committed."""
    entry = _Entry(answer)
    if _place_quickly(entry):
        try:
            # A lone INSERT needs no transaction, but inside the host's it must be able to fail harmlessly.
            with sql.atomic() if sql.connection().in_atomic_block else nullcontext():
                _stamp([entry.attempt])
                entry.attempt.save(force_insert=True)
            return _reported(entry.result(entry.attempt))
        except (IntegrityError, OperationalError) as error:
            _raise_unless_race(error)
    try:
        return _reported(_store_patiently([answer], may_tag)[0])
    except RefusedAnswer as refusal:
        raise refusal.cause from None


def record_batch(answers: Sequence[Answer], *, may_tag: bool = True) -> list[Recorded]:
    """Store all of the answers, or raise `RefusedAnswer` and store none."""
    if len(answers) > limits.BATCH_SIZE:
        raise InvalidInput(_("A batch holds at most %d answers.") % limits.BATCH_SIZE)
    return [_reported(recorded) for recorded in _store_patiently(answers, may_tag)]


def regrade(attempt: Attempt, *, correct: bool | None = None, score: float | None = None) -> Attempt:
    """Change a mark on purpose. The student is replayed after the commit."""
    mark = clean_mark(correct, score)
    if mark != (attempt.correct, attempt.score):
        attempt.correct, attempt.score = mark
        attempt.save(update_fields=["correct", "score"])
    return attempt


def _reported(recorded: Recorded) -> Recorded:
    if recorded.created and recorded.differing_skills is not None:
        message = "Attempt %s came with other skills than its problem's, which stay %s."
        logger.warning(message, recorded.attempt.pk, list(recorded.differing_skills))
    return recorded


def _stamp(attempts: Sequence[Attempt]) -> None:
    now = timezone.now()
    for attempt in attempts:
        attempt.timestamp = attempt.timestamp or now


def _raise_unless_race(error: Exception) -> None:
    """A deadlock can be tried again only in a transaction of our own: InnoDB has rolled the host's back."""
    if isinstance(error, OperationalError) and sql.connection().in_atomic_block:
        raise error


def _place_quickly(entry: _Entry) -> bool:
    """In one query, the usual case: a known student, a known problem that needs no tagging, and a new event."""
    if isinstance(entry.student, Student):
        column, student = "id", entry.student.pk
    elif is_user(entry.student):
        column, student = "user_id", entry.student._meta.pk.get_db_prep_value(entry.student.pk, sql.connection())
    else:
        column, student = "key", entry.student
    rows = sql.fetch(
        f"""SELECT c.id, s.id, p.id, s.name, k.key FROM kt_plugin_course c
        JOIN kt_plugin_student s ON s.course_id = c.id AND s.{column} = %s
        JOIN kt_plugin_problem p ON p.curriculum_id = c.curriculum_id AND p.key = %s AND p.hidden = %s
        LEFT JOIN kt_plugin_problem_skills t ON t.problem_id = p.id LEFT JOIN kt_plugin_skill k ON k.id = t.skill_id
        WHERE c.key = %s
        AND NOT EXISTS (SELECT 1 FROM kt_plugin_attempt a WHERE a.course_id = c.id AND a.event_id = %s)""",
        [student, *entry.problem, entry.course, entry.attempt.event_id],
    )
    if not rows:
        return False
    attempt = entry.attempt
    attempt.course_id, attempt.student_id, attempt.problem_id, name, _skill = rows[0]
    entry.tags = tuple(sorted(row[-1] for row in rows if row[-1] is not None))
    return bool((entry.tags or not entry.skills) and (name or not entry.name))


def _store_patiently(answers: Sequence[Answer], may_tag: bool) -> list[Recorded]:
    """Another process may store the same event first. The next try then finds it."""
    for _try in range(TRIES - 1):
        try:
            return _store(answers, may_tag)
        except (IntegrityError, OperationalError) as error:
            _raise_unless_race(error)
    return _store(answers, may_tag)


@contextmanager
def _blaming(index: int) -> Iterator[None]:
    try:
        yield
    except InvalidInput as cause:
        raise RefusedAnswer(index, cause) from None


def _store(answers: Sequence[Answer], may_tag: bool) -> list[Recorded]:
    entries, by_course = [], defaultdict(list)
    for index, answer in enumerate(answers):
        with _blaming(index):
            entries.append(entry := _Entry(answer))
            by_course[entry.course].append(entry)
    with sql.writing():
        events: dict[tuple[int, str | None], Attempt] = {}
        for key, theirs in sorted(by_course.items()):
            course = ensure_course(key)
            _place_students(course, theirs)
            _place_problems(course, theirs, may_tag)
            for batch in sql.batches(entry.attempt.event_id for entry in theirs if entry.attempt.event_id):
                stored = Attempt.objects.using(sql.alias()).filter(course=course, event_id__in=batch)
                events |= {(course.pk, attempt.event_id): attempt for attempt in stored}
        results = []
        for index, entry in enumerate(entries):
            new = entry.attempt
            with _blaming(index):
                results.append(
                    entry.result(events.setdefault((new.course_id, new.event_id), new) if new.event_id else new)
                )
        _insert([recorded.attempt for recorded in results if recorded.created])
    return results


def _place_students(course: Course, entries: list[_Entry]) -> None:
    ids = ensure_students(course, (entry.student for entry in entries if isinstance(entry.student, str))).ids
    for entry in entries:
        if entry.student not in ids:
            find = ensure_linked_student if is_user(entry.student) else find_student
            ids[entry.student] = find(course, entry.student).pk
        entry.attempt.course_id, entry.attempt.student_id = course.pk, ids[entry.student]
    names = {entry.attempt.student_id: entry.name for entry in entries if entry.name}
    for batch in sql.batches(names):
        for student in Student.objects.filter(pk__in=batch, name="").values_list("pk", flat=True):
            Student.objects.filter(pk=student).update(name=names[student])


def _place_problems(course: Course, entries: list[_Entry], may_tag: bool) -> None:
    wanted: dict[ProblemKey, tuple[str, ...]] = {}
    for entry in entries:
        wanted[entry.problem] = wanted.get(entry.problem) or entry.skills
    problems = ensure_problems(course.curriculum_id, wanted, may_tag=may_tag)
    for entry in entries:
        entry.attempt.problem_id = problems.ids[entry.problem]
        entry.tags = problems.tags.get(entry.attempt.problem_id, ())


def _insert(attempts: list[Attempt]) -> None:
    _stamp(attempts)
    if len(attempts) > 1 and sql.connection().features.can_return_rows_from_bulk_insert:
        # The plain `bulk_create`: these answers are live, and continue their students' states with no replay.
        QuerySet.bulk_create(Attempt.objects.all(), attempts)
        sql.after_commit(score, attempts)
    else:
        for attempt in attempts:
            attempt.save(force_insert=True)
