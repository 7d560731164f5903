import time

import jwt
import pytest
from django.contrib.auth import get_user_model
from django.core.management import CommandError
from django.test import Client

from kt_plugin.checks import check_settings
from kt_plugin.lti import launches
from kt_plugin.lti.claims import CORE
from kt_plugin.models import Course, LtiMember, LtiPlatform
from tests.lti.conftest import begin, course, kt_lti, launch, page_of
from tests.lti.platform import pem

LAUNCH = "/kt/lti/launch/"
SCHOOL_TEACHER = "http://purl.imsglobal.org/vocab/lis/v2/institution/person#Instructor"


def assert_refused(reply, reason):
    assert (reply.status_code, reason in reply.text) == (403, True), reply.text


def test_a_teacher_lands_on_the_overview_and_is_the_same_one_next_time(platform):
    browser = launch(platform, name="Simulated Teacher")
    assert browser.landed["Location"] == page_of()
    shown = browser.get(page_of()).text
    assert "Maths 7" in shown
    assert "Simulated Teacher" in shown
    launch(platform)
    assert (Course.objects.count(), course().instructors.count(), get_user_model().objects.count()) == (1, 1, 1)


def test_bad_launches_are_refused_and_store_nothing(platform, other_platform, client):
    now = int(time.time())
    cases = [
        ({"exp": now - 120}, "expired"),
        ({"iat": now + 600}, "expired"),
        ({"exp": None}, "incomplete"),
        ({"aud": "another"}, "another tool"),
        ({"aud": ["tool", "another"], "azp": None}, "another tool"),
        ({"azp": "another"}, "another tool"),
        ({"iss": other_platform.url}, "another tool"),
        ({f"{CORE}target_link_uri": other_platform.url}, "another tool"),
        ({f"{CORE}deployment_id": "2"}, "not registered"),
        ({"nonce": "another"}, "another browser"),
        ({f"{CORE}version": "1.1"}, "plain link"),
        ({f"{CORE}message_type": "LtiDeepLinkingRequest"}, "plain link"),
        ({"sub": None}, "who you are"),
        ({"sub": "a\0"}, "who you are"),
        ({f"{CORE}context": ["7"]}, "which course"),
        ({f"{CORE}roles": [SCHOOL_TEACHER, 5]}, "neither a teacher nor a student"),
    ]
    for changes, reason in cases:
        assert_refused(client.post(LAUNCH, platform.altered(begin(platform, client), changes)), reason)
    form = begin(platform, client)
    message = jwt.decode(form["id_token"], options={"verify_signature": False})
    for token in (
        platform.altered(form, {}, key="tool")["id_token"],
        platform.altered(form, {}, key="tool", kid="new", jku=f"{other_platform.url}/keys")["id_token"],
        jwt.encode(message, None, "none"),
        jwt.encode(message, "s" * 32, "HS256"),
        "no token",
    ):
        assert_refused(client.post(LAUNCH, form | {"id_token": token}), "not signed")
    assert (Course.objects.count(), get_user_model().objects.count(), other_platform.asked) == (0, 0, [])
    assert platform.asked == ["/keys"]


def test_a_launch_works_once_in_the_browser_that_began_it_and_for_ten_minutes(platform, client, monkeypatch):
    form = begin(platform, client)
    kept = {name: each.value for name, each in client.cookies.items()}
    assert_refused(Client().post(LAUNCH, form | {"again": "1"}), "cookie")
    assert client.post(LAUNCH, form).status_code == 302
    (copy := Client()).cookies.load(kept)
    assert_refused(copy.post(LAUNCH, form), "used already")
    assert_refused(copy.post(LAUNCH, form | {"state": begin(platform, copy)["state"]}), "used already")
    form = begin(platform, client)
    monkeypatch.setattr(launches, "LAUNCH_SECONDS", -1)
    assert_refused(client.post(LAUNCH, form), "expired")


def test_an_unregistered_platform_is_not_even_contacted(platform, other_platform, client):
    assert_refused(client.get(other_platform.login_url()), "not registered")
    assert_refused(client.get("/kt/lti/login/"), "not registered")
    assert_refused(client.get(LAUNCH), "did not sign you in")
    assert other_platform.asked == []


def test_in_a_frame_it_offers_a_window_of_its_own(platform, client):
    reply = client.get(platform.login_url(), headers={"Sec-Fetch-Dest": "iframe"})
    assert ('target="_blank"' in reply.text, "X-Frame-Options" in reply, bool(reply.cookies)) == (True, False, False)


def test_new_keys_are_fetched_and_stored_ones_bridge_an_outage(platform):
    launch(platform)
    platform.use_key("next")
    LtiPlatform.objects.update(keys_tried_at=0)
    assert launch(platform).landed.status_code == 302
    platform.faults["/keys"] = lambda request: (500, "", {})
    LtiPlatform.objects.update(keys_tried_at=0, keys_at=time.time() - 7200)
    assert launch(platform).landed.status_code == 302
    LtiPlatform.objects.update(keys_tried_at=0, keys_at=time.time() - 90_000)
    assert_refused(launch(platform).landed, "could not be fetched")


def test_keys_that_hang_redirect_or_are_too_large_are_not_used(platform, other_platform, monkeypatch):
    monkeypatch.setattr(launches, "KEYS_WAIT", 0.3)
    padded = platform.services.get_public_keyset() | {"padding": "x" * 2**18}
    moved = {"Location": f"{other_platform.url}/keys"}
    for fault in (platform.hang, lambda request: (302, "", moved), lambda request: (200, padded, {})):
        platform.faults["/keys"], began = fault, time.monotonic()
        LtiPlatform.objects.update(keys_tried_at=0)
        assert_refused(launch(platform).landed, "could not be fetched")
        assert time.monotonic() - began < 5
    assert other_platform.asked == []


def test_only_the_public_key_is_served(platform, client):
    (key,) = client.get("/kt/lti/keys/").json()["keys"]
    assert key.keys() == {"kty", "use", "alg", "kid", "n", "e"}


def test_a_key_put_in_the_setting_by_mistake_is_not_quoted(settings):
    settings.KT_PLUGIN = {"LTI_KEY_FILE": pem("tool")}
    (error,) = check_settings()
    assert (error.id, "PRIVATE" in str(error)) == ("kt_plugin.E041", False)


def test_registering_checks_its_addresses(platform):
    usual = "--client-id=x", "--deployment=1"
    assert "Registered" in kt_lti("add", "https://moodle.example/", "--moodle", *usual)
    assert LtiPlatform.objects.get(client_id="x").keys_url == "https://moodle.example/mod/lti/certs.php"
    for issuer in ("http://moodle.example", "https://a@moodle.example", "moodle.example"):
        with pytest.raises(CommandError, match="https://"):
            kt_lti("add", issuer, "--moodle", *usual)
    with pytest.raises(CommandError, match="already registered"):
        kt_lti("add", "https://moodle.example", "--moodle", "--client-id=y", usual[1], "--keys-url=https://b.example/")


def test_removing_a_platform_ends_access_and_keeps_the_course(platform):
    browser = launch(platform)
    assert course().key in kt_lti("list")
    kt_lti("remove", platform.url, "--client-id=tool")
    assert browser.get(page_of()).status_code == 403
    assert (course().instructors.count(), LtiMember.objects.count()) == (0, 0)
