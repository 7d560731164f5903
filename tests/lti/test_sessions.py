import io
import subprocess
import sys

from django.contrib.auth import get_user_model
from django.contrib.auth.base_user import AbstractBaseUser
from django.db import models
from django.template import Context, Template
from django.test.utils import isolate_apps

from kt_plugin import access, api
from kt_plugin.formats.keys import account_key
from kt_plugin.lti import accounts
from kt_plugin.pages import launched
from kt_plugin.services.courses import create_course
from tests.classes import answer
from tests.lti.conftest import course, kt_lti, launch, page_of, students
from tests.lti.platform import learner, teacher


def test_a_launch_opens_that_course_alone(platform):
    launch(platform, context="8")
    browser = launch(platform)
    # Whatever the host has since given the account.
    get_user_model().objects.update(is_superuser=True, is_staff=True)
    assert [browser.get(url).status_code for url in (page_of(), page_of("8"), "/kt/courses/new/")] == [200, 404, 403]
    assert "Maths 8" not in browser.get("/kt/").text
    launch(platform, browser, context="8")
    assert [browser.get(page_of(each)).status_code for each in "78"] == [200, 200]


def test_an_upload_is_credited_to_the_teachers_name(platform):
    browser = launch(platform, name="Simulated Teacher")
    log = io.BytesIO(b"student,problem,skills,correct\nann,q1,add,1\n")
    api.import_file(course=course().key, file=log)
    course().imports.update(created_by=get_user_model().objects.get())
    assert 'kt-hint">Simulated Teacher<' in browser.get(page_of(rest="imports/")).text


def test_the_host_sees_only_a_visitor(platform):
    browser = launch(platform)
    get_user_model().objects.update(is_superuser=True, is_staff=True)
    assert "_auth_user_id" not in browser.session
    assert browser.get("/admin/").status_code == 302
    assert browser.get(f"/admin/kt_plugin/course/{course().pk}/").status_code == 302
    assert browser.get("/kt/api/v1/courses/").status_code == 401


def test_a_matching_email_or_username_signs_nobody_in(platform, make_user):
    owner = make_user("t", email="t@example.org", is_superuser=True)
    browser = launch(platform, email="t@example.org")
    made = course().instructors.get()
    assert (made != owner, made.email, made.has_usable_password()) == (True, "", False)
    # Nor can they give the course to an account that would outlast their role.
    browser.post(page_of(rest="settings/instructors/add/"), {"username": "t"})
    assert course().instructors.count() == 1


def test_whoever_was_signed_in_is_signed_out(platform, make_user, client):
    platform.members += [learner("s")]
    owner = make_user("owner", is_superuser=True, is_staff=True)
    client.force_login(owner)
    launch(platform, client)
    assert client.get("/admin/").status_code == 302
    launch(platform, client, subject="s", role="student")
    assert client.get(page_of()).status_code == 404
    client.force_login(owner)
    assert "owner" in client.get(page_of()).text


def test_a_student_sees_their_own_progress_and_has_no_account(platform):
    platform.members += [learner("s", "Pupil One", email="one@example.org"), learner("a"), learner("z")]
    browser = launch(platform, subject="s", role="student")
    answer("1111", course().key, "one@example.org", ["fractions"])
    for classmate in "az":
        answer("1111", course().key, account_key(platform.url, classmate), ["decimals"])
    shown = browser.get(browser.landed["Location"])
    assert [each.name for each in access.own_records(shown.wsgi_request.user)] == ["Pupil One"]
    assert "fractions" in shown.text
    launch(platform, context="8", subject="a", role="student")
    assert browser.get(f"/kt/progress/{course('8').pk}/").status_code == 404
    assert [browser.get(page_of(rest=rest)).status_code for rest in ("", "students/", "settings/")] == [404] * 3
    assert not get_user_model().objects.exists()
    platform.members = [teacher()]
    kt_lti("sync")
    assert browser.get(browser.landed["Location"]).status_code == 403


def test_the_progress_tag_is_empty_for_a_launched_student_in_another_course(platform):
    platform.members.append(learner("s"))
    browser = launch(platform, subject="s", role="student")
    request = browser.get(browser.landed["Location"]).wsgi_request
    answer("1111", "other", "someone", ["decimals"])
    tag = Template("{% load kt_progress %}{% kt_progress key %}")
    shown = [tag.render(Context({"request": request, "key": key})).strip() for key in (course().key, "other")]
    assert list(map(bool, shown)) == [True, False]


def test_access_lapses_with_the_role(platform):
    for roster in ([learner("s")], [teacher(status="Inactive")], [learner("t")]):
        browser = launch(platform)
        assert browser.get(page_of()).status_code == 200
        platform.members = roster
        kt_lti("sync")
        assert "Open this again" in browser.get(page_of()).text
        assert not course().instructors.exists()


def test_a_launch_in_a_lesser_role_ends_the_earlier_one(platform):
    browser = launch(platform)
    launch(platform, role="student")
    assert browser.get(page_of()).status_code == 403


def test_a_visit_ends_by_itself_by_signing_out_and_when_the_account_is_switched_off(platform, monkeypatch):
    browser = launch(platform)
    browser.post("/kt/sign-out/")
    assert browser.get(page_of()).status_code == 302
    with monkeypatch.context() as patch:
        patch.setattr(launched, "SECONDS", -1)
        assert launch(platform).get(page_of()).status_code == 403
    browser = launch(platform)
    get_user_model().objects.update(is_active=False)
    assert (browser.get(page_of()).status_code, launch(platform).landed.status_code) == (403, 403)


def test_a_course_is_only_ever_tied_by_the_administrator(platform):
    typed = create_course(f"{platform.url[7:]}/7", key_chosen=True)
    api.record_attempt(course="old", student="s", problem="p", correct=True)
    kt_lti("tie", platform.url, "--context=8", "--course=old")
    launch(platform)
    launch(platform, context="8")
    assert (course() != typed, course("8").key, students()) == (True, "old", [])


@isolate_apps("tutor_site.practice")
def test_a_user_model_that_signs_in_by_email_gets_an_address_of_nobodys(live, monkeypatch, settings):
    class Member(AbstractBaseUser):
        USERNAME_FIELD = "email"
        email = models.EmailField(unique=True)
        school = models.IntegerField()

        class Meta:
            app_label = "practice"

        def __str__(self):
            return self.email

    monkeypatch.setattr(Member, "save", lambda user, **how: None)
    monkeypatch.setattr(accounts, "get_user_model", lambda: Member)
    settings.KT_PLUGIN = {"LTI_FILL_USER": f"{__name__}.put_in_school"}
    one, two = accounts.new_account("A B"), accounts.new_account("A B")
    assert (one.email.endswith(".invalid"), one.email != two.email, one.school) == (True, True, 3)


def put_in_school(user):
    user.school = 3


def test_with_lti_off_nothing_of_it_is_routed_or_loaded():
    script = """
import sys, django
django.setup()
from django.core.checks import run_checks
from django.urls import is_valid_path
import kt_plugin.tasks
assert not run_checks() and is_valid_path("/kt/") and not is_valid_path("/kt/lti/keys/")
assert not [name for name in sys.modules if name.startswith(("kt_plugin.lti", "jwt"))]
"""
    subprocess.run([sys.executable, "-c", script], check=True)
