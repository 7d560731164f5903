"""Predictions with their reasons, and recommendations."""

from collections import defaultdict
from itertools import islice
from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _
from rest_framework.request import Request
from rest_framework.serializers import BooleanField, CharField, ChoiceField, FloatField, IntegerField

from kt_plugin.engine.sequencing import Reason
from kt_plugin.errors import InvalidInput
from kt_plugin.models import Course, Problem, Skill, Student
from kt_plugin.reports import predictions, recommendations
from kt_plugin.reports.practice_scope import Scope
from kt_plugin.rest import limits, scope
from kt_plugin.rest.cells import practised_cells
from kt_plugin.rest.inputs import Input, Key, Keys, Moment, Number, Switch
from kt_plugin.rest.operations import operation
from kt_plugin.rest.paging import Paged, Position, page, page_of
from kt_plugin.rest.shapes import Shape

# Predictions with the key of their course, and where the page ends if more may follow.
Found = tuple[list[tuple[str, predictions.Prediction]], Position | None]


class PredictionFilters(Paged):
    course = Key()
    student = Key()
    problem = Keys("Predict these problems. It may be repeated.")
    skill = Keys("Predict a typical problem of these skills, practised or not. It may be repeated.")
    at = Moment("When the `problem` or `skill` would be answered.", future=True)
    active = Switch("Only active students, or only inactive ones.")
    explain = Switch(f"With explanations, a page holds at most {limits.MAX_EXPLAINED} rows.", default=True)


class RecommendationFilters(Input):
    course = Key(required=True)
    student = Key("By default, you.")
    count = Number(1, recommendations.MOST_RECOMMENDED, whole=True, default=5)
    target = Number(0, 1, "The chance of success to aim for. By default, the site's.")
    skills = Keys("Only these skills, or the skills of these units. It may be repeated.")
    problems = Keys("Only these problems. It may be repeated.")
    exclude = Keys("Not these problems. It may be repeated.")
    at = Moment("When the problem would be answered. By default, now.", future=True)


class Contribution(Shape):
    name = CharField()
    label = CharField()  # type: ignore[assignment]
    log_odds = FloatField(help_text="With `base_log_odds`, these sum to the logit of `probability`.")
    change = FloatField(help_text="With `base_rate`, these sum to `probability`.")
    sentence = CharField()


class EiktFeature(Shape):
    feature = CharField()
    label = CharField()  # type: ignore[assignment]
    value = IntegerField(allow_null=True, help_text="In tenths. Null for the skill itself, and with no history.")
    log_odds = FloatField(help_text="With `eikt_base_log_odds`, these sum to the logit of `eikt`.")


class Explanation(Shape):
    base_rate = FloatField()
    base_log_odds = FloatField()
    contributions = Contribution(many=True, help_text="The largest first.")
    eikt_base_log_odds = FloatField()
    eikt = EiktFeature(many=True)


class Chances(Shape):
    probability = FloatField(help_text="The chance of a right answer, by the blend of models.")
    bkt = FloatField()
    pfa = FloatField()
    eikt = FloatField()
    provisional = BooleanField(help_text="It rests on defaults, or on a model with too little data to be tested.")
    stale = BooleanField(help_text="The student is waiting for a replay, so it may not count the latest changes.")
    explanation = Explanation(allow_null=True)


class Prediction(Chances):
    course = CharField()
    student = CharField()
    problem = CharField(allow_null=True)
    skill = CharField(allow_null=True, help_text="Set for a typical problem of the skill.")


class Recommendation(Shape):
    problem = CharField()
    problem_title = CharField()
    skill = CharField(help_text="The skill for which the problem was chosen.")
    skill_title = CharField()
    reason = ChoiceField([reason.value for reason in Reason])
    needed_for = CharField(allow_null=True, help_text="For a prerequisite, the skill that needs help.")
    prediction = Chances()


class Recommendations(Shape):
    results = Recommendation(many=True)


@operation(page_of(Prediction), query=PredictionFilters)
def list_predictions(request: Request, query: dict[str, Any]) -> dict[str, Any]:
    """Each student's chance of a right answer. A student gets their own.

    With no `problem` or `skill`, there is a row for a typical problem of each skill that the student has practised.
    """
    if query["explain"]:
        query["limit"] = min(query["limit"], limits.MAX_EXPLAINED)
    course, students = scope.readable_students(request.user, query)
    if course and ("problem" in query or "skill" in query):
        found, last = _on_targets(course, students, query)
    elif "at" in query:
        raise InvalidInput(_("at needs a problem or a skill."), "at")
    else:
        found, last = _on_practised(students, query)
    rows = [
        {**vars(each), "course": key, "explanation": each.explanation if query["explain"] else None}
        for key, each in found
    ]
    return page(request, rows, last)


def _on_targets(course: Course, students: QuerySet[Student], query: dict[str, Any]) -> Found:
    if "problem" in query and "skill" in query:
        raise InvalidInput(_("Give either problems or skills."), "problem")
    stored: QuerySet[Any]
    predict: Any
    if "problem" in query:
        name, stored, predict = "problem", Problem.objects.filter(hidden=False), predictions.predict_problems
    else:
        name, stored, predict = "skill", Skill.objects.all(), predictions.predict_skills
    targets: list[Any] = list(stored.filter(curriculum=course.curriculum_id, key__in=query[name]).order_by("pk"))
    if unknown := set(query[name]) - {target.key for target in targets}:
        raise scope.missing(stored.model, min(unknown), name)
    limit, after = query["limit"], query.get("cursor", (0, 0))
    who = list(students.filter(pk__gte=after[0]).order_by("pk").only("key")[: limit // len(targets) + 2])
    table = predict(course, who, targets, query.get("at"))
    grid = (((student.pk, target.pk), i, j) for i, student in enumerate(who) for j, target in enumerate(targets))
    cells = list(islice((cell for cell in grid if cell[0] > after), limit + 1))
    found = [(course.key, table.cell(i, j)) for _position, i, j in cells[:limit]]
    return found, cells[limit - 1][0] if len(cells) > limit else None


def _on_practised(students: QuerySet[Student], query: dict[str, Any]) -> Found:
    progress, last = practised_cells(students, query)
    cells = list(zip(progress.students.tolist(), progress.rows["skill"].tolist(), strict=True))
    people = Student.objects.select_related("course__curriculum").in_bulk({student for student, _skill in cells})
    skills = dict(Skill.objects.filter(pk__in={skill for _student, skill in cells}).values_list("pk", "key"))
    classes: dict[Course, dict[str, Student]] = defaultdict(dict)
    for student in people.values():
        classes[student.course][student.key] = student
    predicted = {
        (theirs[each.student].pk, each.skill): (course.key, each)
        for course, theirs in classes.items()
        for each in predictions.predict_practised(course, list(theirs.values()))
    }
    return [found for student, skill in cells if (found := predicted.get((student, skills.get(skill))))], last


@operation(Recommendations, query=RecommendationFilters)
def list_recommendations(request: Request, query: dict[str, Any]) -> dict[str, Any]:
    """The next problems for one student, best first, each with its reason."""
    student = scope.readable_student(request.user, query)
    within = Scope.of(student.course, query.get("skills"), query.get("problems"), query.get("exclude"))
    adviser = recommendations.Adviser(student.course, student, within, query.get("at"), query.get("target"))
    return {"results": adviser.next(query["count"])}
