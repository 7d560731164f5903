"""The pages keep what a teacher typed, and their place."""

import pytest

from kt_plugin import api
from kt_plugin.models import Course, Flag, Verdict
from tests.classes import answer

pytestmark = pytest.mark.browser


@pytest.fixture
def course(make_user, sign_in):
    api.add_instructor(course="c", user=make_user("teacher", "add_course"))
    sign_in("teacher")
    return f"/kt/courses/{Course.objects.get().pk}/"


def test_reviewing_flags_keeps_notes_and_the_keyboards_place(page, course, assert_accessible):
    from playwright.sync_api import expect

    for number in range(20):
        answer("1111110", student=f"Pupil {number}")
    page.goto(f"{course}flags/")
    rows = page.locator(".kt-queue li")
    ids = [int(each.get_attribute("id")[5:]) for each in rows.all()]
    assert sorted(ids) == sorted(Flag.objects.values_list("pk", flat=True))

    def note(pk, text):
        page.locator(f"#flag-{pk} summary").click()
        page.locator(f"#flag-{pk}").get_by_label("Note").fill(text)

    note(ids[12], "Ticked")
    note(ids[15], "Not yet")
    rows.nth(12).get_by_role("checkbox").check()
    page.get_by_role("button", name="Dismiss ticked").click()
    following = page.locator(f"#flag-{ids[13]}")
    expect(following).to_be_focused()
    expect(following).to_be_in_viewport()
    expect(page.locator(f"#flag-{ids[15]}").get_by_label("Note")).to_have_value("Not yet")

    page.get_by_label("Note for the flags").fill("From the top")
    following.get_by_role("button", name="Confirm").press("Enter")
    expect(page.locator(f"#flag-{ids[14]}")).to_be_focused()
    assert dict(Verdict.objects.values_list("pk", "note")) == {ids[12]: "Ticked", ids[13]: "From the top"}

    page.get_by_role("link", name="Confirmed").click()
    note(ids[13], "Edited")
    assert_accessible()
    page.get_by_role("button", name="Save the note").click()
    expect(page.locator("q")).to_have_text("Edited")


def test_a_double_click_makes_one_course_and_a_refusal_keeps_what_was_typed(page, course):
    from playwright.sync_api import expect

    page.goto("/kt/courses/new/")
    page.get_by_label("Title").fill("Algebra")
    page.get_by_role("button", name="Create the course").dblclick()
    page.get_by_role("link", name="Settings").click()
    assert Course.objects.filter(title="Algebra").count() == 1
    page.get_by_label("Username").fill("ms-le")
    page.get_by_role("button", name="Add instructor").click()
    expect(page.get_by_role("status")).to_contain_text("No account has")
    expect(page.get_by_label("Username")).to_have_value("ms-le")


def test_hidden_names_hold_from_page_to_page_until_they_are_shown(page, course, assert_accessible):
    from playwright.sync_api import expect

    answer("1111110", student="Ida Ash")
    page.goto(f"{course}grid/")
    page.get_by_role("link", name="Hide names").click()
    for link in (".kt-skill", ".kt-group a", "a:text-is('Flags')", "a:text-is('Uploads')"):
        page.locator(link).first.click()
        expect(page.get_by_role("button", name="Show names", exact=True)).to_be_visible()
        assert "Ida" not in page.content()
    assert_accessible()
    page.get_by_role("button", name="Show names, and open it").click()
    expect(page.get_by_role("heading", name="Uploads", exact=True)).to_be_visible()
