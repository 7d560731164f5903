"""Fills the site with simulated classes that practise, sections that sit quizzes, and accounts to look at them with."""

import io
import json
import secrets
from collections.abc import Collection
from datetime import timedelta
from typing import Any

import pandas as pd
from django.conf import settings
from django.contrib.auth.models import Permission, User
from django.core.files.base import ContentFile
from django.core.management import call_command
from django.db import transaction
from django.db.models import F, Max, QuerySet
from django.utils import timezone

from kt_plugin import api
from kt_plugin.errors import Conflict
from kt_plugin.limits import BATCH_SIZE
from kt_plugin.models import Attempt, Course, Curriculum, Problem, Student, sql
from kt_plugin.models.lookups import find_course
from kt_plugin.services.training import trainer
from tutor_site.practice import department, simulation
from tutor_site.practice.models import Question, Section, Topic, Unit

UNIT = "demo-fractions"
# The second gives training enough students to hold some out and test the model.
SECTIONS = {
    "demo-a": ("Fractions, simulated class A", range(1, 29)),
    "demo-b": ("Fractions, simulated class B", range(29, 65)),
}
INSTRUCTOR, STUDENT = "demo-instructor", "demo-student"
EVENT_PREFIX = "simulated-"
# These answers arrive live, after a first training, so that there is real-world accuracy to show.
LIVE_FOR = timedelta(days=7)


def fill() -> None:
    """Make the demo or, if it is there, bring its dates up to today."""
    fixture = json.loads((settings.BASE_DIR / "fixtures" / "fractions.json").read_text(encoding="utf-8"))
    if not Unit.objects.filter(key=UNIT).exists():
        _refuse_to_take_over(UNIT, SECTIONS, [INSTRUCTOR, STUDENT])
        _refuse_to_take_over(department.CURRICULUM, department.SECTIONS)
        _create_school(fixture)
    if not _simulated(SECTIONS).exists():
        _simulate(fixture)
    last = _simulated(SECTIONS).aggregate(last=Max("timestamp"))["last"]
    if days := (timezone.now() - last).days:
        _simulated([*SECTIONS, *department.SECTIONS]).update(timestamp=F("timestamp") + timedelta(days=days))
    if not _simulated(department.SECTIONS).exists():
        _refuse_to_take_over(department.CURRICULUM, department.SECTIONS)
        _simulate_department()
    for curriculum in (UNIT, department.CURRICULUM):
        _train(curriculum)


def new_passwords() -> dict[str, str]:
    accounts = [
        *User.objects.filter(username=INSTRUCTOR, sections_taught__unit__key=UNIT).distinct(),
        *User.objects.filter(username=STUDENT, sections__unit__key=UNIT).distinct(),
    ]
    passwords = {account.username: secrets.token_hex(8) for account in accounts}
    for account in accounts:
        account.set_password(passwords[account.username])
        account.save(update_fields=["password"])
    return passwords


def _refuse_to_take_over(curriculum: str, courses: Collection[str], usernames: Collection[str] = ()) -> None:
    taken = [
        *User.objects.filter(username__in=usernames).values_list("username", flat=True),
        *Curriculum.objects.filter(key=curriculum).values_list("key", flat=True),
        *Course.objects.filter(key__in=courses).values_list("key", flat=True),
        *Section.objects.filter(key__in=courses).values_list("key", flat=True),
    ]
    if taken:
        raise Conflict(f"The demo needs names that this site already uses: {', '.join(taken)}. Use another database.")


@transaction.atomic
def _create_school(fixture: dict[str, Any]) -> None:
    """Only the practice app's own records. The site's mappings make the courses and problems from them."""
    unit = _create_unit(fixture)
    instructor = User.objects.create_user(
        INSTRUCTOR, "demo-instructor@example.org", first_name="Demo instructor", is_staff=True
    )
    instructor.user_permissions.add(Permission.objects.get(content_type__app_label="kt_plugin", codename="add_course"))
    account = User.objects.create_user(STUDENT, first_name=simulation.student_name(simulation.WITH_ACCOUNT))
    for key, (title, numbers) in SECTIONS.items():
        section = Section.objects.create(key=key, title=title, unit=unit)
        section.teachers.add(instructor)
        if simulation.WITH_ACCOUNT in numbers:
            section.students.add(account)


