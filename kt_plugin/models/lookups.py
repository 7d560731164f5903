"""From the keys that callers give to records."""

from collections.abc import Iterable
from typing import Any, TypeVar

from django.contrib.auth import get_user_model
from django.db.models import Model, Q, QuerySet
from django.utils.translation import gettext as _

from kt_plugin.errors import NotFound
from kt_plugin.limits import UNSTORABLE
from kt_plugin.models import Attempt, Course, Curriculum, FormerKey, Import, Problem, Skill, Student, sql
from kt_plugin.models.fields import clean_key

M = TypeVar("M", bound=Model)


def is_user(value: object) -> bool:
    return isinstance(value, get_user_model())


def _find(records: QuerySet[M], given: Any, field: str) -> M:
    by_record = isinstance(given, records.model)
    try:
        return records.get(pk=given.pk) if by_record else records.get(key=clean_key(given, field))
    except records.model.DoesNotExist:  # type: ignore[attr-defined]
        names = {"kind": records.model._meta.verbose_name, "key": given.key if by_record else given}
        raise NotFound(_('There is no %(kind)s "%(key)s".') % names) from None


def find_curriculum(curriculum: Any) -> Curriculum:
    return _find(Curriculum.objects.all(), curriculum, "curriculum")


def find_course(course: Any) -> Course:
    return _find(Course.objects.select_related("curriculum"), course, "course")


def find_skill(course: Course, skill: Any) -> Skill:
    return _find(Skill.objects.filter(curriculum=course.curriculum_id), skill, "skill")


def find_problem(course: Course, problem: Any) -> Problem:
    return _find(Problem.objects.filter(curriculum=course.curriculum_id, hidden=False), problem, "problem")


def student_with_key(students: QuerySet[Student], course: Course, key: str) -> Student | None:
    """The one of these students who has the key in the course, or had it before a merge."""
    theirs = students.filter(course=course)
    return theirs.filter(key=key).first() or theirs.filter(former_keys__course=course, former_keys__key=key).first()


def find_student(course: Course, student: Any) -> Student:
    """By key, by a key from before a merge, or by the link to a user. A user's name or email finds nobody."""
    students = course.students.all()
    if isinstance(student, Student):
        return _find(students, student, "student")
    if not is_user(student):
        return student_with_key(students, course, clean_key(student, "student")) or _find(students, student, "student")
    if linked := students.filter(user=student.pk).first():
        return linked
    raise NotFound(_("That user is not a student of this course."))


def named_like(text: str) -> Q:
    """Of a student, or of a key that one had."""
    return Q(name__icontains=text) | Q(key__icontains=text)


def search_students(course: Course, text: str) -> QuerySet[Student]:
    merged = FormerKey.objects.filter(named_like(text), student__course=course).values("student")
    return course.students.filter(named_like(text) | Q(pk__in=merged))


def find_keyed(records: QuerySet[M], given: Iterable[Any]) -> dict[str, M]:
    """Those of the records whose keys are among the given values."""
    keys = {each for each in given if isinstance(each, str) and not UNSTORABLE.search(each)}
    return {vars(record)["key"]: record for batch in sql.batches(keys) for record in records.filter(key__in=batch)}


def find_problems(course: Course, problems: Iterable[Any]) -> list[Problem]:
    keys = [clean_key(problem, "problem") for problem in problems]
    found = find_keyed(Problem.objects.filter(curriculum=course.curriculum_id, hidden=False), keys)
    return [found.get(key) or find_problem(course, key) for key in keys]


def find_skills(course: Course, skills: Iterable[Any]) -> list[Skill]:
    keys = [clean_key(skill, "skill") for skill in skills]
    found = find_keyed(Skill.objects.filter(curriculum=course.curriculum_id), keys)
    return [found.get(key) or find_skill(course, key) for key in keys]


def find_import(number: Any, course: Course | None = None) -> Import:
    imports = Import.objects.select_related("course") if course is None else course.imports.all()
    if isinstance(number, int) and (found := imports.filter(pk=number).first()):
        return found
    raise NotFound(_("There is no import number %s.") % number)


def find_attempt(course: Course, event_id: Any) -> Attempt:
    """It may have gone to another course with its student, or have been merged with its twin."""
    key, moved = clean_key(event_id, "event_id"), FormerKey.objects.filter(course=course, forwards=True)
    for attempts in (course.attempts.all(), Attempt.objects.filter(student__in=moved.values("student"))):
        if attempt := attempts.filter(event_id=key).first() or attempts.filter(aliases__event_id=key).first():
            return attempt
    raise NotFound(_('There is no attempt with the event id "%s".') % event_id)
