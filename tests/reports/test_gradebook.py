"""The download for a gradebook."""

import csv
import io

import pytest
from django.core.management import CommandError

from kt_plugin import api
from kt_plugin.models import Skill, Student, Unit
from tests.classes import answer, run


def gradebook(*flags):
    return list(csv.reader(io.StringIO(run("kt_export", "gradebook", "--course", "c", *flags))))


def percent(student, *skills):
    mastery = api.mastery(course="c", student=student)
    return f"{100 * sum(mastery[skill].proficiency for skill in skills) / len(skills):.1f}"


@pytest.fixture
def course(live):
    for skill, marks in {"add": "1111", "sub": "0100", "area": "10"}.items():
        answer(marks, student="ann@example.org", skills=[skill], student_name="Ann")
    answer("000", student="4711", skills=["area"], student_name="=Bo")
    answer("111", student="gone")
    api.set_active(course="c", student="gone", active=False)
    course = Student.objects.get(key="gone").course
    Student.objects.create(course=course, key="12ab", name="Cy")
    return course


def put_in_unit(course, title, position, *skills):
    unit = Unit.objects.create(curriculum=course.curriculum, key=title.lower(), title=title, position=position)
    Skill.objects.filter(key__in=skills).update(unit=unit)


def test_each_active_student_has_a_number_for_each_skill_with_enough_answers(course):
    ann = "ann@example.org"
    assert gradebook() == [
        ["student", "student_name", "add", "area", "sub"],
        ["4711", "'=Bo", "", percent("4711", "area"), ""],
        [ann, "Ann", percent(ann, "add"), "", percent(ann, "sub")],
        ["12ab", "Cy", "", "", ""],
    ]


def test_a_unit_is_the_mean_of_its_skills_that_have_a_number(course):
    with pytest.raises(CommandError, match="No skill is in a unit"):
        gradebook("--by", "unit")
    put_in_unit(course, "Number", 2, "add", "sub", "area")
    put_in_unit(course, "Empty", 0)
    ann = "ann@example.org"
    assert [row[2:] for row in gradebook("--by", "unit")] == [
        ["Number"],
        [percent("4711", "area")],
        [percent(ann, "add", "sub")],
        [""],
    ]
    put_in_unit(course, "Taking away", 1, "sub")
    Skill.objects.filter(key="area").update(unit=None)
    header, bo, anns, _cy = (row[2:] for row in gradebook("--by", "unit"))
    assert (header, bo, anns) == (["Taking away", "Number"], ["", ""], [percent(ann, "sub"), percent(ann, "add")])
    assert gradebook()[0][2:] == ["sub", "add", "area"]


def test_moodle_gets_its_own_sign_for_no_grade(course):
    assert gradebook("--layout", "moodle") == [[cell or "-" for cell in row] for row in gradebook()]


def test_canvas_gets_its_columns_and_no_heading_that_it_would_take_for_an_assignments_id(course):
    Skill.objects.filter(key="add").update(title="Adding (12)")
    header, points, *rows = gradebook("--layout", "canvas")
    assert header[:6] == ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Adding (12) proficiency"]
    assert points == ["Points Possible", "", "", "", "", "100", "100", "100"]
    assert [row[1:4] for row in rows] == [["4711", "", ""], ["", *["ann@example.org"] * 2], ["", "12ab", "12ab"]]
    assert [row[5:] for row in rows] == [row[2:] for row in gradebook()[1:]]


def test_no_two_columns_share_a_heading(course):
    Skill.objects.update(title="Same")
    Skill.objects.filter(key="sub").update(title="student")
    assert gradebook()[0][2:] == ["Same (add)", "Same (area)", "student proficiency"]


def test_an_empty_course_has_a_header_and_other_exports_refuse_the_flags(live):
    api.create_course(course="c")
    assert gradebook() == [["student", "student_name"]]
    with pytest.raises(CommandError, match="only for gradebook"):
        run("kt_export", "mastery", "--course", "c", "--by", "unit")
