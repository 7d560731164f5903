"""The instructor pages, as a teacher meets them."""

import csv
import re

import pytest

from kt_plugin import api
from kt_plugin.models import Attempt, Course, Flag, Problem, Student, Verdict
from tests.classes import answer, assert_equals_replay, run
from tests.pages.browsing import HOSTILE, hostile_course, readable_pages

pytestmark = pytest.mark.browser


def test_a_students_answer_reaches_the_teacher_who_acts_on_it(page, sign_in, assert_accessible, django_user_model):
    from playwright.sync_api import expect

    run("kt_demo")
    for user in django_user_model.objects.all():
        user.set_password(user.username)
        user.save()
    student = Student.objects.get(user__username="demo-student")
    before = student.attempts.count()

    sign_in("demo-student", "/practice/")
    question = page.locator("#question").inner_text()
    page.get_by_label("Your answer").fill("9999")
    page.get_by_role("button", name="Check").click()
    expect(page.get_by_role("status")).to_contain_text("Not quite")
    assert student.attempts.count() == before + 1
    api.record_attempt(course=student.course.key, student=student.key, problem="Exit ticket", correct=True)

    sign_in("demo-instructor")
    page.get_by_role("link", name=str(student.course)).click()
    assert_accessible()
    page.locator("section", has_text="Skills to re-teach").locator("li a").first.click()
    expect(page.get_by_role("heading", name="Needs help")).to_be_visible()
    page.get_by_role("link", name=student.name).click()
    expect(page.get_by_role("row").filter(has_text=question).filter(has_text="Wrong").first).to_be_visible()
    assert_accessible()

    page.get_by_role("link", name="Flags", exact=True).click()
    first = page.locator(".kt-queue li").first
    flag = Flag.objects.get(pk=first.get_by_role("checkbox").get_attribute("value"))
    first.locator("summary").click()
    first.get_by_label("Note").fill("The fire alarm went off")
    first.get_by_label("Note").press("Enter")
    assert_accessible()
    assert not Verdict.objects.exists()
    first.get_by_role("button", name="Dismiss").click()
    expect(page.get_by_role("status")).to_have_text("1 flag dismissed.")
    page.get_by_label("All on this page").check()
    page.get_by_role("button", name="Confirm ticked").click()
    expect(page.get_by_role("status")).to_have_text("25 flags confirmed.")
    page.get_by_role("link", name="Dismissed").click()
    expect(page.locator(".kt-queue li")).to_contain_text([flag.reason])
    expect(page.locator(".kt-queue li")).to_contain_text(["The fire alarm went off"])

    page.get_by_role("link", name="Overview").click()
    page.get_by_role("link", name="Tag them").click()
    page.get_by_role("checkbox", name="Exit ticket").check()
    page.get_by_label("New skill").fill("Estimating")
    page.get_by_role("button", name="Add skill").click()
    page.get_by_role("link", name="See the class grid").click()
    assert [str(skill) for skill in Problem.objects.get(key="Exit ticket").skills.all()] == ["Estimating"]

    page.get_by_role("link", name="All skills").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    rows = csv.DictReader(download.value.path().read_text(encoding="utf-8-sig").splitlines())
    assert {row["student"]: row["Estimating"] for row in rows}[student.key] == "Too early to say"
    page.get_by_role("link", name="Hide names").click()
    expect(page.locator("body")).not_to_contain_text("Simulated student")
    assert_equals_replay()


@pytest.mark.parametrize(("mount", "theme", "width"), [("/kt/", "light", 768), ("/admin/", "dark", 1280)])
def test_every_page_is_accessible_fits_the_screen_and_keeps_names_as_text(
    page, sign_in, assert_accessible, make_user, mount, theme, width
):
    course = hostile_course(make_user("teacher", "add_course", is_staff=True))
    page.emulate_media(color_scheme=theme)
    page.set_viewport_size({"width": width, "height": 1000})
    sign_in("teacher")
    for url in readable_pages(course, mount):
        assert page.goto(url).ok
        # The admin's own header is Django's to mend.
        assert_accessible(".kt" if mount == "/admin/" else None)
        assert page.evaluate("document.documentElement.scrollWidth") <= width, url
        assert page.locator("b").count() == 0, url
        assert HOSTILE in page.locator(".kt").text_content(), url


def test_the_admins_theme_switch_overrides_the_systems(page, sign_in, make_user):
    make_user("teacher", "add_course", is_staff=True)
    page.emulate_media(color_scheme="dark")
    sign_in("teacher")
    page.goto("/admin/kt_plugin/course/")

    def ground():
        return page.evaluate("getComputedStyle(document.querySelector('.kt-card')).backgroundColor")

    assert ground() == "rgb(27, 33, 41)"
    page.locator(".theme-toggle").click()
    assert ground() == "rgb(255, 255, 255)"


def test_a_parents_summary_prints_on_one_page_however_many_skills(page, sign_in, make_user):
    for number in range(30):
        answer("1000", skills=[f"Skill {number}, with a title " + "that goes on and on " * 8], start=number * 4)
    course = Course.objects.get()
    course.instructors.add(make_user("teacher"))
    sign_in("teacher")
    page.goto(f"/kt/courses/{course.pk}/students/{Attempt.objects.first().student_id}/summary/?flags=1")
    for paper in ("A4", "Letter"):
        pdf = page.pdf(format=paper, margin=dict.fromkeys(("top", "right", "bottom", "left"), "10mm"))
        assert len(re.findall(rb"/Type /Page\b", pdf)) == 1
