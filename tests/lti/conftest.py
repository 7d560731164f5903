import io

import pytest
from django.core.management import call_command
from django.test import Client

from kt_plugin.lti import keys, syncing
from kt_plugin.models import Course
from tests.lti.platform import Platform, pem, query_of


@pytest.fixture(scope="session")
def key_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("lti") / "key.pem"
    path.write_text(pem("tool"))
    return path


def kt_lti(*arguments):
    call_command("kt_lti", *arguments, stdout=(out := io.StringIO()))
    return out.getvalue()


def register(platform):
    urls = [f"--{name}-url={platform.url}/{path}" for name, path in (("login", "auth"), ("token",) * 2, ("keys",) * 2)]
    kt_lti("add", platform.url, "--client-id=tool", "--deployment=1", *urls)
    platform.trust(keys.public_key())


@pytest.fixture
def platform(live, settings, key_file, monkeypatch):
    """A registered platform, on a site with LTI on."""
    settings.KT_PLUGIN = {"LTI_KEY_FILE": key_file}
    settings.ROOT_URLCONF, settings.PLATFORM_NAME = "tests.lti.urls", "Test platform"
    # A busy machine must not pass for a platform that hangs.
    monkeypatch.setattr(syncing, "LAUNCH_WAIT", 30)
    made = Platform()
    register(made)
    yield made
    made.close()


@pytest.fixture
def other_platform():
    """One that is not registered."""
    made = Platform()
    yield made
    made.close()


def begin(platform, browser, **who):
    """The form that the platform would have the browser send."""
    return platform.launch_form(query_of(browser.get(platform.login_url(**who))["Location"]), **who)


def launch(platform, browser=None, **who):
    """The browser, with the reply to its launch as `landed`."""
    browser = browser or Client()
    browser.landed = browser.post("/kt/lti/launch/", begin(platform, browser, **who))
    return browser


def course(context="7"):
    return Course.objects.get(outside_courses__outside_id=context)


def page_of(context="7", rest=""):
    return f"/kt/courses/{course(context).pk}/{rest}"


def students():
    return list(course().students.order_by("name", "key").values_list("name", "active"))
