"""Skills, problems and their tags. They belong to a curriculum, which a request names by one of its courses."""

from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _
from rest_framework.request import Request
from rest_framework.serializers import CharField, ChoiceField, IntegerField, ListField

from kt_plugin import access, models
from kt_plugin.errors import Conflict
from kt_plugin.models import locks, sql
from kt_plugin.models.content import Actions, Gaming, InputType
from kt_plugin.models.fields import clean_skill_keys
from kt_plugin.rest import scope
from kt_plugin.rest.inputs import Choice, Input, Key, SkillKeys, Switch, Text
from kt_plugin.rest.operations import operation
from kt_plugin.rest.paging import Ordered, page_of, rows_page
from kt_plugin.rest.shapes import Shape, code_field
from kt_plugin.services import content
from kt_plugin.services.edits import edit

Row = dict[str, Any]


class SkillFilters(Ordered):
    course = Key("Those of this course's curriculum.")
    skill = Key()


class ProblemFilters(SkillFilters):
    problem = Key()
    untagged = Switch("Only problems with no skills, or only those with some.")


class SkillEdit(Input):
    title = Text()


class NewSkill(SkillEdit):
    course = Key("It joins this course's curriculum.", required=True)
    key = Key(required=True)


class ProblemEdit(SkillEdit):
    skills = SkillKeys("Exactly these. New keys create skills.")
    input_type = Choice([*InputType.values, ""])
    actions = Choice([*Actions.values, ""], "How many actions an answer takes.")
    gaming = Choice([*Gaming.values, ""], "Whether feedback allows repeated guesses.")


class NewProblem(NewSkill, ProblemEdit):
    pass


class Skill(Shape):
    id = IntegerField()
    curriculum = code_field()
    key = CharField()
    title = CharField()


class Described(Skill):
    input_type = ChoiceField([*InputType.values, ""])
    actions = ChoiceField([*Actions.values, ""])
    gaming = ChoiceField([*Gaming.values, ""])


class Problem(Described):
    skills = ListField(child=CharField())


def _changeable_curriculum(user: Any, course: str) -> int:
    curriculum = scope.taught_course(user, course).curriculum_id
    scope.require_change(user, curriculum)
    return curriculum


def _created(ids: list[int], key: str) -> int:
    if not ids:
        raise Conflict(_('The curriculum already has "%s".') % key, "key")
    return ids[0]


@operation(page_of(Skill), query=SkillFilters)
def list_skills(request: Request, query: Row) -> Row:
    """The skills of your courses' curricula."""
    skills = scope.filtered(scope.in_curriculum(models.Skill, request.user, query), query, skill="key")
    return rows_page(request, skills, query, *Skill.columns())


@operation(Skill, body=NewSkill, statuses=(201,))
def create_skill(request: Request, body: Row) -> Row:
    """Add a skill."""
    curriculum, key = _changeable_curriculum(request.user, body.pop("course")), body.pop("key")
    with sql.writing():
        locks.lock_curricula([curriculum])
        pk = _created(content.ensure_skills(curriculum, clean_skill_keys([key], "key")).created, key)
        edit(models.Skill.objects.get(pk=pk), body)
    return scope.shown_by_id(scope.with_code(models.Skill, request.user), pk, Skill)


@operation(Skill)
def read_skill(request: Request, id: str) -> Row:
    """One skill."""
    return scope.shown_by_id(scope.with_code(models.Skill, request.user), id, Skill)


@operation(Skill, body=SkillEdit)
def edit_skill(request: Request, id: str, body: Row) -> Row:
    """Retitle a skill."""
    skills = scope.with_code(models.Skill, request.user)
    skill = scope.by_id(skills, id)
    scope.require_change(request.user, skill.curriculum_id)
    edit(skill, body)
    return scope.shown_by_id(skills, id, Skill)


def _problems(user: Any, query: Row) -> QuerySet[models.Problem]:
    return scope.in_curriculum(models.Problem, user, query).filter(hidden=False)


def _with_tags(rows: list[Row]) -> list[Row]:
    tags = content.read_tags(row["id"] for row in rows)
    return [row | {"skills": tags.get(row["id"], ())} for row in rows]


def _shown_problem(user: Any, id: object) -> Row:
    return _with_tags([scope.shown_by_id(_problems(user, {}), id, Described)])[0]


def _change_problem(problem: models.Problem, values: Row) -> None:
    if "skills" in values:
        content.set_tags(problem.curriculum_id, {problem.pk: values.pop("skills")})
    edit(problem, values)


@operation(page_of(Problem), query=ProblemFilters)
def list_problems(request: Request, query: Row) -> Row:
    """The problems of your courses' curricula, with their skills."""
    problems = scope.filtered(_problems(request.user, query), query, problem="key", skill="skills__key")
    if "untagged" in query:
        problems = problems.filter(skills=None) if query["untagged"] else problems.exclude(skills=None)
    found = rows_page(request, problems, query, *Described.columns())
    return found | {"results": _with_tags(found["results"])}


@operation(Problem, body=NewProblem, statuses=(201,))
def create_problem(request: Request, body: Row) -> Row:
    """Add a problem ahead of its first answer."""
    curriculum, key = _changeable_curriculum(request.user, body.pop("course")), body.pop("key")
    with sql.writing():
        locks.lock_curricula([curriculum])
        pk = _created(content.ensure_problems(curriculum, [(content.ProblemKey(key), ())]).created, key)
        _change_problem(models.Problem.objects.get(pk=pk), body)
    return _shown_problem(request.user, pk)


@operation(Problem)
def read_problem(request: Request, id: str) -> Row:
    """One problem."""
    return _shown_problem(request.user, id)


@operation(Problem, body=ProblemEdit)
def edit_problem(request: Request, id: str, body: Row) -> Row:
    """Set a problem's skills, title or descriptors. New skills or descriptors replay everyone who answered it."""
    problem = scope.by_id(_problems(request.user, {}), id)
    if not access.changeable_problems(request.user, problem.curriculum_id).filter(pk=problem.pk).exists():
        scope.require_change(request.user, problem.curriculum_id)
    with sql.writing():
        _change_problem(problem, body)
    return _shown_problem(request.user, id)
