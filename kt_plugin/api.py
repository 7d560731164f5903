"""The Python API for hosts. `__all__` is the promise, and docs/python-api.md the manual.

A `course`, `problem`, `skill` or `curriculum` is a key or a record. A `student` is a key, a record or a user.
These functions check no permissions: the host decides who may call them.
"""

from collections.abc import Iterable, Mapping
from datetime import date, datetime
from typing import Any

from django.utils.translation import gettext as _

from kt_plugin.errors import Conflict, InvalidInput, KTError, NotFound
from kt_plugin.models import Attempt, Course, Problem, Skill, Student, locks, sql
from kt_plugin.models.fields import clean_count, clean_key, clean_number, clean_skill_keys, clean_text, clean_time
from kt_plugin.models.lookups import (
    find_attempt,
    find_course,
    find_curriculum,
    find_import,
    find_keyed,
    find_problem,
    find_problems,
    find_skill,
    find_skills,
    find_student,
    is_user,
)
from kt_plugin.reports import predictions, recommendations, suggestions
from kt_plugin.reports.classroom import cutoff_for
from kt_plugin.reports.mastery import Mastery, mastery_of
from kt_plugin.reports.practice_scope import Scope
from kt_plugin.reports.predictions import Prediction, PredictionTable
from kt_plugin.reports.recommendations import Recommendation
from kt_plugin.reports.suggestions import Suggestion
from kt_plugin.services import claims, content, courses, edits
from kt_plugin.services.attempts import recording
from kt_plugin.services.people import erasure, finding, moving, students
from kt_plugin.sources.files import undoing
from kt_plugin.sources.files.choices import Choices
from kt_plugin.sources.files.outcomes import Outcome
from kt_plugin.sources.files.skill_map import MapOutcome, load_skill_map

__all__ = [
    "Conflict",
    "InvalidInput",
    "KTError",
    "MapOutcome",
    "Mastery",
    "NotFound",
    "Outcome",
    "Prediction",
    "PredictionTable",
    "Recommendation",
    "Suggestion",
    "add_instructor",
    "archive_course",
    "create_course",
    "erase_student",
    "import_file",
    "import_qmatrix",
    "import_roster",
    "import_skill_map",
    "link_student",
    "mastery",
    "merge_students",
    "move_course",
    "move_student",
    "predict",
    "predict_many",
    "recommend",
    "record_attempt",
    "record_attempts",
    "regrade",
    "remove_instructor",
    "set_active",
    "set_criterion",
    "suggest_skills",
    "tag_problem",
    "undo_import",
]


def record_attempt(
    *,
    course: Any,
    student: Any,
    problem: Any = None,
    correct: bool | None = None,
    score: float | None = None,
    skills: Iterable[str] | str | None = None,
    timestamp: datetime | None = None,
    duration: float | None = None,
    attempt_number: int | None = None,
    hints: int | None = None,
    response: str | float | None = None,
    event_id: Any = None,
    student_name: str = "",
) -> Attempt:
    """Store an answer, creating whatever is new, and update the student once the caller's transaction commits.

    A repeated `event_id` returns the stored attempt, or raises `Conflict` if a supplied value differs.
    """
    return recording.record(locals()).attempt


def record_attempts(*, answers: Iterable[Mapping[str, Any]]) -> list[Attempt]:
    """Store up to 1,000 answers, each a dict of `record_attempt`'s arguments: all of them, or none."""
    if not isinstance(answers, Iterable):
        raise InvalidInput(_("answers must be a list."), "answers")
    return [recorded.attempt for recorded in recording.record_batch(answers)]


@sql.writing()
def regrade(
    *,
    course: Any = None,
    event_id: Any = None,
    attempt: Attempt | None = None,
    correct: bool | None = None,
    score: float | None = None,
) -> Attempt:
    """Change the mark of an `attempt`, or of the `course`'s attempt with this `event_id`."""
    if attempt is None:
        return recording.regrade(find_attempt(find_course(course), event_id), correct=correct, score=score)
    try:
        # It may have been regraded, or moved, since the caller loaded it.
        attempt.refresh_from_db()
    except Attempt.DoesNotExist:
        raise NotFound(_("That attempt is no longer stored.")) from None
    return recording.regrade(attempt, correct=correct, score=score)


def mastery(*, course: Any, student: Any, at: date | str | None = None) -> dict[str, Mastery]:
    """The student's proficiency, status and mastery on each skill that they have practised, by the skill's key.

    With `at`, only the answers up to that time, or the end of that day, count.
    """
    student = _student_or_newcomer(find_course(course), student)
    cutoff = cutoff_for(student.course, at)
    return {row.skill: row for row in mastery_of(student.course, [student], cutoff)} if student.pk else {}


