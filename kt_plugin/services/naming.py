"""Titles and names. Keys never change, and nothing that is derived depends on a title."""

from collections.abc import Mapping

from kt_plugin.models import Course, Problem, Skill, Student
from kt_plugin.models.fields import clean_text
from kt_plugin.services.edits import edit


def set_title(record: Course | Skill, title: str) -> None:
    edit(record, {"title": title})


def set_name(student: Student, name: str) -> None:
    edit(student, {"name": name})


def set_problem_titles(curriculum: int, titles: Mapping[int, str]) -> int:
    """By problem id. Returns how many changed."""
    wanted = {pk: clean_text(title, "title").strip() for pk, title in titles.items()}
    problems = Problem.objects.filter(curriculum=curriculum, hidden=False, pk__in=wanted)
    changed = [problem for problem in problems if problem.title != wanted[problem.pk]]
    for problem in changed:
        problem.title = wanted[problem.pk]
    return Problem.objects.bulk_update(changed, ["title"])
