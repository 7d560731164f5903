"""A live answer, from what the host reports to an unsaved attempt with its course, student and problem."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Q
from django.utils.translation import gettext as _

from kt_plugin.errors import Conflict, InvalidInput
from kt_plugin.models import Attempt, Course, FormerKey, Pending, Student, sql
from kt_plugin.models.attempts import clean_mark
from kt_plugin.models.fields import clean_key, clean_skill_keys, clean_text
from kt_plugin.models.lookups import find_student, is_user
from kt_plugin.services.content import ProblemKey, ensure_problems
from kt_plugin.services.courses import ensure_course
from kt_plugin.services.people.erasure import erased_at
from kt_plugin.services.people.students import ensure_linked_student, ensure_students, user_key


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


class Entry:
    """A checked answer on its way to being an attempt."""

    def __init__(self, answer: Answer, index: int = 0) -> None:
        self.index = index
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


@contextmanager
def blaming(index: int) -> Iterator[None]:
    try:
        yield
    except InvalidInput as cause:
        raise RefusedAnswer(index, cause) from None


def place_quickly(entry: Entry) -> bool:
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


def place(entries: Sequence[Entry], may_tag: bool, follow_moves: bool) -> dict[Course, list[Entry]]:
    """Find or create each entry's course, student and problem. Call it inside a transaction."""
    for key, theirs in _by_course(entries).items():
        _refuse_erased(key, theirs)
        _redirect_moved(key, theirs, follow_moves)
    placed = {ensure_course(key): theirs for key, theirs in sorted(_by_course(entries).items())}
    for course, theirs in placed.items():
        _place_students(course, theirs)
        _place_problems(course, theirs, may_tag)
    return placed


def _by_course(entries: Sequence[Entry]) -> dict[str, list[Entry]]:
    grouped = defaultdict(list)
    for entry in entries:
        grouped[entry.course].append(entry)
    return grouped


def _refuse_erased(course: str, entries: list[Entry]) -> None:
    """A queue that delivers an old answer again must not bring an erased student back."""
    dated = {entry: entry.attempt.timestamp for entry in entries if entry.attempt.timestamp}
    keys = {e: user_key(e.student.pk) if is_user(e.student) else clean_key(e.student, "student") for e in dated}
    erased = erased_at(course, set(keys.values())) if keys else {}
    for entry, key in keys.items():
        if key in erased and dated[entry] <= erased[key]:
            raise RefusedAnswer(entry.index, Conflict(_("The student was erased after this answer."), "student"))


def _redirect_moved(course: str, entries: list[Entry], follow: bool) -> None:
    keys = {entry.student for entry in entries if isinstance(entry.student, str)}
    users = {entry.student.pk for entry in entries if is_user(entry.student)}
    left = FormerKey.objects.filter(Q(key__in=keys) | Q(student__user__in=users), course__key=course)
    for former in left.exclude(student__course__key=course).select_related("student__course", "student__user"):
        now, still_here = former.student, Student.objects.filter(course=former.course_id)
        for entry in entries:
            if entry.student not in (former.key, now.user):
                continue
            if still_here.filter(**{"user" if is_user(entry.student) else "key": entry.student}).exists():
                continue
            if not follow:
                raise RefusedAnswer(entry.index, Conflict(_("The student has moved to another course."), "student"))
            entry.course, entry.student = now.course.key, now


def _place_students(course: Course, entries: list[Entry]) -> None:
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


def _place_problems(course: Course, entries: list[Entry], may_tag: bool) -> None:
    wanted: dict[ProblemKey, tuple[str, ...]] = {}
    for entry in entries:
        wanted[entry.problem] = wanted.get(entry.problem) or entry.skills
    problems = ensure_problems(course.curriculum_id, wanted, may_tag=may_tag)
    for entry in entries:
        entry.attempt.problem_id = problems.ids[entry.problem]
        entry.tags = problems.tags.get(entry.attempt.problem_id, ())