def predict(
    *,
    course: Any,
    student: Any,
    problem: Any = None,
    skill: Any = None,
    skills: Iterable[str] | str | None = None,
    at: datetime | None = None,
) -> Prediction:
    """The chance of a right answer to a `problem`, or to a typical problem of a `skill`. Nothing is stored.

    `skills` means what it does in `record_attempt`. A student, problem or skill not met before gets the defaults.
    """
    course, at = find_course(course), at and clean_time(at, "at", future=True)
    who = [_student_or_newcomer(course, student)]
    course = who[0].course
    if skill is not None and problem is None and skills is None:
        return predictions.predict_skills(course, who, [_skill_or_new(course, skill)], at).cell(0, 0)
    tags = () if skills is None else clean_skill_keys(skills)
    if skill is not None or (problem is None and not tags):
        raise InvalidInput(_("Give either a problem or a skill."), "problem")
    key = content.ProblemKey.of(None if problem is None else clean_key(problem, "problem"), tags)
    named = {"curriculum_id": course.curriculum_id, **key._asdict()}
    found = Problem.objects.filter(**named).first() or Problem(**named)
    if found.pk and (not tags or found.skills.exists()):
        return predictions.predict_problems(course, who, [found], at).cell(0, 0)
    return predictions.predict_new_problem(course, who, found, tags, at).cell(0, 0)


def predict_many(
    *,
    course: Any,
    students: Iterable[Any] | None = None,
    problems: Iterable[Any] | None = None,
    skills: Iterable[Any] | None = None,
    at: datetime | None = None,
) -> PredictionTable:
    """Predict in one call for `students` (default: all active) on `problems`, or typical problems of `skills` (all)."""
    course, at = find_course(course), at and clean_time(at, "at", future=True)
    for field, given in {"students": students, "problems": problems, "skills": skills}.items():
        if given is not None and (isinstance(given, str) or not isinstance(given, Iterable)):
            raise InvalidInput(_("%s must be a list.") % field, field)
    if students is None:
        who = list(course.students.filter(active=True).order_by("pk"))
    else:
        given = list(students)
        keyed = find_keyed(course.students.all(), given)
        found = (
            keyed[each] if isinstance(each, str) and each in keyed else _student_or_newcomer(course, each)
            for each in given
        )
        # One who was moved to other content has no record on this.
        who = [each if each.course.curriculum_id == course.curriculum_id else Student(key=each.key) for each in found]
    if problems is not None and skills is not None:
        raise InvalidInput(_("Give either problems or skills."), "problems")
    if problems is not None:
        return predictions.predict_problems(course, who, find_problems(course, problems), at)
    wanted = list(course.curriculum.skills.order_by("pk")) if skills is None else find_skills(course, skills)
    return predictions.predict_skills(course, who, wanted, at)


def recommend(
    *,
    course: Any,
    student: Any,
    count: int = 5,
    target: float | None = None,
    skills: Iterable[Any] | None = None,
    problems: Iterable[Any] | None = None,
    exclude: Iterable[Any] | None = None,
    at: datetime | None = None,
) -> list[Recommendation]:
    """The student's next problems, best first, each with its `reason`. `skills` may name units too."""
    course, at = find_course(course), None if at is None else clean_time(at, "at", future=True)
    count = clean_count(count, "count", 1, recommendations.MOST_RECOMMENDED)
    target = None if target is None else clean_number(target, "target", 0, 1)
    student = _student_or_newcomer(course, student)
    scope = Scope.of(student.course, skills, problems, exclude)
    return recommendations.Adviser(student.course, student, scope, at, target).next(count)


@sql.writing()
def create_course(*, course: Any, title: str = "", curriculum: Any = None) -> Course:
    """Create a course, on the `curriculum` that it shares with others or else on one of its own."""
    shared = None if curriculum is None else courses.ensure_curriculum(curriculum)
    if made := claims.claim(course, curriculum=shared):
        edits.edit(made, {"title": title})
    return made or courses.create_course(course, title=title, curriculum=shared)


@sql.writing()
def archive_course(*, course: Any, archived: bool = True) -> None:
    edits.edit(find_course(course), {"archived": archived})


@sql.writing()
def set_criterion(*, course: Any, mastered_from: float | None, close_from: float | None = None) -> None:
    """Set the proficiencies from which a skill is mastered, and close, in this course. None restores the site's."""
    courses.set_criterion(find_course(course), mastered_from, close_from)


@sql.writing()
def move_course(*, course: Any, curriculum: Any) -> None:
    """Put the course on another curriculum. Problems and skills with the same key become one, under its tags."""
    courses.move_course(find_course(course), find_curriculum(curriculum))


@sql.writing()
def add_instructor(*, course: Any, user: Any) -> None:
    """Let the user see and manage the course, which is created if it is new."""
    user = _user(user)
    (claims.claim(course, instructor=user) or courses.ensure_course(course)).instructors.add(user)


@sql.writing()
def remove_instructor(*, course: Any, user: Any) -> None:
    find_course(course).instructors.remove(_user(user))


def tag_problem(*, course: Any, problem: Any, skills: Iterable[str] | str, title: str | None = None) -> None:
    """Give the problem exactly these skills, in every course of the curriculum, and replay those who answered it.

    A key that is new registers the problem, which can then be recommended before anyone has answered it.
    """
    tags, key = clean_skill_keys(skills), clean_key(problem, "problem")
    titled = {} if title is None else {"title": clean_text(title, "title")}

    def tag() -> None:
        found = find_course(course)
        locks.lock_curricula([found.curriculum_id])
        if not isinstance(problem, Problem):
            content.ensure_problems(found.curriculum_id, [(content.ProblemKey(key), ())])
        record = find_problem(found, problem)
        edits.edit(record, titled)
        content.set_tags(found.curriculum_id, {record.pk: tags}, by_host=True)

    locks.now_or_after_commit(tag)


