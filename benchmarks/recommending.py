"""How long `api.recommend` takes with 200,000 problems, and whether real students who need help are offered some."""

from collections.abc import Callable
from datetime import timedelta
from functools import partial
from pathlib import Path

from django.utils import timezone

from benchmarks.markdown import print_table
from benchmarks.real_logs import set_names
from benchmarks.scratch import command, on_database, refresh_statistics
from benchmarks.stopwatch import best_seconds
from kt_plugin import api
from kt_plugin.models import Course, Problem, Skill, sql

PROBLEMS, ANSWERS = 200_000, 500
SKILLS = (20, 200, 2000)


def run(data: Path) -> None:
    rows = []
    for skills in SKILLS:
        seconds = {name: best_seconds(call, 40) for name, call in calls(large_course(skills)).items()}
        rows.append({"Skills": f"{skills:,}", **{name: f"{each * 1000:.0f} ms" for name, each in seconds.items()}})
    print_table(on_database(f"`api.recommend` with {PROBLEMS:,} problems"), rows)
    if "dbe-kt22" in set_names(data):
        command("kt_import", data / "dbe-kt22" / "test.csv.gz", "--course", "dbe-kt22")
        command("kt_train")
        in_need, helped = offered_help(Course.objects.get(key="dbe-kt22"))
        print_table("On dbe-kt22's test students", [{"Need help": in_need, "Are offered it": helped}])


def large_course(skills: int) -> Course:
    """With no skill map and no training, which is the slower case."""
    course = api.create_course(course=f"{skills} skills")
    scope = {"curriculum_id": course.curriculum_id}
    Skill.objects.bulk_create(Skill(key=f"k{n}", **scope) for n in range(skills))
    Problem.objects.bulk_create((Problem(key=f"p{n}", **scope) for n in range(PROBLEMS)), 2000)
    ids, problems = (
        list(each.objects.filter(**scope).order_by("pk").values_list("pk", flat=True)) for each in (Skill, Problem)
    )
    each, start = PROBLEMS // skills, timezone.now() - timedelta(days=2)
    with sql.writing():
        tags = [(problem, ids[n // each]) for n, problem in enumerate(problems)]
        sql.insert(Problem.skills.through, ["problem_id", "skill_id"], tags)
    api.record_attempts(
        answers=(
            {
                "course": course.key,
                "student": "busy",
                "problem": f"p{n // 30 * each + n % 30}",
                "correct": n % 30 > n // 30 * 2,
                "timestamp": start + timedelta(minutes=n),
            }
            for n in range(ANSWERS)
        )
    )
    refresh_statistics()
    return course


def calls(course: Course) -> dict[str, Callable[[], object]]:
    students = {"A newcomer": "new", f"After {ANSWERS} answers": "busy"}
    return {name: partial(api.recommend, course=course.key, student=key) for name, key in students.items()}


def offered_help(course: Course) -> tuple[int, int]:
    """How many students need help on a skill that has a problem, and how many are offered one on such a skill."""
    stocked = Skill.objects.filter(curriculum=course.curriculum_id, problems__hidden=False, problems__set_aside=False)
    keys, outcomes = set(stocked.values_list("key", flat=True)), []
    for student in course.students.all():
        rows = api.mastery(course=course, student=student).values()
        if weak := keys & {row.skill for row in rows if row.status == "needs_help" or row.stuck}:
            offered = api.recommend(course=course, student=student)
            outcomes.append(any(weak & {each.skill, each.needed_for} for each in offered))
    return len(outcomes), sum(outcomes)
