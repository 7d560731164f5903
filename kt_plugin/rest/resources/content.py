"""Skills, problems and their tags. They belong to a curriculum, which a request names by one of its courses."""

from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _
from rest_framework.request import Request
from rest_framework.serializers import BooleanField, CharField, ChoiceField, IntegerField, ListField

from kt_plugin import access, limits, models
from kt_plugin.errors import Conflict, InvalidInput
from kt_plugin.models import locks, sql
from kt_plugin.models.content import Actions, Gaming, InputType
from kt_plugin.models.fields import clean_key, clean_skill_keys
from kt_plugin.models.skill_map import PREREQUISITES
from kt_plugin.rest import scope
from kt_plugin.rest.inputs import Choice, Input, Key, Number, SkillKeys, Switch, Text, Value
from kt_plugin.rest.operations import operation
from kt_plugin.rest.paging import Ordered, page_of, rows_page
from kt_plugin.rest.shapes import Shape, code_field
from kt_plugin.services import content, skill_map
from kt_plugin.services.edits import edit

Row = dict[str, Any]


class UnitKey(Value):
    json_schema = {**Key.json_schema, "type": ["string", "integer", "null"]}

    def clean(self, value: Any, name: str) -> str | None:
        return None if value is None else clean_key(value, name)


class Prerequisites(Value):
    json_schema = {"type": "array", "items": Key.json_schema, "maxItems": limits.PREREQUISITES_PER_SKILL}

    def clean(self, value: Any, name: str) -> list[str]:
        if not isinstance(value, list) or len(value) > limits.PREREQUISITES_PER_SKILL:
            message = _("%(field)s must be a list of at most %(most)d keys.")
            raise InvalidInput(message % {"field": name, "most": limits.PREREQUISITES_PER_SKILL}, name)
        return [clean_key(key, name) for key in value]


def position_field(among: str) -> Number:
    text = f"Its place among {among}, from 1. The others move along, and a number past the end means last."
    return Number(1, 1_000_000, text, whole=True, allow_null=True)


class OfCourse(Ordered):
    course = Key("Those of this course's curriculum.")


class SkillFilters(OfCourse):
    skill = Key()
    unit = Key()


class ProblemFilters(OfCourse):
    skill = Key()
    problem = Key()
    untagged = Switch("Only problems with no skills, or only those with some.")


class Titled(Input):
    title = Text()


class New(Titled):
    course = Key("It joins this course's curriculum.", required=True)
    key = Key(required=True)


class SkillEdit(Titled):
    unit = UnitKey("The key of a unit, at whose end it goes, or null for none.")
    position = position_field("its unit's skills")
    prerequisites = Prerequisites("Exactly these, by key. They must exist, and make no circle.")


class NewSkill(New, SkillEdit):
    pass


class ProblemEdit(Titled):
    skills = SkillKeys("Exactly these. New keys create skills.")
    set_aside = Switch("Its answers are kept, but are not evidence.")
    input_type = Choice([*InputType.values, ""])
    actions = Choice([*Actions.values, ""], "How many actions an answer takes.")
    gaming = Choice([*Gaming.values, ""], "Whether feedback allows repeated guesses.")


class NewProblem(New, ProblemEdit):
    pass


class Content(Shape):
    id = IntegerField()
    curriculum = code_field()
    key = CharField()
    title = CharField()


class Placed(Content):
    unit = CharField(source="unit__key", allow_null=True)
    position = IntegerField(allow_null=True, help_text="Within its unit. Null if it has no place in the order yet.")


class Skill(Placed):
    prerequisites = ListField(child=CharField())


class Described(Content):
    set_aside = BooleanField()
    input_type = ChoiceField([*InputType.values, ""])
    actions = ChoiceField([*Actions.values, ""])
    gaming = ChoiceField([*Gaming.values, ""])


class Problem(Described):
    skills = ListField(child=CharField())


def changeable_curriculum(user: Any, course: str) -> int:
    curriculum = scope.taught_course(user, course).curriculum_id
    scope.require_change(user, curriculum)
    return curriculum


def _created(ids: list[int], key: str) -> int:
    if not ids:
        raise Conflict(_('The curriculum already has "%s".') % key, "key")
    return ids[0]


def _with_prerequisites(rows: list[Row]) -> list[Row]:
    needs: dict[int, list[str]] = {row["id"]: [] for row in rows}
    for batch in sql.batches(needs):
        for skill, key in PREREQUISITES.filter(from_skill__in=batch).values_list("from_skill", "to_skill__key"):
            needs[skill].append(key)
    return [row | {"prerequisites": sorted(needs[row["id"]])} for row in rows]


def _shown_skill(user: Any, id: object) -> Row:
    return _with_prerequisites([scope.shown_by_id(scope.with_code(models.Skill, user), id, Placed)])[0]


def _change_skill(skill: models.Skill, values: Row) -> None:
    if values.keys() - {"title"}:
        with skill_map.editing(skill.curriculum_id) as draft:
            if "unit" in values:
                draft.set_unit([skill.pk], None if values["unit"] is None else draft.unit_with_key(values["unit"]))
            if "position" in values:
                draft.move_skill(skill.pk, values["position"])
            if "prerequisites" in values:
                draft.set_prerequisites(skill.pk, draft.skills_with_keys(values["prerequisites"]))
    if "title" in values:
        edit(skill, {"title": values["title"]})


@operation(page_of(Skill), query=SkillFilters)
def list_skills(request: Request, query: Row) -> Row:
    """The skills of your courses' curricula, with their places in the skill map."""
    skills = scope.filtered(
        scope.in_curriculum(models.Skill, request.user, query), query, skill="key", unit="unit__key"
    )
    found = rows_page(request, skills, query, *Placed.columns())
    return found | {"results": _with_prerequisites(found["results"])}


@operation(Skill, body=NewSkill, statuses=(201,))
def create_skill(request: Request, body: Row) -> Row:
    """Add a skill."""
    curriculum, key = changeable_curriculum(request.user, body.pop("course")), body.pop("key")
    with sql.writing():
        locks.lock_curricula([curriculum])
        pk = _created(content.ensure_skills(curriculum, clean_skill_keys([key], "key")).created, key)
        _change_skill(models.Skill.objects.get(pk=pk), body)
    return _shown_skill(request.user, pk)


@operation(Skill)
def read_skill(request: Request, id: str) -> Row:
    """One skill."""
    return _shown_skill(request.user, id)


@operation(Skill, body=SkillEdit)
def edit_skill(request: Request, id: str, body: Row) -> Row:
    """Set a skill's title, unit, position or prerequisites."""
    skill = scope.by_id(scope.with_code(models.Skill, request.user), id)
    scope.require_change(request.user, skill.curriculum_id)
    with sql.writing():
        _change_skill(skill, body)
    return _shown_skill(request.user, id)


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
    curriculum, key = changeable_curriculum(request.user, body.pop("course")), body.pop("key")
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
    """Set a problem's skills, title or descriptors, or set it aside. All but a title replay those who answered it."""
    problem = scope.by_id(_problems(request.user, {}), id)
    if not access.changeable_problems(request.user, problem.curriculum_id).filter(pk=problem.pk).exists():
        scope.require_change(request.user, problem.curriculum_id)
    with sql.writing():
        _change_problem(problem, body)
    return _shown_problem(request.user, id)
