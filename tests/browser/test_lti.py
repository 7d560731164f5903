"""The platform is at 127.0.0.1 and the tool at localhost, so the browser treats them as two sites."""

import pytest

from kt_plugin.formats.keys import account_key
from tests.classes import answer
from tests.lti.conftest import course, key_file, page_of, platform  # noqa: F401
from tests.lti.platform import learner

pytestmark = pytest.mark.browser


def test_a_teacher_and_then_a_student_come_from_their_course(
    platform,  # noqa: F811
    page,
    live_server,
    make_user,
    sign_in,
    assert_accessible,
):
    platform.tool = f"{live_server.url}/kt/lti/"
    platform.members += [learner("s", "Pupil One")]
    make_user("owner", is_superuser=True, is_staff=True)
    sign_in("owner")

    page.goto(f"{platform.url}/course")
    page.click("text=Progress")
    page.wait_for_url("**/kt/courses/*/")
    answer("11111111", course().key, account_key(platform.url, "s"), ["fractions"])
    page.goto(page_of(rest="settings/"))
    page.click("text=Send proficiency to the gradebook")
    page.wait_for_selector("text=Grades were last sent")
    assert [score["userId"] for score in platform.scores] == ["s"]
    assert_accessible()

    platform.visitor = {"subject": "s", "role": "student"}
    page.goto(f"{platform.url}/course")
    page.click("text=Progress")
    page.wait_for_url("**/kt/progress/*/")
    assert "fractions" in page.inner_text("main")
    assert page.request.get(page_of()).status == 404
    assert "/login/" in page.request.get("/admin/").url
