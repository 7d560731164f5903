import re

import pytest

from kt_plugin import api
from kt_plugin.models import Student
from tests.classes import answer
from tests.maps import load_map, stored_map

pytestmark = pytest.mark.browser


def test_a_teacher_makes_a_map_on_a_phone(page, sign_in, assert_accessible, make_user):
    course = answer("1", skills=["Add", "Halve"])[0].course
    course.instructors.add(make_user("teacher"))
    page.set_viewport_size({"width": 375, "height": 700})
    sign_in("teacher")
    page.goto(f"/kt/courses/{course.pk}/skills/")
    page.get_by_role("link", name="Skill map").click()
    page.get_by_label("Title of the new unit").fill("Number")
    page.get_by_role("button", name="Add unit").click()
    page.get_by_label("All on this page").check()
    page.get_by_label("Unit for the ticked skills").select_option(label="Number")
    page.get_by_role("button", name="Put ticked skills in it").click()
    page.get_by_role("button", name="Move up: Halve").click()
    page.get_by_role("link", name="Edit: Add").click()
    page.get_by_label("Halve").check()
    assert_accessible()
    page.get_by_role("button", name="Save").click()
    page.get_by_text("Needs: Halve").wait_for()
    assert_accessible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert stored_map() == "Number:Halve Number:Add<Halve"


def test_a_parents_sheet_of_93_skills_prints_on_one_page(page, sign_in, make_user):
    keys = [f"Skill {number}, with a title " + "that goes on and on " * 8 + "." for number in range(93)]
    api.record_attempts(
        answers=[
            {"course": "c", "student": "s", "problem": f"{at}-{n}", "skills": keys[at : at + 31], "correct": n < 12}
            for at in (0, 31, 62)
            for n in range(16)
        ]
    )
    student = Student.objects.get()
    student.course.instructors.add(make_user("teacher"))
    sign_in("teacher")
    for units in (3, 40):
        load_map("skill,unit\n" + "".join(f'"{key}",{at % units}{" long" * 30}\n' for at, key in enumerate(keys)))
        page.goto(f"/kt/courses/{student.course_id}/students/{student.pk}/summary/?flags=1")
        for paper in ("A4", "Letter"):
            pdf = page.pdf(format=paper, margin=dict.fromkeys(("top", "right", "bottom", "left"), "10mm"))
            assert len(re.findall(rb"/Type /Page\b", pdf)) == 1
