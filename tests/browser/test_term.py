"""A maths teacher's whole term, from the pages alone."""

import re
from collections import defaultdict

import pytest

from kt_plugin.models import Attempt, Course, ModelVersion, Problem, Student
from tests.classes import assert_equals_replay
from tests.importing.files import everything, moodle, table

pytestmark = pytest.mark.browser

SECTIONS = ("7A", "7B", "7C")
CLASS_SIZE = 28
READ_GRID = """rows => rows.map(row => [...row.children].map(cell => cell.querySelector("[aria-label]:not(.kt-by)")
    ?.getAttribute("aria-label") ?? cell.querySelector("a")?.textContent ?? ""))"""


def pupils(section):
    return [f"{section.lower()}{number:02}" for number in range(CLASS_SIZE)]


def name_of(pupil):
    return f"{pupil.title()} Pupil"


def sat(names, week):
    """Marks on four questions, which differ from pupil to pupil and from week to week."""
    return {name: f"{(int(name[2:]) * 5 + week * 15) % 16:04b}" for name in names}


class Teacher:
    """Works the pages, and keeps a paper markbook to hold the grid against."""

    def __init__(self, page):
        self.page = page
        self.classes, self.markbook = defaultdict(list), defaultdict(dict)

    def click(self, name, role="button"):
        self.page.get_by_role(role, name=name, exact=True).click()

    def sees(self, text):
        self.page.get_by_text(text).first.wait_for()

    def open(self, course, tab):
        self.page.goto("/kt/")
        self.click(course, "link")
        self.click(tab, "link")

    def create(self, course, like=None):
        self.page.goto("/kt/")
        self.click("New course", "link")
        self.page.get_by_label("Title").fill(course)
        if like:
            self.page.get_by_label("Content", exact=True).select_option(label=f"Same content as {like}")
        self.click("Create the course")

    def preview(self, content, name):
        self.page.locator("[type=file]").set_input_files(
            {"name": name, "mimeType": "text/csv", "buffer": content.encode()}
        )
        self.click("Preview")

    def upload(self, course, content, name="grades.csv"):
        self.open(course, "Upload results")
        self.preview(content, name)

    def choose_quiz(self, existing=None, new=None):
        self.page.get_by_role("radio", name=existing or "A new quiz").check()
        if new:
            self.page.get_by_label("Name of the new quiz").fill(new)
        self.click("Preview again")
        self.sees(f"Quiz: {existing or new}.")

    def confirm(self):
        self.click("Import")
        self.sees("Imported on")

    def manage(self, course, pupil):
        self.open(course, "Students")
        self.click(f"Manage {name_of(pupil)}", "link")

    def note(self, skill, marks):
        for pupil, theirs in marks.items():
            self.markbook[pupil][skill] = f"{theirs.count('1')} of {len(theirs)} right"

    def check(self, *courses):
        """The grid has the class in its rows and the markbook in its cells, and states equal a replay."""
        for course in courses:
            self.open(course, "Class grid")
            self.page.get_by_role("heading", name="Class grid").wait_for()
            header, *rows = self.page.locator(".kt-grid tr").evaluate_all(READ_GRID) or [[]]
            shown = {
                name: {
                    skill: re.search(r"\d+ of \d+ right", cell)[0]
                    for skill, cell in zip(header[1:], cells, strict=True)
                    if cell != "Not started"
                }
                for name, *cells in rows
            }
            expected = {name_of(pupil): self.markbook[pupil] for pupil in self.classes[course]}
            assert shown == (expected if any(expected.values()) else {}), course
        assert_equals_replay()


