"""Courses, their curricula and their instructors."""

from itertools import count
from typing import Any

from django.db import IntegrityError
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from kt_plugin import limits
from kt_plugin.errors import Conflict, InvalidInput
from kt_plugin.models import Attempt, Course, Curriculum, Problem, Skill, sql
from kt_plugin.models.changes import log_changed
from kt_plugin.models.fields import clean_key, clean_number, clean_text
from kt_plugin.services.content import ProblemKey, ensure_problems, read_tags
from kt_plugin.services.edits import edit

CLOSE_BELOW_MASTERED = 0.2


def ensure_curriculum(key: Any) -> Curriculum:
    return Curriculum.objects.get_or_create(key=clean_key(key, "curriculum"))[0]


def new_curriculum(course_key: str, title: str = "") -> Curriculum:
    """A curriculum for one course. It takes the course's key, with a number if other content already has that."""
    for number in count(1):
        key = course_key if number == 1 else f"{course_key[: limits.KEY_LENGTH - 10]}-{number}"
        curriculum, created = Curriculum.objects.get_or_create(key=key, defaults={"title": title})
        if created:
            break
    return curriculum


def create_course(key: Any, *, title: str = "", curriculum: Curriculum | None = None, instructor: Any = None) -> Course:
    key, title = clean_key(key, "course"), clean_text(title, "title")
    try:
        with sql.writing():
            course = Course.objects.create(key=key, title=title, curriculum=curriculum or new_curriculum(key, title))
            if instructor is not None:
                course.instructors.add(instructor)
    except IntegrityError:
        raise Conflict(_('There is already a course "%s".') % key, "key") from None
    return course


def ensure_course(key: Any, curriculum: Any = None) -> Course:
    """Find or create the course. `curriculum`, a key, places a new course and must be that of an existing one."""
    key = clean_key(key, "course")
    courses = Course.objects.using(sql.alias()).select_related("curriculum").filter(key=key)
    if not (course := courses.first()):
        try:
            return create_course(key, curriculum=None if curriculum is None else ensure_curriculum(curriculum))
        except Conflict:
            course = courses.get()
    if curriculum is not None and course.curriculum.key != clean_key(curriculum, "curriculum"):
        message = _('Course "%(course)s" uses the curriculum "%(actual)s", not "%(given)s". Move the course first.')
        raise Conflict(message % {"course": key, "actual": course.curriculum.key, "given": curriculum}, "curriculum")
    return course


def set_archived(course: Course, archived: bool) -> None:
    """An archived course leaves the lists. Its records stay, and still count as evidence for its curriculum."""
    course.archived = archived
    course.save(update_fields=["archived"])


def set_criterion(course: Course, mastered_from: Any, close_from: Any = None) -> None:
    """Close starts 0.20 below Mastered unless it is given. With neither, the site's criterion holds again."""
    if mastered_from is not None:
        mastered_from = _clean_threshold(mastered_from, "mastered_from", limits.MASTERED_PERCENTS)
        close_from = mastered_from - CLOSE_BELOW_MASTERED if close_from is None else close_from
        close_from = _clean_threshold(close_from, "close_from", limits.CLOSE_PERCENTS)
        if close_from >= mastered_from:
            raise InvalidInput(_("Close must start below Mastered."), "close_from")
    elif close_from is not None:
        raise InvalidInput(_("Give mastered_from too."), "mastered_from")
    edit(course, {"mastered_from": mastered_from, "close_from": close_from})


def _clean_threshold(value: Any, field: str, percents: range) -> float:
    share = clean_number(value, field, 0, 1)
    if not limits.is_among(share, percents):
        message = _("%(field)s must be from %(low).2f to %(high).2f, in steps of 0.05.")
        raise InvalidInput(message % {"field": field, "low": percents[0] / 100, "high": percents[-1] / 100}, field)
    return round(share, 2)


def move_course(course: Course, curriculum: Curriculum) -> None:
    """Put the course on another curriculum. Problems and skills with the same key become one, under its tags."""
    if course.curriculum_id == curriculum.pk:
        return
    with sql.writing():
        # Content that was the course's alone comes along whole, with problems that nobody has answered yet.
        shared = Course.objects.filter(curriculum=course.curriculum_id).exclude(pk=course.pk).exists()
        carry_over(course.attempts.all(), curriculum, None if shared else course.curriculum_id)
        course.curriculum = curriculum
        course.save(update_fields=["curriculum"])
        log_changed.send(Attempt, students=set(course.students.values_list("pk", flat=True)))


def carry_over(attempts: QuerySet[Attempt], curriculum: Curriculum, and_all_of: int | None = None) -> None:
    """Point the attempts at the curriculum's problems, copying those that it lacks. The caller replays the students."""
    wanted = Q(pk__in=attempts.values("problem")) | Q(curriculum=and_all_of)
    problems = list(Problem.objects.filter(wanted).exclude(curriculum=curriculum))
    tags = read_tags(problem.pk for problem in problems)
    keys = {problem: ProblemKey(problem.key, problem.hidden) for problem in problems}
    ensured = ensure_problems(curriculum.pk, {keys[problem]: tags.get(problem.pk, ()) for problem in problems})
    created = set(ensured.created)
    for problem in problems:
        twin = ensured.ids[keys[problem]]
        if twin in created:
            details = {name: getattr(problem, name) for name in ("title", *Problem.DESCRIPTORS)}
            Problem.objects.filter(pk=twin).update(**details)
        # The plain update, which does not ask for a replay for each problem.
        QuerySet.update(attempts.filter(problem=problem), problem=twin)
    titles = Skill.objects.filter(curriculum__in={problem.curriculum_id for problem in problems}).exclude(title="")
    for key, title in titles.values_list("key", "title"):
        Skill.objects.filter(curriculum=curriculum, key=key, title="").update(title=title)
