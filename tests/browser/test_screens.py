"""The pages on a phone and a tablet, and by keyboard."""

import pytest

from kt_plugin import api
from kt_plugin.models import Course, Student
from kt_plugin.services.training import trainer
from tests.classes import answer, simulated_course
from tests.pages.browsing import readable_pages

pytestmark = pytest.mark.browser

SMALLEST_LABEL = """Math.min(99, ...[...document.querySelectorAll('svg text')]
    .filter(text => text.getBoundingClientRect().width)
    .map(text => parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a))"""
BROKEN_WORDS = """[...document.querySelectorAll('.kt-table *')].flatMap(each => [...each.childNodes])
    .filter(node => node.nodeType === Node.TEXT_NODE)
    .flatMap(node => [...node.data.matchAll(/\\w{4,14}/g)].filter(word => {
        const range = new Range();
        range.setStart(node, word.index);
        range.setEnd(node, word.index + word[0].length);
        return range.getClientRects().length > 1;
    }).map(String))"""
IS_COVERED = """() => {
    const box = document.activeElement.getBoundingClientRect();
    const points = [[box.left + 3, box.bottom - 3], [box.right - 3, box.top + 3]];
    return !points.every(point => document.activeElement.contains(document.elementFromPoint(...point)));
}"""


@pytest.mark.parametrize("width", [390, 768, 1024])
def test_pages_fit_the_screen_with_whole_words_and_legible_charts(page, sign_in, make_user, width):
    course = simulated_course(students=30, skills=2, answers_per_skill=12)
    answer("1111111011110", student="Wolstenholme", skills=["Multiplication of fractions"])
    Student.objects.update(name="Alexandria Wolstenholme")
    api.add_instructor(course=course, user=make_user("teacher", "add_course"))
    trainer.train(course.curriculum_id)
    page.set_viewport_size({"width": width, "height": 900})
    sign_in("teacher")
    for url in readable_pages(course):
        page.goto(url)
        assert page.evaluate("document.documentElement.scrollWidth") <= width, url
        assert page.evaluate(SMALLEST_LABEL) >= 10, url
        assert page.evaluate(BROKEN_WORDS) == [], url
    page.goto(f"/kt/courses/{course.pk}/students/")
    manage = page.get_by_role("link", name="Manage").first.bounding_box()
    assert manage["x"] + manage["width"] <= width


def test_the_grids_fixed_headers_never_cover_the_focus(page, sign_in, make_user):
    simulated_course(students=35, skills=93, answers_per_skill=1)
    api.add_instructor(course="c", user=make_user("teacher"))
    page.set_viewport_size({"width": 1024, "height": 700})
    sign_in("teacher")
    page.goto(f"/kt/courses/{Course.objects.get().pk}/grid/")
    page.locator(".kt-grid tbody th a").last.focus()
    for _step in range(34 + 2 * 93):
        page.keyboard.press("Shift+Tab")
        assert not page.evaluate(IS_COVERED), page.evaluate("document.activeElement.outerHTML")
