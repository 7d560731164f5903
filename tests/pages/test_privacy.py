"""Walks every address, on both mounts, as someone who should find nothing."""

import pytest
from django.contrib.auth.models import Permission
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from kt_plugin import access, models
from kt_plugin.models import Course, ModelVersion, Problem, StagedUpload, TrainingRun
from kt_plugin.services.courses import ensure_course
from kt_plugin.services.training import trainer
from kt_plugin.sources.files import staging
from tests.classes import answer
from tests.pages.browsing import HOSTILE, body, hostile_course, named_course, readable_pages, routes, table

SECRET = "Confidential"
MOUNTS = ["/kt/", "/admin/"]
ROUTES = [route for mount in MOUNTS for route in routes(mount)]
DECISIONS = ["undo", "dismissed"]
RECORDS = [*access.BY_COURSE, *access.BY_CURRICULUM]


def with_uploads(course, teacher):
    """One file imported, and another waiting at its preview."""
    for dry_run in (False, True):
        file = SimpleUploadedFile(f"{course}.csv", f"student,problem,correct\n{course} {dry_run},new,1\n".encode())
        staging.request(staging.stage(course, "answers", file, teacher), {}, dry_run=dry_run)
    return course


def everything_of(owner):
    rows = {model: list(access.visible(model, owner).order_by("pk").values_list()) for model in RECORDS}
    courses, problems = access.visible(Course, owner), access.visible(Problem, owner)
    return rows | {
        "instructors": set(courses.values_list("pk", "instructors")),
        "tags": set(problems.values_list("pk", "skills")),
        "uploads": list(StagedUpload.objects.filter(course__in=courses).order_by("pk").values_list()),
    }


def ids_of(course):
    """One id of each kind of record in the course."""
    by_course = {model: {way: course.pk} for model, way in access.BY_COURSE.items()}
    by_curriculum = {model: {way: course.curriculum_id} for model, way in access.BY_CURRICULUM.items()}
    scopes = by_course | by_curriculum | {StagedUpload: {"course": course.pk}}
    return {model: model.objects.filter(**scope).order_by("pk").last().pk for model, scope in scopes.items()}


def form_naming(ids, owner):
    """Every field of every form, pointing at these records."""
    named = {"section": Course, "content": Course, "duplicate": models.Student, "student": models.Student}
    named |= {"problem": Problem, "skill": models.Skill, "unit": models.Unit, "needs": models.Skill}
    return {name: ids[model] for name, model in named.items()} | {
        "flag": [ids[models.Flag], ids[models.Verdict]],
        "_selected_action": list(ids.values()),
        "action": "delete_selected",
        "post": "yes",
        "user": owner.pk,
        "username": "visitor",
        "sure": "on",
        "title": "Mine",
        "name": "Mine",
        "new_skill": "Mine",
        "archived": "1",
        "pinned": "1",
    }


@pytest.mark.parametrize("teaches", [True, False], ids=["another course's instructor", "staff with no course"])
def test_nobody_finds_or_changes_another_courses_records(make_user, client, teaches):
    owner, visitor = make_user(f"{SECRET} teacher"), make_user("visitor", is_staff=True)
    granted = Permission.objects.filter(content_type__app_label="kt_plugin")
    visitor.user_permissions.set(granted.exclude(codename="change_shared_curriculum") if teaches else granted)
    foreign = [
        named_course(f"{SECRET} apart", SECRET, owner),
        named_course(f"{SECRET} beside", SECRET, owner, "shared"),
    ]
    own = teaches and named_course("own", "Mine", visitor, "shared", students=2)
    for course in foreign:
        trainer.train(with_uploads(course, owner).curriculum_id)
    before = everything_of(owner)
    client.force_login(visitor)

    for target in foreign:
        ids = ids_of(target)
        form = form_naming(ids, owner)
        queries = [{}, {"csv": 1}, {"show": "confirmed"}, {"student": form["student"]}, {"skill": form["skill"]}]
        for route in ROUTES:
            if "course" in route.parameters:
                url = route.url(course=target.pk, pk=ids[models.Student], kind="attempts")
                assert (client.get(url).status_code, client.post(url, form).status_code) == (404, 404), url
            # The same views serve both mounts, so foreign ids under the visitor's own course are tried on one.
            if "course" in route.parameters and not (own and route.pattern.startswith("/kt/")):
                continue
            takes_id = {"pk", "object_id"} & set(route.parameters)
            for pk in set(ids.values()) if takes_id else [None]:
                url = route.url(course=own and own.pk, pk=pk, object_id=pk, kind="attempts")
                responses = [client.get(url, query) for query in (queries[:1] if takes_id else queries)]
                responses += [client.post(url, form | {"decision": said}) for said in DECISIONS[: 1 if takes_id else 2]]
                assert SECRET not in "".join(map(body, responses)), url
    for field in ("student", "problem"):
        query = {"app_label": "kt_plugin", "model_name": "attempt", "field_name": field, "term": ""}
        found = client.get("/admin/autocomplete/", query).json()["results"]
        assert bool(found) == teaches
        assert SECRET not in str(found)

    walked = {route.name for route in ROUTES}
    assert {"overview", "upload", "undo_import", "kt_plugin_attempt_history", "kt_plugin_skill_delete"} <= walked
    assert everything_of(owner) == before


