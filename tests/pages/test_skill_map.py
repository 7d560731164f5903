"""Editing the skill map, and the pages that roll up by unit."""

from itertools import product

import pytest
from bs4 import BeautifulSoup
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext

from kt_plugin import api
from kt_plugin.models import Skill, Unit
from kt_plugin.reports.classroom import Classroom, Tally
from kt_plugin.reports.units import unit_status, unit_tallies, unit_tally
from tests.classes import answer, simulated_course
from tests.maps import MAP, load_map, skill, stored_map

LOADED = "One:a One:b<a Two:c<b Two:d<a<c"


def soup(teacher, path):
    return BeautifulSoup(teacher.html(path), "html.parser")


def stamp(teacher):
    return soup(teacher, "skills/map/").select_one("[name=seen]")["value"]


def sends(teacher, path, **data):
    return teacher.posts(f"skills/map/{path}/", **{"seen": stamp(teacher), **data})


def unit(title):
    return Unit.objects.get(key=title).pk


def test_a_teacher_builds_a_map_by_hand(teacher):
    answer("1", skills=["a", "b", "c"])
    a, b, c = (skill(key).pk for key in "abc")
    for title in ("One", "Two"):
        sends(teacher, "units/add", title=title)
    assert "already a unit" in sends(teacher, "units/add", title="one")
    assert "2 skills are now in One" in sends(teacher, "arrange", skill=[a, b], unit=unit("One"))
    sends(teacher, "skill", skill=c, unit=unit("Two"), position=1, was=1, needs=[a, b])
    assert stored_map() == "One:a One:b Two:c<a<b"
    sends(teacher, "arrange", up=b)
    assert "taught later" in sends(teacher, "arrange", unit_down=unit("One"))
    assert stored_map() == "Two:c<a<b One:b One:a"
    sends(teacher, "units/save", unit=unit("One"), title="First", position=1)
    sends(teacher, "units/delete", unit=unit("Two"))
    assert stored_map() == "First:b First:a :c<a<b"
    assert "is added" in sends(teacher, "units/add", title="One")


def test_a_skill_that_would_make_a_circle_is_neither_offered_nor_taken(teacher):
    load_map(), answer("1", skills=["z"])
    page = soup(teacher, f"skills/map/?skill={skill('b').pk}")
    offered = {box.parent.text.strip(): box.has_attr("checked") for box in page.select("[name=needs]")}
    assert offered == {"a": True, "z": False}
    assert "would make a circle" in sends(teacher, "skill", skill=skill("b").pk, unit="none", needs=skill("d").pk)
    assert stored_map() == LOADED


def test_a_stale_page_undoes_nothing_but_a_new_skill_does_not_make_it_stale(teacher):
    load_map()
    seen = stamp(teacher)
    answer("1", skills=["z"])
    assert stamp(teacher) == seen
    load_map("skill,prerequisites\nc,a; b\n")
    form = {"seen": seen, "skill": skill("c").pk, "unit": unit("Two"), "needs": skill("b").pk}
    assert "The map had changed" in sends(teacher, "skill", **form)
    assert "The map had changed" in sends(teacher, "upload", seen=seen, file=SimpleUploadedFile("m", MAP.encode()))
    assert "Two:c<a<b" in stored_map()


def test_an_upload_can_be_checked_first_and_adds_skills_only_if_asked(teacher):
    def upload(text=MAP, **choices):
        return sends(teacher, "upload", file=SimpleUploadedFile("map.csv", text.encode()), **choices)

    assert "Line 2: there is no skill “a”" in upload()
    assert "New units (2)" in upload(new_skills="on", check="")
    assert "--map" not in upload("x,y\n1,2\n")
    assert not Skill.objects.exists()
    upload(new_skills="on")
    assert stored_map() == LOADED
    assert teacher.downloads("skills/map/?csv=1")[-1]["prerequisites"] == "a; c"


