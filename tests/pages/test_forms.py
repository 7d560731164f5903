"""Every form of every page: sent twice, sent after the session has ended, and sent from a page that is out of date."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from bs4 import BeautifulSoup
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection, transaction
from django.test import Client
from django.urls import resolve

from kt_plugin import api
from kt_plugin.models import Course, Import, LtiPlatform, Skill, StagedUpload, Student, Submission
from kt_plugin.models.routing import on_primary
from kt_plugin.services.courses import create_course
from kt_plugin.services.training import trainer
from kt_plugin.sources.files import staging
from tests.classes import run
from tests.importing.files import load, sheet
from tests.pages.browsing import body, named_course, readable_pages, routes, words


def file():
    return SimpleUploadedFile("Week 9.csv", sheet(ann="10").encode())


def filled_in(form):
    """As a user might, with the form's first button that can be pressed."""
    data = {}
    for field in form.select("input[name], select[name]"):
        name, kind = field["name"], field.get("type", field.name)
        if kind == "select":
            options = [each.get("value", "") for each in field.select("option")]
            chosen = field.select_one("option[selected]")
            data[name] = (
                chosen["value"]
                if chosen
                else options[-1]
                if name in ("section", "into", "skill", "content")
                else options[0]
            )
        elif kind == "file":
            data[name] = file()
        elif kind in ("checkbox", "radio"):
            if field.has_attr("checked") or name in ("sure", "flag", "problem", "duplicate"):
                data.setdefault(name, field.get("value", "on"))
        elif name not in data:
            typed = {"title": "Typed", "name": "Typed", "username": "newcomer"}
            data[name] = typed.get(name) or field.get("value", "")
    button = form.select_one("button[name=import]") or form.select_one("button:not([disabled])")
    return data | ({button["name"]: button.get("value", "")} if button.has_attr("name") else {})


@pytest.fixture
def forms(teacher, make_user, settings):
    """For each address that takes a form: the page that has it, the address and the form."""
    course, user = named_course("c", "Pat", teacher.user, students=3), teacher.user
    course.instructors.add(make_user("colleague"))
    make_user("newcomer")
    settings.KT_PLUGIN = settings.KT_PLUGIN | {"XAPI_TEACHER_KEYS": True}
    run("kt_xapi_key", "--course", "c")
    type(user).objects.filter(pk=user.pk).update(email="teacher@example.org")
    settings.KT_PLUGIN = settings.KT_PLUGIN | {"LTI_KEY_FILE": "unread.pem"}
    tie, platform = course.outside_courses.create(site="lms", outside_id="1"), LtiPlatform.objects.create()
    platform.courses.create(outside=tie, sends_grades=True)
    empty = create_course("b", instructor=user)
    for _version in range(2):
        trainer.train(course.curriculum_id, force=True)
    load(sheet(ann="10"), quiz="w")
    unused = Skill.objects.create(curriculum=course.curriculum, key="unused")
    waiting, silent = (staging.stage(course, "answers", file(), user) for _each in range(2))
    staging.request(waiting, {}, dry_run=True)
    more = ["upload/", "roster/", "qmatrix/", f"upload/{waiting.pk}/", f"upload/{silent.pk}/", f"skills/{unused.pk}/"]
    more += [f"imports/{Import.objects.get().pk}/{step}" for step in ("", "undo/")]
    found = {}
    for url in [
        *readable_pages(course),
        *map(teacher.url, more),
        f"/kt/courses/{empty.pk}/settings/",
        teacher.url("?hide=1"),
    ]:
        page = BeautifulSoup(teacher.html(url), "html.parser")
        for button in page.select("button[form][formaction]"):
            page.find(id=button["form"]).append(button)
            page.find(id=button["form"])["action"] = button["formaction"]
        for form in page.select(".kt form[method=post]:has(button)"):
            for action in [form.get("action", url), *(each["formaction"] for each in form.select("[formaction]"))]:
                found.setdefault(resolve(action.partition("?")[0]).url_name, (url, action, form))
    teacher.client.post("/kt/courses/names/")
    return found


