"""Follows docs/integration.md, word for word, in new projects."""

import json
import os
import shutil
import urllib.error
import zipfile
from contextlib import contextmanager

import pytest

from kt_plugin.engine.compiler import WORTH_COMPILING
from kt_plugin.engine.simulate import simulate
from tests.install.project import call

pytestmark = pytest.mark.install

ACCOUNTS = """
import uuid
from django.contrib.auth.models import AbstractUser
from django.db import models

class Person(AbstractUser):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
"""
DEMANDING_SETTINGS = """
INSTALLED_APPS += ["accounts"]
AUTH_USER_MODEL = "accounts.Person"
DATABASES["default"]["ATOMIC_REQUESTS"] = True
"""
QUIZ_VIEW = """
from django.http import HttpResponse
from quiz.models import Answer, Enrolment, Question

def answer(request):
    Answer.objects.create(enrolment=Enrolment.objects.get(), question=Question.objects.get(), points=10)
    return HttpResponse()

urlpatterns += [path("answer/", answer)]
"""
QUIZ_HISTORY = """
from django.contrib.auth import get_user_model
from quiz.models import *

users = get_user_model().objects
course = Course.objects.create(slug="7b", title="Class 7b", subject="maths")
course.teachers.add(users.get())
enrolment = Enrolment.objects.create(course=course, user=users.create_user("cleo"))
question = Question.objects.create(subject="maths", text="Half of 8?", topics=["halving"])
for points in (5, None):
    Answer.objects.create(enrolment=enrolment, question=question, points=points)
"""


def listed(visitor, path, *fields):
    return [tuple(row[name] for name in fields) for row in json.loads(visitor.open(f"/kt/api/v1/{path}"))["results"]]


def visit_the_imported_class(visitor):
    with pytest.raises(urllib.error.HTTPError, match=r"40[13]"):
        visitor.open("/kt/api/v1/mastery/?course=maths-7")
    visitor.sign_in("/kt/sign-in/")
    assert "maths-7" in visitor.page("/kt/").text
    grid = visitor.page("/kt/courses/1/grid/").text
    assert all(word in grid for word in ("s-01", "s-02", "adding", "carrying"))
    for page in ("", "students/1/", "health/", "flags/"):
        visitor.page(f"/kt/courses/1/{page}")
    mastery = listed(visitor, "mastery/?course=maths-7", "student", "skill", "attempts")
    assert mastery == [("s-01", "adding", 3), ("s-02", "adding", 2), ("s-02", "carrying", 1)]
    assert len(listed(visitor, "models/?course=maths-7")) == 1
    assert "mastery" in visitor.page("/kt/api/v1/").text


def connect_the_quiz_app(project):
    """The quiz app has a history from before the mappings, and goes on being used after them."""
    project.sh("python manage.py startapp quiz")
    project.append("settings.py", 'INSTALLED_APPS += ["quiz"]')
    project.follow("Follow your answers")
    project.follow("Courses, instructors, rosters and tags")
    project.append("urls.py", QUIZ_VIEW)
    project.append("before.py", "from mysite.settings import *\nKT_PLUGIN = {}")
    project.sh("python manage.py makemigrations quiz && python manage.py migrate")
    project.environment["DJANGO_SETTINGS_MODULE"] = "mysite.before"
    project.python(QUIZ_HISTORY)
    del project.environment["DJANGO_SETTINGS_MODULE"]
    project.follow("Load the history")
    with project.served() as visitor:
        visitor.sign_in("/kt/sign-in/")
        assert listed(visitor, "attempts/?course=7b", "score") == [(0.5,)]
        visitor.open("/answer/", "given=4")
        assert sorted(listed(visitor, "attempts/?course=7b", "correct")) == [(False,), (True,)]
        grid = visitor.page("/kt/courses/2/grid/").text
        assert all(word in grid for word in ("Class 7b", "cleo", "halving"))
        project.python("from quiz.models import Course\nCourse.objects.get().teachers.clear()")
        with pytest.raises(urllib.error.HTTPError, match="404"):
            visitor.open("/kt/courses/2/grid/")


def train_with_the_compiler(project):
    """numba has nowhere to keep what it compiles."""
    log = simulate(students=60).log
    assert len(log) > WORTH_COMPILING
    log.to_csv(project.folder / "large.csv", index=False)
    said = project.sh("python manage.py kt_import large.csv --course large && python manage.py kt_train").stdout
    assert f"Read {len(log):,} answers by 60 students" in said


def test_the_wheel_holds_only_the_app(host):
    with zipfile.ZipFile(host.wheel) as wheel:
        assert {name.partition("/")[0].partition("-")[0] for name in wheel.namelist()} == {"kt_plugin"}


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_new_project(new_project, source):
    project = new_project(source)
    project.add_teacher()
    project.follow("Set up")
    with project.served() as visitor:
        visit_the_imported_class(visitor)
    if source == "wheel":
        connect_the_quiz_app(project)


@contextmanager
def read_only(project, venv):
    """Neither the environment nor the home folder can be written, even by root."""
    if os.geteuid() == 0:
        if not shutil.which("setpriv"):
            pytest.skip("needs setpriv to make root obey file modes")
        project.prefix = ["setpriv", "--inh-caps=-all", "--bounding-set=-all"]
    project.environment["HOME"] = str(venv)
    call(["chmod", "-R", "a-w", venv])
    try:
        (package,) = venv.glob("lib/*/site-packages/kt_plugin")
        assert "Permission denied" in project.sh(f"! LC_ALL=C touch '{package}/probe'").stderr
        yield
    finally:
        call(["chmod", "-R", "u+w", venv])


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_uuid_users_a_custom_admin_site_atomic_requests_and_read_only_packages(new_project, host, source):
    project = new_project(source)
    project.sh("python manage.py startapp accounts")
    project.append("accounts/models.py", ACCOUNTS)
    project.append("settings.py", DEMANDING_SETTINGS)
    project.append("admin.py", 'from django.contrib.admin import AdminSite\nsite = AdminSite(name="office")')
    (project.folder / "mysite" / "urls.py").write_text(
        "from django.urls import path\nfrom mysite.admin import site\nurlpatterns = [path('office/', site.urls)]"
    )
    project.sh("python manage.py makemigrations accounts")
    with read_only(project, host.venv):
        project.add_teacher(is_staff=True)
        project.follow("Set up")
        project.follow("A custom admin site")
        with project.served() as visitor:
            visit_the_imported_class(visitor)
            assert "Knowledge tracing" in visitor.page("/office/").text
            assert "carrying" in visitor.page("/office/kt_plugin/course/1/grid/").text
            answer = {"course": "maths-7", "student": "s-01", "problem": "q4", "correct": True}
            visitor.open("/kt/api/v1/attempts/", json.dumps(answer), "application/json")
            assert listed(visitor, "mastery/?course=maths-7&student=s-01", "attempts") == [(4,), (1,)]
        if source == "git":
            connect_the_quiz_app(project)
        else:
            train_with_the_compiler(project)