def test_shared_content_is_shown_with_the_reason_and_cannot_be_changed(teacher):
    load_map()
    seen = stamp(teacher)
    api.create_course(course="theirs", curriculum="c")
    page = soup(teacher, "skills/map/")
    assert "Other people's courses use this content" in page.text
    assert "Needs: a; c" in page.text
    assert not page.select(".kt form[method=post] button")
    for path in ("arrange", "skill", "units/add", "units/save", "units/delete", "upload"):
        form = {"seen": seen, "unit": unit("Two"), "skill": skill("a").pk, "title": "New", "position": 1}
        assert teacher.client.post(teacher.url(f"skills/map/{path}/"), form).status_code == 403
    assert stored_map() == LOADED


def test_pages_are_bounded_and_keep_their_number_of_queries(teacher):
    student = answer("1", skills=["a"])[0].student_id
    paths = ["skills/map/", f"skills/map/?skill={skill('a').pk}", "grid/", f"students/{student}/summary/"]

    def queries():
        with CaptureQueriesContext(connection) as made:
            return [len(soup(teacher, path).select("input[type=checkbox]")) for path in paths], len(made)

    load_map()
    few = queries()[1]
    load_map("skill,unit,prerequisites\ns0,u0,\n" + "".join(f"s{n},u{n // 20},s{n - 1}\n" for n in range(1, 600)))
    boxes, many = queries()
    assert (many, max(boxes)) == (few, 200)


def test_a_unit_is_never_mastered_while_a_skill_needs_help_or_most_are_not_begun():
    for counts in product(range(5), repeat=5):
        if unit_status(tally := Tally(*counts)) in ("mastered", "close"):
            assert tally.needs_help == 0
            assert tally.started > tally.not_started


@pytest.mark.parametrize(
    ("counts", "status"),
    [
        ((0, 0, 0, 0, 4), None),
        ((0, 1, 0, 19, 0), "needs_help"),
        ((0, 0, 0, 3, 1), "mastered"),
        ((0, 0, 1, 2, 0), "close"),
        ((1, 0, 0, 2, 1), "too_early"),
    ],
)
def test_a_units_status(counts, status):
    assert unit_status(Tally(*counts)) == status


def test_a_class_is_rolled_up_as_each_student_is(live):
    room = Classroom(simulated_course(skills=4))
    skills = list(room.skills)[1:]
    each = [{standing.skill: standing for standing in room.standings_of(at)} for at in range(len(room.students))]
    assert unit_tallies(room, skills) == [unit_tally(skills, standings) for standings in each]


@pytest.fixture
def taught(teacher):
    for student, records in {"ann": {"z": "1", "b": "1", "a": "1"}, "bob": {"a": "1", "b": "0", "c": "1"}}.items():
        for key, mark in records.items():
            answer(mark * 10, student=student, skills=[key])
    load_map()
    return teacher


def test_the_grid_opens_by_unit_and_leads_to_each_units_skills(taught):
    def table(query=""):
        return [list(row.items())[2:] for row in taught.downloads(f"grid/?csv=1&{query}")]

    assert table() == [
        [("One", "Mastered"), ("Two", "Not started"), ("Other skills", "Mastered")],
        [("One", "Needs help"), ("Two", "Too early to say"), ("Other skills", "Not started")],
    ]
    page = soup(taught, f"grid/?sort=unit-{unit('One')}")
    assert [cell.text for cell in page.select("tbody th")] == ["bob", "ann"]
    assert page.select_one("tbody td")["title"] == "Needs help: 1 of 2 skills mastered, 1 needs help"
    assert table(page.select_one("thead a")["href"][1:])[0] == [("a", "Mastered"), ("b", "Mastered")]
    for query, columns in {"unit=all": "abcz", "unit=none": "z", "skills=C": "c", f"unit={unit('Two')}": "c"}.items():
        assert "".join(dict(table(query)[0])) == columns
    assert table("unit=999999") == table()


def test_the_parents_sheet_groups_by_unit(taught):
    page = soup(taught, f"students/{taught.student('bob').pk}/summary/")
    assert [[cell.text for cell in group.select("th")] for group in page.select("tbody")] == [
        ["One", "a", "b"],
        ["Two", "c"],
    ]
    assert "1 of 2 skills mastered, 1 needs help" in page.text
    assert "One unit is not started" in taught.reads(f"students/{taught.student('ann').pk}/summary/")