def test_a_whole_term(page, sign_in, make_user):
    make_user("teacher", "add_course")
    sign_in("teacher")
    teacher = Teacher(page)

    # Three sections on one curriculum, each enrolled from the school's one list.
    listed = ([f"{pupil}@example.com", name_of(pupil), section] for section in SECTIONS for pupil in pupils(section))
    roster = table("student,name,section", *listed)
    for section in SECTIONS:
        teacher.create(section, like=None if section == "7A" else "7A")
        teacher.open(section, "Uploads")
        teacher.click("Upload a roster", "link")
        teacher.preview(roster, "year 7.csv")
        page.get_by_label("Only this section").fill(section)
        teacher.click("Preview again")
        teacher.sees("28 new students.")
        teacher.confirm()
        teacher.classes[section] = pupils(section)
    assert Course.objects.values("curriculum").distinct().count() == 1
    teacher.check(*SECTIONS)

    # Week 1. The last pupil of each section is away. The first upload is tagged, and the others share its tags.
    week_1 = {section: sat(pupils(section)[:-1], 1) for section in SECTIONS}
    for section, marks in week_1.items():
        teacher.upload(section, moodle(2, **marks))
        teacher.choose_quiz(**{"new" if section == "7A" else "existing": "Week 1"})
        teacher.sees("108 new answers.")
        teacher.confirm()
        if section == "7A":
            teacher.check(section)
            teacher.open(section, "Uploads")
            teacher.click("grades.csv", "link")
            page.get_by_label("One skill for this whole quiz").fill("Fractions")
            teacher.click("Use this skill")
        teacher.note("Fractions", marks)
        teacher.check(section)

    # Week 2 has a "Q. 1" too, and the same file name. One answer was left blank.
    week_2 = sat(pupils("7A"), 2) | {"7a01": "111-"}
    teacher.upload("7A", moodle(9, **week_2))
    assert page.get_by_role("radio", name="A new quiz").is_checked()
    teacher.sees("Blank answers: 1.")
    page.get_by_label("Mark blank answers wrong").check()
    teacher.choose_quiz(new="Ratio")
    teacher.confirm()
    teacher.click("Use this skill")
    teacher.note("Ratio", week_2)
    assert Problem.objects.filter(key__endswith="Q. 1").count() == 2
    teacher.check("7A", "7B")

    # 7C's file goes into 7B by mistake, and is undone.
    key = Course.objects.get(title="7B").key
    before = everything(key)
    teacher.upload("7B", moodle(9, **sat(pupils("7C"), 2)), "wrong.csv")
    teacher.choose_quiz(existing="Ratio")
    teacher.confirm()
    assert Student.objects.filter(course__key=key).count() == 2 * CLASS_SIZE
    teacher.open("7B", "Uploads")
    teacher.click("Undo wrong.csv", "link")
    teacher.sees("112 answers will be removed.")
    teacher.click("Undo this upload")
    teacher.sees("was undone")
    assert everything(key) == before
    teacher.check("7B", "7C")

    # Question 4 of week 1 was unfair, so everyone gets the mark.
    regraded = {pupil: marks[:3] + "1" for pupil, marks in week_1["7A"].items()}
    teacher.upload("7A", moodle(2, **regraded), "corrected.csv")
    assert page.get_by_role("radio", name="Week 1").is_checked()
    teacher.sees("0 new answers, 13 marks changed, 95 already there.")
    teacher.confirm()
    teacher.note("Fractions", regraded)
    teacher.check("7A")

    teacher.manage("7A", "7a03")
    page.get_by_label("Section").select_option(label="7B")
    teacher.click("Move")
    teacher.classes["7A"].remove("7a03")
    teacher.classes["7B"].append("7a03")
    teacher.check("7A", "7B")

    teacher.manage("7C", "7c05")
    teacher.click("Make inactive")
    teacher.classes["7C"].remove("7c05")
    teacher.check("7C")
    assert Attempt.objects.filter(student__key="7c05@example.com").count() == 4

    # Moodle still lists the pupil who moved under 7A.
    teacher.upload("7A", moodle(2, **regraded), "again.csv")
    teacher.sees("Left out (the student moved to another course): 4.")
    teacher.confirm()
    teacher.click("Retrain now")
    teacher.check(*SECTIONS)
    assert ModelVersion.objects.count() == 1

    teacher.open("7B", "Students")
    teacher.click(name_of("7a03"), "link")
    teacher.click("Summary for a parent", "link")
    page.get_by_role("button", name="Print").wait_for()
    page.emulate_media(media="print")
    printed = page.locator("body").inner_text()
    for skill, evidence in teacher.markbook["7a03"].items():
        assert re.search(rf"{skill}\s[^/]*?{evidence}", printed)
    assert not re.search(r"(?i)flag|slip|rushed|BKT|probability|Upload", printed)
    assert len(re.findall(rb"/Type\s*/Page\b", page.pdf())) == 1
    page.emulate_media(media="screen")

    # Next year's class starts with this year's quizzes, tags and model.
    teacher.create("Next year", like="7A")
    teacher.open("7A", "Settings")
    teacher.click("Archive this course")
    teacher.classes["Next year"] = pupils("8A")
    teacher.upload("Next year", moodle(30, **sat(pupils("8A"), 1)))
    teacher.choose_quiz(existing="Week 1")
    teacher.confirm()
    teacher.note("Fractions", sat(pupils("8A"), 1))
    teacher.check("Next year", "7B")
    assert not Student.objects.filter(course__title="Next year", state__version=None).exists()
    page.goto("/kt/")
    assert page.locator("h2").all_inner_texts() == ["7B", "7C", "Next year"]