def test_a_visitor_is_sent_to_sign_in_from_every_address(live, client):
    for mount, login in zip(MOUNTS, ["/accounts/login/", "/admin/login/"], strict=True):
        for route in routes(mount):
            assert client.get(route.url(course=1, pk=1, object_id=1, kind="mastery")).url.startswith(login), route
    assert client.get("/kt/sign-in/").status_code == 404


def test_a_student_sees_only_their_own_page_and_an_instructor_who_is_not_staff_sees_no_admin(teacher, make_user):
    pupil, browser = make_user("pupil"), Client()
    answer("1", student=pupil)
    browser.force_login(pupil)
    assert [browser.get(teacher.url(path)).status_code for path in ("/kt/", "", "/kt/courses/new/")] == [200, 404, 403]
    assert teacher.client.get(f"/admin/kt_plugin/course/{teacher.course.pk}/").url.startswith("/admin/login/")


def test_forms_need_their_token_and_pages_are_not_cached(teacher):
    browser = Client(enforce_csrf_checks=True)
    browser.force_login(teacher.user)
    assert browser.post(teacher.url("settings/archive/"), {"archived": "1"}).status_code == 403
    assert "no-store" in browser.get(teacher.url(""))["Cache-Control"]


def test_a_shared_models_counts_and_errors_are_hidden_from_those_who_teach_only_part_of_it(teacher):
    answer("101")
    trainer.train(teacher.course.curriculum_id)
    ModelVersion.objects.update(attempts=987)
    TrainingRun.objects.update(attempts=987, students=654, reason="Too few (321)", error="Key 'ann' is bad")

    def told():
        shown = teacher.reads("health/") + str([row | {"started": ""} for row in teacher.downloads("health/?csv=runs")])
        return [fact for fact in ("987", "654", "(321)", "'ann'") if fact in shown]

    assert len(told()) == 4
    ensure_course("other", teacher.course.curriculum.key)
    assert told() == []
    assert "Retrain now" not in teacher.reads("health/")


def test_names_stay_text_on_pages_and_in_downloads(teacher):
    downloads = 0
    for url in readable_pages(hostile_course(teacher.user)):
        markup = teacher.html(url)
        assert "<b>" not in markup, url
        assert HOSTILE in teacher.reads(url), url
        assert not any(inline in markup for inline in (" style=", "<style", "<script>", " onclick=")), url
        response = teacher.client.get(url + ("&" if "?" in url else "?") + "csv=1")
        if response.streaming:
            downloads += 1
            cells = [cell for row in table(response) for pair in row.items() for cell in pair]
            assert not [cell for cell in cells if cell.startswith("=")], url
    assert downloads >= 10
    assert f"'{HOSTILE}" in {row["student_name"] for row in teacher.downloads("settings/export/attempts.csv")}


@pytest.mark.parametrize("turned_on", [False, True])
def test_a_site_with_no_login_page_gets_a_password_form_only_if_it_asks(client, make_user, settings, turned_on):
    make_user("teacher")
    settings.ROOT_URLCONF, settings.LOGIN_URL = "kt_plugin.urls", "/accounts/login/"
    settings.KT_PLUGIN = {"SIGN_IN_FORM": True} if turned_on else {}
    first = client.get("/")
    assert first.status_code == (302 if turned_on else 403)
    assert turned_on or "Sign in to this site first" in body(first)
    client.post("/sign-in/", {"username": "teacher", "password": "teacher"})
    assert ("_auth_user_id" in client.session) == turned_on
