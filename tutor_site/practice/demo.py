"""Fills the site with two simulated classes on one curriculum, and accounts to look at them with."""

import json
import secrets
from datetime import timedelta
from typing import Any

import pandas as pd
from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F, Max
from django.utils import timezone

from kt_plugin import api
from kt_plugin.errors import Conflict
from kt_plugin.limits import BATCH_SIZE
from kt_plugin.models import Attempt, Course, Curriculum, Problem, Student, sql
from kt_plugin.services import training
from tutor_site.practice import simulation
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
    if not Unit.objects.filter(key=UNIT).exists():
        _refuse_to_take_over()
        with transaction.atomic():
            latest = _create()
        _train()
        for answers in sql.batches(latest, BATCH_SIZE):
            api.record_attempts(answers=answers)
    _catch_up()
    _train()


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


def _refuse_to_take_over() -> None:
    taken = [
        *User.objects.filter(username__in=[INSTRUCTOR, STUDENT]).values_list("username", flat=True),
        *Curriculum.objects.filter(key=UNIT).values_list("key", flat=True),
        *Course.objects.filter(key__in=SECTIONS).values_list("key", flat=True),
        *Section.objects.filter(key__in=SECTIONS).values_list("key", flat=True),
    ]
    if taken:
        raise Conflict(f"The demo needs names that this site already uses: {', '.join(taken)}. Use another database.")


def _create() -> list[dict[str, Any]]:
    """Store the classes and their history, and return the answers that are still to arrive."""
    fixture = json.loads((settings.BASE_DIR / "fixtures" / "fractions.json").read_text(encoding="utf-8"))
    unit = _create_unit(fixture)
    instructor = User.objects.create_user(INSTRUCTOR, first_name="Demo instructor")
    account = User.objects.create_user(STUDENT, first_name=simulation.student_name(simulation.WITH_ACCOUNT))
    students = {}
    for key, (title, numbers) in SECTIONS.items():
        course = api.create_course(course=key, title=title, curriculum=UNIT)
        for number in numbers:
            names = {"key": simulation.student_key(number), "name": simulation.student_name(number)}
            user = account if number == simulation.WITH_ACCOUNT else None
            students[number] = Student.objects.create(course=course, user=user, **names)
        section = Section.objects.create(key=key, title=title, unit=unit)
        section.teachers.add(instructor)
        section.students.add(*course.students.exclude(user=None).values_list("user", flat=True))
    _temp(unit, instructor)
    now = timezone.now()
    log = simulation.simulated_log(fixture["problems"], len(students), now)
    live = log["timestamp"] > now - LIVE_FOR
    problems = {problem.key: problem for problem in Problem.objects.filter(curriculum__key=UNIT)}
    Attempt.objects.bulk_create((Attempt(**each) for each in _answers(log[~live], students, problems)), 1000)
    return _answers(log[live], students, problems)


def _temp(unit: Unit, instructor: Any) -> None:
    from kt_plugin.services import content

    curriculum = Curriculum.objects.get(key=UNIT)
    Curriculum.objects.filter(key=UNIT).update(title=unit.title)
    for question in unit.questions.all():
        problem = Problem.objects.create(curriculum=curriculum, key=question.key, title=question.text)
        problem.skills.set([content.create_skill(curriculum.pk, t.key, t.title) for t in question.topics.all()])
    for key in SECTIONS:
        api.add_instructor(course=key, user=instructor)


def _create_unit(fixture: dict[str, Any]) -> Unit:
    unit = Unit.objects.create(key=UNIT, title=fixture["title"])
    topics = {skill["key"]: Topic.objects.create(**skill) for skill in fixture["skills"]}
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


def _catch_up() -> None:
    simulated = Attempt.objects.filter(course__key__in=SECTIONS, event_id__startswith=EVENT_PREFIX)
    last = simulated.aggregate(last=Max("timestamp"))["last"]
    if last and (days := (timezone.now() - last).days):
        simulated.update(timestamp=F("timestamp") + timedelta(days=days))


def _train() -> None:
    training.train(Curriculum.objects.get(key=UNIT).pk, spread=False)