def _simulate(fixture: dict[str, Any]) -> None:
    students = {}
    for key, (_title, numbers) in SECTIONS.items():
        # In case the last run was killed between its commit and what follows it.
        call_command("kt_backfill", course=key, verbosity=0, stdout=io.StringIO())
        course = find_course(key)
        for number in numbers:
            who = {"user__username": STUDENT} if number == simulation.WITH_ACCOUNT else {"key": f"sim-{number:02}"}
            name = simulation.student_name(number)
            students[number] = course.students.get_or_create(**who, defaults={"name": name})[0]
    now = timezone.now()
    log = simulation.simulated_log(fixture["problems"], len(students), now)
    live = log["timestamp"] > now - LIVE_FOR
    problems = {problem.key: problem for problem in Problem.objects.filter(curriculum__key=UNIT)}
    Attempt.objects.bulk_create((Attempt(**each) for each in _answers(log[~live], students, problems)), 1000)
    _train(UNIT)
    for answers in sql.batches(_answers(log[live], students, problems), BATCH_SIZE):
        api.record_attempts(answers=answers)
    skill_map = pd.DataFrame(fixture["skills"]).rename(columns={"key": "skill"}).drop(columns="title")
    api.import_skill_map(course=course, file=_file(skill_map, "Skill map.csv"))


@transaction.atomic
def _simulate_department() -> None:
    """From files, as a teacher would bring it."""
    now = timezone.now()
    for section, (key, title) in enumerate(department.SECTIONS.items()):
        api.create_course(course=key, title=title, curriculum=department.CURRICULUM)
        api.add_instructor(course=key, user=User.objects.get(username=INSTRUCTOR))
        log = department.quiz_log(section, now)
        numbers = log.pop("number")
        log["student"], log["student_name"] = numbers.map("sim-{}".format), numbers.map(simulation.student_name)
        log["event_id"] = log.index.map(f"{EVENT_PREFIX}{{}}".format)
        api.import_file(course=key, file=_file(log, "Simulated quizzes.csv"))
    api.import_skill_map(course=key, file=_file(department.skill_map(), "Skill map.csv"))


def _file(table: pd.DataFrame, name: str) -> Any:
    return ContentFile(table.to_csv(index=False).encode(), name)


def _create_unit(fixture: dict[str, Any]) -> Unit:
    unit = Unit.objects.create(key=UNIT, title=fixture["title"])
    topics = {skill["key"]: Topic.objects.create(key=skill["key"], title=skill["title"]) for skill in fixture["skills"]}
    for problem in fixture["problems"]:
        question = Question.objects.create(
            unit=unit, key=problem["key"], text=problem["question"], solution=problem["answer"]
        )
        question.topics.set(topics[key] for key in problem["skills"])
    return unit


def _answers(log: pd.DataFrame, students: dict[int, Student], problems: dict[str, Problem]) -> list[dict[str, Any]]:
    return [
        {
            "course": students[row["number"]].course,
            "student": students[row["number"]],
            "problem": problems[row["problem"]],
            "timestamp": row["timestamp"].to_pydatetime(),
            "event_id": f"{EVENT_PREFIX}{place}",
            **{name: row[name] for name in ("correct", "duration", "attempt_number")},
        }
        for place, row in log.to_dict("index").items()
    ]


def _simulated(courses: Collection[str]) -> QuerySet[Attempt]:
    return Attempt.objects.filter(course__key__in=courses, event_id__startswith=EVENT_PREFIX)


def _train(curriculum: str) -> None:
    trainer.train(Curriculum.objects.get(key=curriculum).pk, spread=False)
