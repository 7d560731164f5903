"""A teacher's own gradebook, from upload to grid, two weeks running."""

import pytest

from kt_plugin import api
from tests.formats.files import workbook
from tests.importing.files import marks, tags

pytestmark = pytest.mark.browser
PUPILS = ("Pupil Ash", "Pupil Elm", "Pupil Oak")


def gradebook(*rows, header=("Name", "Q1", "Q2", "Q3", "Total")):
    totals = (sum(mark for mark in row if isinstance(mark, int)) for row in rows)
    body = [[name, *row, total] for name, row, total in zip(PUPILS, rows, totals, strict=True)]
    return workbook(Marks=[["Set 2, weekly quiz"], [], list(header), *body, ["Average", 1, 1, 1, 3]])


def test_two_weeks_a_correction_and_an_undo(page, sign_in, assert_accessible, make_user):
    def press(name):
        page.get_by_role("button", name=name, exact=True).click()

    def see(heading):
        page.get_by_role("heading", name=heading).first.wait_for()
        assert_accessible(".kt")

    def send(content, name):
        page.get_by_role("link", name="Upload results").click()
        page.locator("[type=file]").set_input_files({"name": name, "mimeType": "text/csv", "buffer": content})
        press("Preview")

    api.add_instructor(course="c", user=make_user("teacher"))
    sign_in("teacher")
    page.get_by_role("link", name="c", exact=True).click()

    send(gradebook((2, 1, 3), (0, 2, 1), ("abs", None, None)), "marks.xlsx")
    see("cannot be imported")
    page.get_by_label("Marks are out of").fill("2, 2, 3")
    press("Preview again")
    see("6 new answers")
    page.get_by_label("Name of the new quiz").fill("Week 1")
    press("Import")
    press("Import")
    page.get_by_label("Week 1: Q. 3").fill("Time")
    page.get_by_label("One skill for this whole quiz").fill("Area")
    press("Use this skill")
    see("Skills of this quiz")

    # These headings say nothing, so the teacher does.
    send(gradebook((1, 1, 0), (1, 0, 0), (0, 1, 1), header=("Who", "One", "Two", "Three", "Sum")), "marks.xlsx")
    see("cannot be imported")
    page.get_by_label("Column 1: Who").select_option("student")
    press("Preview with these columns")
    see("9 new answers")
    press("Import")
    page.get_by_label("One skill for this whole quiz").fill("Ratio")
    press("Use this skill")
    page.get_by_role("link", name="See the class").click()
    assert all(page.locator(".kt table").get_by_text(text).count() for text in (*PUPILS, "Area", "Time", "Ratio"))
    assert list(tags().values()) == [["Area"], ["Area"], ["Time"], *[["Ratio"]] * 3]
    before = marks()
    assert before == {"Pupil Ash": "101110", "Pupil Elm": "010100", "Pupil Oak": "011"}

    header = ("Name", "Q1 /2", "Q2 /2", "Q3 /3", "Total")
    send(gradebook((2, 2, 3), (0, 2, "-"), ("abs", None, None), header=header), "corrected.xlsx")
    page.get_by_label("Week 1").check()
    press("Preview again")
    see("1 mark changed, 1 answer withdrawn")
    press("Import")
    see("corrected.xlsx")
    assert marks() == before | {"Pupil Ash": "111110", "Pupil Elm": "01100"}

    page.get_by_role("link", name="Undo").click()
    see("Undo corrected.xlsx?")
    assert "1 answer that it withdrew will be restored" in page.inner_text(".kt")
    press("Undo this upload")
    see("Uploads")
    assert marks() == before
