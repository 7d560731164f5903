"""A head of department follows the overview to a faulty question, a re-teach and an earlier date."""

import pytest

from kt_plugin import api
from kt_plugin.models import Problem
from tests.quizzes import MISKEYED, load_term, term_rows

pytestmark = pytest.mark.browser


def test_from_the_overview_to_each_finding(page, sign_in, assert_accessible, make_user):
    from playwright.sync_api import expect

    user = make_user("head")
    load_term()
    load_term("other", term_rows(students=8, seed=1), curriculum="c")
    for key in ("c", "other"):
        api.add_instructor(course=key, user=user)
    sign_in("head")
    page.get_by_role("link", name="c", exact=True).click()
    overview = page.url

    page.get_by_role("link", name="Check").click()
    row = page.get_by_role("row").filter(has_text=MISKEYED)
    assert_accessible()
    row.get_by_role("button", name="Set aside").click()
    expect(page.get_by_role("status")).to_contain_text("is set aside")
    expect(row).to_have_count(0)
    page.get_by_role("link", name="Quizzes").click()
    page.get_by_role("link", name="Week 2").click()
    expect(page.get_by_text("Set aside, not counted")).to_be_visible()
    assert_accessible()
    page.get_by_role("button", name="Bring back").click()
    expect(page.get_by_role("status")).to_contain_text("counts again")
    assert not Problem.objects.filter(set_aside=True).exists()

    page.goto(overview)
    assert_accessible()
    page.locator("section", has_text="What changed").get_by_role("link", name="ratio").click()
    expect(page.get_by_text("A clear rise.")).to_be_visible()
    assert_accessible()
    page.get_by_text("As of a date").click()
    page.get_by_label("Show results as of").fill("2026-02-01")
    page.get_by_role("button", name="Show", exact=True).click()
    expect(page.get_by_text("No clear change.")).to_be_visible()
    page.get_by_role("link", name="Overview").click()
    page.get_by_role("link", name="Compare sections").click()
    expect(page.get_by_text("As of Feb. 1, 2026.")).to_be_visible()
    assert_accessible()
    page.get_by_role("link", name="Back to today").click()
    expect(page.get_by_text("As of Feb.")).to_have_count(0)
