"""Walks every route as each kind of outsider, on a host whose default lets anyone do anything."""

import pytest
from django.apps import apps
from django.db import transaction

from kt_plugin import api
from kt_plugin.models import Course
from tests.classes import answer, run
from tests.rest.conftest import ROOT, Caller
from tests.rest.school import TRAINED_ON, School, operations

PRIVATE = ["private", *map(str, TRAINED_ON.values())]


@pytest.fixture(autouse=True)
def _open_host(settings):
    allow_any = ["rest_framework.permissions.AllowAny"]
    settings.REST_FRAMEWORK = {**settings.REST_FRAMEWORK, "DEFAULT_PERMISSION_CLASSES": allow_any}


@pytest.fixture
def owner(make_user):
    return Caller(make_user("private-owner", "add_course"))


@pytest.fixture
def school(owner):
    return School(owner.user)


def everything_stored():
    models = apps.get_app_config("kt_plugin").get_models(include_auto_created=True)
    return {model: list(model._base_manager.order_by("pk").values_list()) for model in models}


def walk(caller, school, hidden, own_course=None):
    """Nothing is written, and no response holds a hidden word that the request did not. Returns the reads allowed."""
    before, allowed = everything_stored(), set()
    for method, path in operations():
        body = school.body(method, path)
        requests = [(body, query) for query in school.queries(method, path)]
        if own_course and method == "get" and "<id>" not in path:
            requests += [(None, {**query, "course": own_course}) for _body, query in requests]
        elif own_course and path in ("skills/", "units/", "problems/", "models/retrain/", "students/<id>/move/"):
            requests.append(({**body, "course": own_course}, {}))
        for body, query in requests:
            response = caller.send(method, school.url(path), body, **query)
            text = response.content.decode()
            if response.status_code == 200 and method == "get":
                allowed |= {path} if path in ("", "schema/") or response.json().get("results", True) else set()
            else:
                assert response.status_code in ((400, 401, 403, 404) if method == "get" else (401, 403, 404)), path
                for key in school.keys.values():
                    text = text.replace(f'\\"{key}\\"', "") if key in str((body, query)) else text
            assert not [word for word in hidden if word in text], (method, path, query, text)
    assert everything_stored() == before
    return allowed


def test_the_instructor_can_make_every_request_of_the_walk(owner, school):
    assert len(list(operations())) >= 48
    for method, path in operations():
        with transaction.atomic():
            body, url = school.body(method, path), school.url(path)
            responses = [owner.send(method, url, body, **query) for query in school.queries(method, path)]
            assert any(response.status_code < 300 for response in responses), (method, path, responses[0].content)
            transaction.set_rollback(True)


def test_an_anonymous_user_gets_nothing(school):
    assert walk(Caller(), school, [*PRIVATE, "content-"]) == set()


def test_a_deactivated_instructor_gets_nothing(owner, school):
    owner.user.is_active = False
    owner.user.save()
    assert walk(owner, school, [*PRIVATE, "content-"]) == set()


def test_a_student_reads_only_their_own_progress_and_writes_nothing(school, make_user):
    pupil = Caller(make_user("pupil", is_staff=True))
    attempts = answer("1" * 12 + "000000", school.course, pupil.user, [school.keys["skill"]])
    hidden = [*(f"private-{name}" for name in ("student", "twin", "name", "note", "second", "owner")), *PRIVATE[1:]]
    own = {"mastery/", "mastery/history/", "predictions/", "recommendations/"}
    assert walk(pupil, school, hidden) == {"", "schema/", *own}
    school.ids |= dict.fromkeys(("attempts", "flags", "verdicts"), attempts[12].flag.pk)
    school.ids["students"], school.keys["student"] = attempts[0].student_id, f"user:{pupil.user.pk}"
    assert walk(pupil, school, hidden) == {"", "schema/", *own}


def test_a_key_that_matches_a_user_grants_nothing(school, make_user):
    namesake = Caller(make_user("private-student"))
    answer("1", school.course, f"user:{namesake.user.pk}")
    assert walk(namesake, school, [*PRIVATE, "content-"]) == {"", "schema/"}


def test_another_courses_instructor_sees_only_their_own(school, instructor):
    stranger = instructor("stranger", "own", "add_course")
    assert walk(stranger, school, [*PRIVATE, "content-"]) == {"", "schema/", "courses/", "curricula/"}


def test_an_instructor_who_shares_the_curriculum_reads_its_content_and_changes_nothing(school, instructor):
    api.create_course(course="own", curriculum=school.keys["curriculum"])
    colleague = instructor("colleague", "own", "add_course")
    names = ("skills", "units", "problems", "curricula", "models", "runs")
    shared = {f"{name}/{id}" for name in names for id in ("", "<id>/")}
    assert walk(colleague, school, PRIVATE, "own") == {"", "schema/", "courses/", "suggestions/", *shared}


def test_a_foreign_course_looks_the_same_as_a_missing_one(school, teacher):
    def responses():
        return [
            teacher.send(method, school.url(path), school.body(method, path), **query).content
            for method, path in operations()
            for query in school.queries(method, path)
        ]

    foreign = responses()
    school.course.attempts.model.objects.all().delete()
    Course.objects.exclude(key="c").delete()
    school.course.curriculum.delete()
    assert responses() == foreign


def test_a_superuser_sees_every_course_and_the_training_counts(school, make_user):
    admin = Caller(make_user("admin", is_superuser=True))
    assert len(admin.rows("courses/")) == len(admin.rows("mastery/")) == 2
    assert admin.rows("models/")[0].items() >= TRAINED_ON.items()


def test_a_session_needs_its_csrf_token_to_write(teacher, client):
    client.handler.enforce_csrf_checks = True
    client.force_login(teacher.user)
    client.cookies["csrftoken"] = token = "a" * 32
    request = (f"{ROOT}students/", {"course": "c", "key": "s"}, "application/json")
    assert client.post(*request).status_code == 403
    assert client.post(*request, headers={"X-CSRFToken": token}).status_code == 201
    assert "no-store" in client.get(f"{ROOT}students/").headers["Cache-Control"]


def test_a_join_code_that_the_page_withholds_is_in_no_response(instructor):
    for course in ("private", "mine"):
        api.create_course(course=course, curriculum="secret-code")
    teacher = instructor("teacher", "mine")
    answer("1", "mine")
    run("kt_train")
    for path in ("courses/", "curricula/", "skills/", "problems/", "models/", "runs/"):
        (row,) = teacher.rows(path)
        assert "secret-code" not in str([row, teacher.get(f"{path}{row['id']}/")])
    assert teacher.rows("courses/", curriculum="secret-code") == []
    api.add_instructor(course="private", user=teacher.user)
    assert teacher.rows("curricula/")[0]["key"] == "secret-code"
