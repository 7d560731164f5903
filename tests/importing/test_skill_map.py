"""The skill map as a table."""

import io
import re

import openpyxl
import pytest

from kt_plugin import api
from kt_plugin.models import Course, Skill, Unit
from kt_plugin.services.skill_map import editing
from tests.classes import answer, run
from tests.conftest import ROOT
from tests.maps import MAP, load_map, skill, stored_map

pytestmark = pytest.mark.usefixtures("live")
LOADED = "One:a One:b<a Two:c<b Two:d<a<c"


@pytest.mark.parametrize(
    "text",
    [
        MAP,
        f"{MAP}Total,,\n",
        'Our map;;\n\nSKILL;Standard;Requires\na;One;none\n;;\nb;one;A\nc;Two;b\nd;Two;"a, c"\n',
        "topic\tskill\tprerequisite\nOne\ta\t\nOne\tb\ta\nTwo\tc\tb\nTwo\td\ta\n\td\tc\n",
        "skill,unit,order,Prerequisite 1,Prerequisite 2\nd,Two,4.0E+01,a,c\nb,One,20,a,\nc,Two,30.0,b,\na,One,3,,\n",
        "skill,unit,order,prerequisites,\nb,One,3,a,\na,One,2,,\nd,Two,2,a,c\nc,Two,1,b,\n",
    ],
)
def test_one_map_in_many_spellings(text):
    load_map(text)
    assert stored_map() == LOADED


def test_a_workbook_and_columns_with_other_names(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Year 7"], ["Goal", "Theme", "Order", "After"], [2, "One", 2, 1], [1, "One", 1, None]):
        book.active.append(row)
    book.save(path := tmp_path / "map.xlsx")
    with pytest.raises(api.InvalidInput, match="needs a skill column"):
        api.import_skill_map(course="c", file=path)
    run("kt_skillmap", path, "--course=c", "--map=skill=Goal", "--map=unit=Theme", "--map=prerequisites=After")
    assert stored_map() == "One:1 One:2<1"


def test_skills_are_found_by_title_even_with_a_comma_in_it():
    load_map('Skill ID,Skill name,unit\nk1,"Add, subtract",One\nk2,Halve,One\nk3,Share,One\n')
    outcome = load_map('skill,prerequisites\nhalve,"add,  subtract"\nSHARE,"Add, subtract; k2"\n')
    assert (stored_map(), outcome.new_skills) == ("One:k1 One:k2<k1 One:k3<k1<k2", [])


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ("x,One,1,\ny,One,2,a; bb", "Line 3, column “prerequisites”: there is no skill “bb”"),
        ("a,One,1,\na,Two,1,", "Line 3, column “unit”: it has “Two”, but an earlier row gives “One”"),
        ("a,One,1.2,", "Line 2, column “order”: “1.2” is not a whole number"),
        (",One,1,a", "Line 2: it names no skill"),
        ("x~~y,One,1,", "Line 2: A skill's key cannot hold"),
        ("a,One,1,a", "“a” needs “a”"),
        ("Twin,One,1,", "Line 2: “Twin” could be any of “c”, “d”"),
        ("", "no rows"),
    ],
)
def test_a_fault_is_named_and_nothing_is_stored(rows, said):
    load_map()
    Skill.objects.filter(key__in="cd").update(title="Twin")
    with pytest.raises(api.InvalidInput, match=said):
        load_map(f"skill,unit,order,prerequisites\n{rows}\n")
    assert (stored_map(), Skill.objects.count()) == (LOADED, 4)


def test_what_the_file_does_not_speak_of_stays():
    load_map()
    load_map("skill,unit\nnew,Two\nc,Two\n")
    assert stored_map() == "One:a One:b<a Two:new Two:c<b Two:d<a<c"
    outcome = load_map("skill,prerequisites\nd,b\n")
    assert stored_map() == "One:a One:b<a Two:new Two:c<b Two:d<b"
    assert (outcome.moved, outcome.prerequisites_added, outcome.prerequisites_removed) == (0, 1, 2)
    assert load_map("skill,unit\na,First\nb,First\nc,Two\n").removed_units == ["One"]
    assert stored_map().startswith("First:a First:b<a Two:new")


def test_a_dry_run_reports_the_same_and_stores_nothing(tmp_path):
    (path := tmp_path / "map.csv").write_text(MAP)
    preview = run("kt_skillmap", path, "--course=c", "--dry-run")
    assert not any(model.objects.exists() for model in (Course, Skill, Unit))
    assert preview == run("kt_skillmap", path, "--course=c") + "This was a dry run: nothing was stored.\n"
    assert "New skills (4): “a”, “b”, “c”, “d”." in preview


def test_the_download_loads_as_the_same_map_whatever_the_keys():
    keys = ["=1+1", "007", "a; b", "a", "b", "A", " padded ", "x, y", "none", "two\nlines", "'quoted", "1.10", "1.1"]
    for course in ("c", "copy"):
        answer("1", course, skills=keys)
    ids = [skill(key).pk for key in keys]
    with editing(skill("a").curriculum_id) as draft:
        draft.add_unit("empty", "Nothing yet")
        draft.put(ids[5:1:-1], draft.add_unit("1.10", "=Title"))
        draft.put(ids[:2], None)
        for at in range(2, len(ids)):
            draft.set_prerequisites(ids[at], ids[at - 2 : at])
    table = run("kt_skillmap", "--course=c")
    assert not re.search("(^|,)=", table, re.M)
    assert load_map(table, "copy").new_skills == []
    assert (stored_map("copy"), run("kt_skillmap", "--course=copy")) == (stored_map(), table)
    again = load_map(table)
    assert (again.moved, again.retitled, again.prerequisites_added, again.prerequisites_removed) == (0, 0, 0, 0)


def test_undoing_an_import_keeps_the_skills_that_are_on_the_map():
    log = io.BytesIO(b"student,problem,skills,correct\ns,p,a,1\ns,q,z,1\n")
    outcome = api.import_file(course="c", file=log)
    load_map("skill,unit\na,One\n")
    api.undo_import(course="c", import_id=outcome.import_id)
    assert [each.key for each in Skill.objects.all()] == ["a"]


def test_the_manuals_table_loads():
    manual = (ROOT / "docs" / "skill-map.md").read_text(encoding="utf-8")
    assert load_map(re.search(r"```csv\n(.*?)```", manual, re.S)[1]).prerequisites_added == 3
