"""Reading a student's statuses, predictions and next problems."""

from collections.abc import Iterable
from datetime import date, datetime
from typing import Any

from django.utils.translation import gettext as _

from kt_plugin.api.arguments import student_or_newcomer
from kt_plugin.errors import InvalidInput, NotFound
from kt_plugin.models import Course, Problem, Skill, Student
from kt_plugin.models.fields import clean_count, clean_key, clean_number, clean_skill_keys, clean_time
from kt_plugin.models.lookups import find_course, find_keyed, find_problems, find_skill, find_skills
from kt_plugin.reports import predictions, recommendations
from kt_plugin.reports.classroom import cutoff_for
from kt_plugin.reports.mastery import Mastery, mastery_of
from kt_plugin.reports.practice_scope import Scope
from kt_plugin.reports.predictions import Prediction, PredictionTable
from kt_plugin.reports.recommendations import Recommendation
from kt_plugin.services import content


def mastery(*, course: Any, student: Any, at: date | str | None = None) -> dict[str, Mastery]:
    """The student's proficiency, status and mastery on each skill that they have practised, by the skill's key.

    With `at`, only the answers up to that time, or the end of that day, count.
    """
    student = student_or_newcomer(find_course(course), student)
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
    who = [student_or_newcomer(course, student)]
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
            keyed[each] if isinstance(each, str) and each in keyed else student_or_newcomer(course, each)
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
    student = student_or_newcomer(course, student)
    scope = Scope.of(student.course, skills, problems, exclude)
    return recommendations.Adviser(student.course, student, scope, at, target).next(count)


def _skill_or_new(course: Course, skill: Any) -> Skill:
    try:
        return find_skill(course, skill)
    except NotFound:
        return Skill(key=getattr(skill, "key", str(skill)))