def stored():
    models = [
        model
        for model in apps.get_app_config("kt_plugin").get_models(include_auto_created=True)
        if model is not Submission
    ]
    return {model: list(model._base_manager.order_by("pk").values_list()) for model in models}


def test_every_form_survives_a_double_click_an_ended_session_and_a_stale_page(teacher, forms):
    client = teacher.client
    for route in routes("/kt/"):
        takes_form = hasattr(resolve(route.url(course=1, pk=1, kind="x")).func, "form_page")
        assert route.name in forms or not takes_form, route.name
    assert len(forms) >= 28

    for name, (page, action, form) in forms.items():
        with transaction.atomic(), on_primary():
            first = client.post(action, filled_in(form), HTTP_REFERER=page)
            after_one = stored()
            second = client.post(action, filled_in(form), HTTP_REFERER=page)
            assert (first.status_code, second.status_code, stored()) == (302, 302, after_one), name
            assert (second.url, client.get(second.url, follow=True).status_code) == (first.url, 200), name
            transaction.set_rollback(True)

        before, visitor = stored(), Client()
        asked = visitor.post(action, filled_in(form))
        back = visitor.post(asked.url, {"username": "teacher", "password": "teacher"}, follow=True)
        landed = back.request["PATH_INFO"]
        assert (back.status_code, stored()) == (200, before), name
        assert landed == page.partition("?")[0] or name in ("show_names",), name

        # Signing in again elsewhere leaves this page with an old token.
        strict = Client(enforce_csrf_checks=True)
        strict.force_login(teacher.user)
        assert "That page was out of date" in words(body(strict.post(action, filled_in(form), HTTP_REFERER=page))), name

    for student in Student.objects.all():
        api.erase_student(course=student.course, student=student)
    StagedUpload.objects.all().delete()
    api.undo_import(course="c", import_id=Import.objects.get().pk)
    Skill.objects.all().delete()
    for name, (page, action, form) in forms.items():
        with transaction.atomic(), on_primary():
            response = client.post(action, filled_in(form), HTTP_REFERER=page, follow=True)
            assert response.status_code == 200, name
            transaction.set_rollback(True)
    Course.objects.all().delete()
    for name, (_page, action, form) in forms.items():
        assert "my courses" in words(body(client.post(action, filled_in(form), follow=True))).lower(), name


def test_two_clicks_that_arrive_together_make_one_course(teacher):
    def click(_number):
        browser = Client()
        browser.cookies = teacher.client.cookies
        try:
            return browser.post("/kt/courses/new/", {"title": "Algebra", "csrfmiddlewaretoken": "the page's"}).url
        finally:
            connection.close()

    with ThreadPoolExecutor() as threads:
        assert len(set(threads.map(click, range(3)))) == 1
    assert Course.objects.filter(title="Algebra").count() == 1


def test_a_form_that_was_refused_can_be_sent_again(teacher, make_user):
    sent = {"username": "ms-lee", "csrfmiddlewaretoken": "the page's"}
    assert "No account has" in teacher.posts("settings/instructors/add/", **sent)
    make_user("ms-lee")
    assert "is now an instructor" in teacher.posts("settings/instructors/add/", **sent)


def test_in_the_admin_too_signing_in_leads_back_to_the_forms_page(make_user):
    course, visitor = create_course("c", instructor=make_user("head", is_staff=True)), Client()
    asked = visitor.post(f"/admin/kt_plugin/course/{course.pk}/settings/title/", {"title": "New"})
    back = visitor.post(asked.url, {"username": "head", "password": "head"}, follow=True)
    assert back.request["PATH_INFO"] == f"/admin/kt_plugin/course/{course.pk}/settings/"
    assert "Nothing was changed" in body(back)
