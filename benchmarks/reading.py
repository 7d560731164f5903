"""Every page and REST list, for a class of 25 and for 4,000 students who have each practised 100 skills."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from django.db.models import Count
from django.test import Client

from benchmarks.markdown import print_table
from benchmarks.scratch import instructor, on_database, trained_course
from benchmarks.stopwatch import median_seconds
from kt_plugin import api
from kt_plugin.models import Course, Skill

SHAPES = {
    "25 students": {"students": 25},
    "4,000 students": {"students": 4000, "skills": 100, "answers_per_skill": 4},
}
PAGES = (
    *("", "grid/", "skills/", "skills/{skill}/", "students/", "students/{student}/", "students/{student}/answers/"),
    *("students/{student}/summary/", "flags/", "problems/", "health/", "health/parameters/", "settings/"),
)
LISTS = (
    *("students/", "skills/", "problems/", "attempts/", "mastery/", "predictions/", "flags/", "verdicts/", "models/"),
    *("flags/rates/students/", "flags/rates/skills/", "runs/"),
)
STUDENT_LISTS = ("mastery/history/", "recommendations/")


def run(data: Path) -> None:
    columns = {}
    for name, shape in SHAPES.items():
        trained_course(name, **shape)
        columns[name] = median_seconds(reads(name), 7)
    rows = (
        {"What": what, **{name: f"{seconds[what] * 1000:.0f} ms" for name, seconds in columns.items()}}
        for what in columns[name]
    )
    print_table(on_database("Reading"), rows)


def reads(key: str) -> dict[str, Callable[[], object]]:
    """Each way to read the course, about its busiest student."""
    course, client = Course.objects.get(key=key), Client()
    client.force_login(instructor(key))
    student = course.students.annotate(answers=Count("attempts")).latest("answers", "pk")
    skill = Skill.objects.filter(curriculum=course.curriculum_id).earliest("pk")
    who = {"course": key, "student": student.key}
    found: dict[str, Callable[[], object]] = {"Page: courses": partial(_get, client, "/kt/", {})}
    for page in PAGES:
        path = f"/kt/courses/{course.pk}/" + page.format(skill=skill.pk, student=student.pk)
        found[f"Page: `{page}`" if page else "Page: overview"] = partial(_get, client, path, {})
    for path in LISTS + STUDENT_LISTS:
        query = who if path in STUDENT_LISTS else {"course": key}
        found[f"REST: `{path}`"] = partial(_get, client, f"/kt/api/v1/{path}", query)
    problem = skill.problems.first()
    return found | {
        "`api.mastery`": lambda: api.mastery(**who),
        "`api.predict`, explained": lambda: api.predict(**who, problem=problem).explanation,
        "`api.recommend`": lambda: api.recommend(**who),
    }


def _get(client: Client, path: str, query: dict[str, str]) -> None:
    response = client.get(path, query, follow=True)
    assert response.status_code == 200, (path, response.content)