def suggest_skills(course: Any, problem: Any, *, count: int = suggestions.SUGGESTED) -> list[Suggestion]:
    """The skills that the problem's text points to, best first. Its own tags play no part, and nothing is stored."""
    count = clean_count(count, "count", 1, suggestions.MOST_SUGGESTED)
    found = find_problem(find_course(course), problem)
    return suggestions.suggest_skills([found], count).get(found.pk, [])


def link_student(*, course: Any, student: Any, user: Any) -> Student:
    """Let the user read this student's mastery and predictions. A new key is enrolled; None removes the link."""
    user = None if user is None else _user(user)

    def link() -> Student:
        found = _student_or_newcomer(find_course(course), student)
        found = found if found.pk else students.enrol_one(found.course, found.key, from_host=True)
        locks.lock_rows(Student, [found.pk])
        students.link(found, user)
        return found

    return locks.now_or_after_commit(link) or _student_or_newcomer(find_course(course), student)


def set_active(*, course: Any, student: Any, active: bool) -> None:
    def switch() -> None:
        found = finding.follow(find_course(course), student)
        locks.lock_rows(Student, [found.pk])
        edits.edit(found, {"active": active})

    locks.now_or_after_commit(switch)


def move_student(*, course: Any, student: Any, to: Any, merge: bool = False, undated: str | None = None) -> Student:
    """Move the student, with their history. `merge` says that the other course's student with their key is them too."""
    sql.lock_if_sqlite()
    return moving.move_student(
        find_student(find_course(course), student), find_course(to), merge=merge, undated=undated
    )


def merge_students(*, course: Any, duplicate: Any, into: Any, undated: str | None = None) -> Student:
    """`undated` is "once" or "twice", for answers with no time that both hold, where that cannot be told."""
    sql.lock_if_sqlite()
    course = find_course(course)
    return moving.merge_students(find_student(course, duplicate), find_student(course, into), undated=undated)


def erase_student(*, student: Any, course: Any = None) -> int:
    """Erase the student for good, in every course linked to the same user. Returns the number of records erased."""
    sql.lock_if_sqlite()
    if is_user(student):
        return erasure.erase_user(student.pk)
    if course is None and not isinstance(student, Student):
        raise InvalidInput(_("A student's key needs its course."), "course")
    return erasure.erase_person(finding.follow(find_course(course or student.course), student, anywhere=True))


def import_file(*, course: Any, file: Any, curriculum: Any = None, dry_run: bool = False, **choices: Any) -> Outcome:
    """Store a log or a quiz export, from a path or a binary file. `choices` are `kt_import`'s flags, as keywords."""
    from kt_plugin.sources.files.logs import import_log  # Loads pandas.

    return import_log(file, course, Choices.of(**choices), curriculum=curriculum, dry_run=dry_run)


def import_roster(*, course: Any, file: Any, dry_run: bool = False, **choices: Any) -> Outcome:
    """Enrol the students of a class list. `choices` are `kt_roster`'s flags."""
    from kt_plugin.sources.files import rosters

    return rosters.import_roster(file, course, Choices.of(**choices), dry_run=dry_run)


def import_qmatrix(*, course: Any, file: Any, dry_run: bool = False, **choices: Any) -> Outcome:
    """Tag problems from a table of problems and skills. `choices` are `kt_qmatrix`'s flags."""
    from kt_plugin.sources.files import qmatrix

    return qmatrix.import_qmatrix(file, course, Choices.of(**choices), dry_run=dry_run)


def import_skill_map(*, course: Any, file: Any, dry_run: bool = False, **choices: Any) -> MapOutcome:
    """Load units, an order and prerequisites from a table. `choices` are `kt_skillmap`'s flags."""
    return load_skill_map(file, course, dry_run=dry_run, **choices)


def undo_import(*, course: Any, import_id: int, drop_verdicts: bool = False) -> undoing.Undoing:
    """Take back what only that import brought. If verdicts would go, it raises `Conflict` unless they may."""
    sql.lock_if_sqlite()
    return undoing.undo(find_import(import_id, find_course(course)), drop_verdicts=drop_verdicts)


def _user(user: Any) -> Any:
    if not is_user(user):
        raise InvalidInput(_("user must be an instance of the user model."), "user")
    return user


def _student_or_newcomer(course: Course, student: Any) -> Student:
    try:
        return finding.follow(course, student)
    except NotFound:
        if isinstance(student, Student):
            raise
        return Student(course=course, key=finding.key_of(finding.clean_who(student)))


def _skill_or_new(course: Course, skill: Any) -> Skill:
    try:
        return find_skill(course, skill)
    except NotFound:
        return Skill(key=getattr(skill, "key", str(skill)))
