"""The Moodle quizzes whose answers came by xAPI."""

from kt_plugin.formats.keys import moodle_quiz_of
from kt_plugin.models import Course
from kt_plugin.models.labels import told_apart
from kt_plugin.reports.problems import problems_of
from kt_plugin.services.people.repeats import quiz_titles


def problems_by_quiz(course: Course) -> dict[str, dict[int, str]]:
    """By name, each with its problems' keys by their ids."""
    if not (titles := quiz_titles(course.pk)):
        return {}
    quizzes: dict[str, dict[int, str]] = {address: {} for address in titles}
    for pk, key in problems_of(course).filter(key__contains="cmid=").values_list("pk", "key"):
        quizzes.get(moodle_quiz_of(key), {})[pk] = key
    names = told_apart([(title, address.rpartition("=")[2]) for address, title in titles.items()])
    return {f"{name} (Moodle)": problems for name, problems in zip(names, quizzes.values(), strict=True) if problems}
