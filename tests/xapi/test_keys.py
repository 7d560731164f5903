"""Who can make a key, where it can write, and what Settings shows."""

import pytest
from bs4 import BeautifulSoup
from django.core.management import CommandError

from kt_plugin.formats.keys import account_key
from kt_plugin.models import Course, Problem, XapiKey
from kt_plugin.services import courses, outside
from tests.classes import run
from tests.importing.files import load, moodle, table
from tests.xapi.senders import MOODLE, Sender, h5p, plain, sitting, stored, voiding


@pytest.fixture
def allowed(settings):
    settings.KT_PLUGIN = settings.KT_PLUGIN | {"XAPI_TEACHER_KEYS": True}


def made_by(teacher):
    page = teacher.client.post(teacher.url("settings/xapi/add/"), follow=True)
    _endpoint, name, secret = BeautifulSoup(page.content, "html.parser").select("#kt-xapi input[readonly]")
    return Sender(credentials=f"{name['value']}:{secret['value']}")


def test_an_account_has_one_key_however_its_site_is_spelt():
    assert account_key("HTTPS://Moodle.example.org:443/", "4") == account_key("http://moodle.example.org", "4")
    assert account_key(f"{MOODLE}/a", "4") != account_key(f"{MOODLE}/b", "4")


def test_a_secret_is_stored_hashed_and_stops_working_when_revoked(sender, client):
    name, secret = sender.credentials.split(":")
    assert secret not in str(list(XapiKey.objects.values())) + run("kt_xapi_key", "--list")
    for wrong in (f"{name}:{secret}x", f"{name}:", f"\x00:{secret}", name):
        assert Sender(credentials=wrong).request(plain()).status_code == 401
    assert client.get("/kt/api/v1/attempts/", headers=sender.headers).status_code in (401, 403)
    run("kt_xapi_key", "--revoke", name)
    assert (sender.request(plain()).status_code, client.get("/kt/xapi/about").status_code) == (401, 404)


def test_a_sites_key_routes_by_the_statements_course(teacher):
    squatter = courses.create_course("moodle.example.org/2", instructor=teacher.user, key_chosen=True)
    run("kt_xapi_key", "--course", "c", "--lms-course", f"{MOODLE}/course/view.php?id=3")
    sender, elsewhere = Sender("--site", f"{MOODLE}/"), sitting("cy", "1", site="https://other.example.org")
    views = sitting("di", "", course=9)
    ids = sender.send([*sitting("ann", "1"), *sitting("bo", "1", course=3), *elsewhere, plain(), *views])
    assert sorted(stored("course__title", "student__name")) == [("", "Bo Pupil"), ("Class 2", "Ann Pupil")]
    assert outside.find_course(MOODLE, "2") not in (None, squatter)
    assert Course.objects.count() == 3
    assert sender.request(elsewhere).status_code == 403
    assert "1  Left out: it names no course" in run("kt_xapi_key", "--list")
    sender.send(voiding(ids[1]))
    assert stored("course__key") == ["c"]
    assert "There is no such key" in teacher.posts("settings/xapi/revoke/", key=sender.credentials.split(":")[0])
    with pytest.raises(CommandError, match="already leads to"):
        run("kt_xapi_key", "--course", "d", "--lms-course", f"{MOODLE}/course/view.php?id=3")
    assert not Course.objects.filter(key="d").exists()


def test_a_courses_key_keeps_to_one_course_of_an_lms_and_claims_none(sender):
    outside.ensure_course(MOODLE, "5")
    assert sender.request(sitting("ann", "1", course=5)).status_code == 403
    sender.send([*sitting("di", "", course=9), *sitting("ann", "1"), *sitting("bo", "1", course=3)])
    assert sender.request(sitting("bo", "1", course=3)).status_code == 403
    assert stored("course__key", "student__name") == [("c", "Ann Pupil")]
    assert outside.find_course(MOODLE, "2") is None


def test_a_teacher_cannot_turn_the_receiver_on(teacher):
    assert "xAPI" not in teacher.reads("settings/")
    assert "your administrator makes the keys" in teacher.posts("settings/xapi/add/")
    assert not XapiKey.objects.exists()


def test_a_teachers_key_is_shown_once_and_lapses_with_their_access(teacher, allowed, settings):
    sender = made_by(teacher)
    assert sender.credentials.split(":")[1] not in teacher.html("settings/")
    sender.send(plain())
    teacher.course.instructors.clear()
    assert sender.request(plain()).status_code == 401
    teacher.course.instructors.add(teacher.user)
    settings.KT_PLUGIN = settings.KT_PLUGIN | {"XAPI_TEACHER_KEYS": False}
    assert sender.request(plain()).status_code == 401
    assert "Lapsed" in teacher.reads("settings/")
    assert "is revoked" in teacher.posts("settings/xapi/revoke/", key=XapiKey.objects.get().name)
    teacher.user.delete()
    assert not XapiKey.objects.exists()


def test_a_teachers_key_titles_no_problem_that_other_classes_use(teacher, allowed):
    courses.ensure_course("d", teacher.course.curriculum)
    load(table("student,problem,correct", ["bo", h5p()["object"]["id"], 1]), "d")
    made_by(teacher).send(h5p())
    assert Problem.objects.get().title == ""


def test_settings_says_what_came_and_names_nobody(teacher, sender):
    assert "No statement has come yet" in teacher.reads("settings/")
    load(moodle(ann="10"), quiz="Week 7")
    sender.send(sitting("ann", "10e"))
    said = teacher.reads("settings/")
    assert "The last statement came on" in said
    assert "Storedasanswers(2)" in said.replace(" ", "")
    assert "no mark" in said
    assert "1 student from your LMS has the same name" in said
    assert "Ann" not in said
