import re
from datetime import timedelta

import pytest
from django.contrib.auth import authenticate
from django.contrib.auth.models import User
from django.core.management import CommandError
from django.db.models import F, Max
from django.utils import timezone

from kt_plugin import api
from kt_plugin.models import Attempt, Course, Flag, Student
from tests.classes import answer, run
from tests.pages.browsing import body, words
from tutor_site.practice.models import Unit


def accounts(output):
    return dict(re.findall(r"Username: (\S+) +Password: (\S+)", output))


def test_the_demo_is_a_trained_class_up_to_today_and_can_be_run_again(live):
    answer("101", course="mine")
    mine = list(Attempt.objects.values())
    first = accounts(run("kt_demo"))

    course = Course.objects.get(key="demo-a")
    assert not course.curriculum.active_version.provisional
    assert all(re.fullmatch(r"Simulated student \d\d", student.name) for student in course.students.all())
    last = [time for _pk, time in course.students.values_list("pk").annotate(Max("attempts__timestamp"))]
    idle = [(timezone.now() - time).days for time in last if time]
    assert (len(last), last.count(None), min(idle)) == (28, 2, 0)
    assert sum(days > 14 for days in idle) >= 2
    stuck = api.mastery(course=course, student="sim-05")["unlike-denominators"]
    assert (stuck.status, stuck.skill_title) == ("needs_help", "Adding and subtracting with unlike denominators")
    assert set(Flag.objects.values_list("kind", flat=True)) == {"slip", "rushed"}
    instructor, student = (authenticate(username=name, password=password) for name, password in first.items())
    assert (instructor.is_superuser, instructor.is_staff, instructor.kt_courses.count()) == (False, True, 6)
    assert api.recommend(course=course, student=student)

    counts = (Attempt.objects.count(), Student.objects.count())
    Attempt.objects.exclude(course__key="mine").update(timestamp=F("timestamp") - timedelta(days=40))
    second = accounts(run("kt_demo"))
    assert (Attempt.objects.count(), Student.objects.count()) == counts
    assert Attempt.objects.filter(timestamp__gt=timezone.now() - timedelta(days=1)).exists()
    assert authenticate(username="demo-instructor", password=second["demo-instructor"]) == instructor
    assert not authenticate(username="demo-instructor", password=first["demo-instructor"])
    assert list(Attempt.objects.filter(course__key="mine").values()) == mine
    assert Course.objects.get(key="mine").curriculum.active_version is None


def test_the_demo_has_something_for_each_report_to_show(live, client):
    run("kt_demo")
    client.force_login(User.objects.get(username="demo-instructor"))
    course = Course.objects.get(key="demo-maths-a")

    def reads(page):
        return words(body(client.get(f"/kt/courses/{course.pk}/{page}")))

    overview = reads("")
    for said in ("student 104 Slipping", "student 118 Slipping", "Improving", "Sharing in a ratio Rose", "at fault"):
        assert said in overview
    assert "Fell" not in overview, "the miskeyed question passed for a fall"
    miskeyed = course.curriculum.problems.get(key="Week 9 | Q. 1")
    assert re.search(r"check the key.*Common wrong answers \d+ \d+ students", reads(f"problems/{miskeyed.pk}/"))
    assert api.suggest_skills(course, "Week 10 | Q. 6")[0].skill == "Solving equations"
    assert "Number Proportion Algebra" in reads("grid/").replace(" ▾", "")
    assert "simulated section D 26 students" in reads("sections/")


def test_the_demo_takes_over_nothing(make_user):
    make_user("demo-student")
    api.create_course(course="demo-b")
    with pytest.raises(CommandError, match="demo-student, demo-b"):
        run("kt_demo")
    assert User.objects.get().check_password("demo-student")
    assert not Unit.objects.exists()
