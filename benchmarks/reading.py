"""Every page and REST list, for a class of 25 and for 4,000 students who have each practised 100 skills."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from django.db.models import Count
from django.test import Client

from benchmarks.department import simulate_department
from benchmarks.markdown import print_table
from benchmarks.scratch import command, instructor, on_database, refresh_statistics, trained_course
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
    *("changes/", "sections/", "skills/map/", "problems/{problem}/", "problems/suggestions/", "quizzes/"),
    "skills/{skill}/practice/",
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
    seconds = median_seconds(quiz_reads(), 5)
    rows = ({"What": what, "Time": f"{time * 1000:.0f} ms"} for what, time in seconds.items())
    print_table(on_database("Twelve weekly quizzes of 4,000 students"), rows)


def quiz_reads() -> dict[str, Callable[[], object]]:
    log = simulate_department("gradual", 0, students=4000).log
    number = log["problem"].str[1:].astype(int)
    log = log.assign(quiz="Week " + (number // 10 + 1).astype(str), problem="Q" + (number % 10 + 1).astype(str))
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        log.assign(response=(log.index % 4).map("ABCD".__getitem__)).to_csv(file.name, index=False)
        command("kt_import", file.name, "--course", "quizzes")
    command("kt_train")
    refresh_statistics()
    course, client = Course.objects.get(key="quizzes"), Client()
    client.force_login(instructor("quizzes"))
    ids = {"problem": course.curriculum.problems.latest("pk").pk, "skill": course.curriculum.skills.earliest("pk").pk}

    def get(page: str) -> None:
        _get(client, f"/kt/courses/{course.pk}/{page.format(**ids)}", {})

    pages = ("", "changes/", "sections/", "skills/{skill}/", "quizzes/", "quizzes/{problem}/", "problems/{problem}/")
    found = {f"`{page}`" if page else "Overview": partial(get, page) for page in (*pages, "grid/?at=2025-10-31")}
    for read in found.values():
        read()
    return found


def reads(key: str) -> dict[str, Callable[[], object]]:
    """Each way to read the course, about its busiest student."""
    course, client = Course.objects.get(key=key), Client()
    client.force_login(instructor(key))
    student = course.students.annotate(answers=Count("attempts")).latest("answers", "pk")
    skill = Skill.objects.filter(curriculum=course.curriculum_id).earliest("pk")
    problem = skill.problems.earliest("pk")
    who = {"course": key, "student": student.key}
    found: dict[str, Callable[[], object]] = {"Page: courses": partial(_get, client, "/kt/", {})}
    for page in PAGES:
        path = f"/kt/courses/{course.pk}/" + page.format(skill=skill.pk, student=student.pk, problem=problem.pk)
        found[f"Page: `{page}`" if page else "Page: overview"] = partial(_get, client, path, {})
    for path in LISTS + STUDENT_LISTS:
        query = who if path in STUDENT_LISTS else {"course": key}
        found[f"REST: `{path}`"] = partial(_get, client, f"/kt/api/v1/{path}", query)
    return found | {
        "`api.mastery`": lambda: api.mastery(**who),
        "`api.predict`, explained": lambda: api.predict(**who, problem=problem).explanation,
        "`api.recommend`": lambda: api.recommend(**who),
    }


def _get(client: Client, path: str, query: dict[str, str]) -> None:
    response = client.get(path, query, follow=True)
    assert response.status_code == 200, (path, response.content)
