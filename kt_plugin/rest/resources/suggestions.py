"""Suggested skills for a problem."""

from typing import Any

from rest_framework.request import Request
from rest_framework.serializers import CharField, FloatField

from kt_plugin.reports import suggestions
from kt_plugin.reports.problems import problems_of
from kt_plugin.rest import scope
from kt_plugin.rest.inputs import Input, Key, Number
from kt_plugin.rest.operations import operation
from kt_plugin.rest.shapes import Shape


class SuggestionFilters(Input):
    course = Key(required=True)
    problem = Key(required=True)
    count = Number(1, suggestions.MOST_SUGGESTED, whole=True, default=suggestions.SUGGESTED)


class Suggestion(Shape):
    skill = CharField()
    skill_title = CharField()
    score = FloatField(help_text="From 0 to 1. It ranks the skills, and is not a probability.")


class Suggestions(Shape):
    results = Suggestion(many=True)


@operation(Suggestions, query=SuggestionFilters)
def list_suggestions(request: Request, query: dict[str, Any]) -> dict[str, Any]:
    """The skills that a problem's text points to, best first. Nothing is tagged."""
    problem = scope.by_key(problems_of(scope.taught_course(request.user, query["course"])), query["problem"], "problem")
    return {"results": suggestions.suggest_skills([problem], query["count"]).get(problem.pk, [])}
