"""The student's page, the tag on the example site, and the teacher's suggestions."""

import pytest

from kt_plugin import api
from kt_plugin.models import Skill, Student
from tests.classes import answer
from tests.sources.school import School

pytestmark = pytest.mark.browser


def test_the_pages_are_accessible_and_fit_a_phone(page, sign_in, assert_accessible, make_user):
    school, user = School(), make_user("both")
    school.a.students.add(user)
    api.add_instructor(course="a", user=user)
    answer("1" * 8, course="a", student=user, skills=["known"])
    answer("000", course="a", student=user, skills=["weak"], start=10)
    student, skill = Student.objects.get(user=user), Skill.objects.get(key="weak")
    course = f"/kt/courses/{student.course_id}"
    sign_in("both")
    page.set_viewport_size({"width": 375, "height": 800})
    for url in (
        "/practice/",
        "/kt/progress/",
        f"{course}/students/{student.pk}/",
        f"{course}/skills/{skill.pk}/practice/",
    ):
        page.goto(url)
        assert page.get_by_text("weak").first.is_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            assert_accessible()
    page.get_by_role("checkbox").uncheck()
    page.get_by_role("button", name="Update the set").click()
    page.get_by_text("Tick at least one student.").wait_for()
