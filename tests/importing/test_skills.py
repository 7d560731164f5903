"""Skill tables, the tagging step, tidying up, and what an undo says that it leaves."""

import csv
import io
import re

import pytest

from kt_plugin import api
from kt_plugin.models import Import, Problem, Skill, Student
from kt_plugin.services import workers
from kt_plugin.sources.files import remains
from tests.classes import answer, assert_equals_replay, run
from tests.formats.files import upload
from tests.importing.files import counts, load, moodle, plain, sheet, table, tags, undo


def tag(text, **choices):
    return api.import_qmatrix(course="c", file=upload(text), **choices)


def test_a_skills_name_on_screen_means_that_skill_and_the_preview_says_what_changes():
    answer("1", problem="p", skills=["k1"])
    answer("1", problem="q", skills=["k2"])
    Skill.objects.filter(key="k1").update(title="Area")
    file = table("problem,skill", "p,AREA", "q,area", "q,Time", "r,time")
    said = str(tag(file, dry_run=True))
    assert "“q” goes from “k2” to “Time”, “Area”." in said
    assert "The new skills are “Time”." in said
    tag(file)
    load(table("Student,Q1,Q2", "Skill,area,TIME", "ann,1,0"), quiz="w")
    assert tags() == {"p": ["k1"], "q": ["Time", "k1"], "r": ["Time"], "w | Q. 1": ["k1"], "w | Q. 2": ["Time"]}


def through_a_spreadsheet(text):
    def saved(cell):
        return f"{float(cell):g}" if re.fullmatch(r"\d+(\.\d+)?(e\d)?", cell) else "3-Apr" if cell == "3/4" else cell

    out = io.StringIO()
    csv.writer(out).writerows(map(saved, row) for row in csv.reader(io.StringIO(text)))
    return out.getvalue()


@pytest.mark.parametrize("shape", [(), ("--wide",)])
def test_keys_that_look_like_numbers_survive_a_spreadsheet(shape):
    for key in ("1.1", "1.10", "007", "7", "1e3", "3/4", "'08"):
        answer("1", problem=key, skills=[key])
    before = tags()
    assert counts(tag(through_a_spreadsheet(run("kt_qmatrix", "--course", "c", *shape)))) == (0, 0, 7)
    assert tags() == before


def test_a_typed_key_that_a_spreadsheet_shortened_finds_its_problem():
    load(plain("ann,2.10,1", "ann,009,1"), no_quiz=True)
    assert "“9” is taken to be the problem “009”" in str(tag(table("problem,skill", "2.1,a", "9,b")))
    assert tags() == {"2.10": ["a"], "009": ["b"]}


def test_a_table_can_number_a_quizs_questions_or_have_no_header():
    load("1,0\n0,1\n", quiz="m")
    tag("0 1\n1 1\n")
    load(sheet(ann="10"), quiz="w")
    tag(table("Question,Topic", "Q1,Area", "2,Time"), quiz="w")
    assert list(tags().values()) == [["Skill 2"], ["Skill 1", "Skill 2"], ["Area"], ["Time"]]
    with pytest.raises(api.InvalidInput, match="Name that quiz"):
        tag("0 1\n1 1\n")


@pytest.mark.parametrize(
    ("button", "rest"), [({}, ["Whole"]), ({"existing": "Old"}, ["Old"]), ({"for": "each"}, []), ({"for": "typed"}, [])]
)
def test_the_tagging_step_keeps_what_was_typed_for_each_question(teacher, button, rest):
    record = load(moodle(ann="10"), quiz="w").import_id
    first, second = Problem.objects.order_by("key")
    typed = {"skill": "Whole", f"skill-{first.pk}": "Own", f"skill-{second.pk}": ""}
    teacher.post(teacher.url("tag_import", record), typed | button)
    assert tags() == {"w | Q. 1": ["Own"], "w | Q. 2": rest}


def test_undo_says_what_will_stay(teacher, make_user):
    outcome = load(
        table("Student,Q1,Q2,Q3", "Skill,a,b,c", *(f"{who},1,0,1" for who in ("ida", "jo", "kit", "lu"))), quiz="w"
    )
    api.link_student(course="c", student="ida", user=make_user("ida"))
    api.record_attempt(course="c", student="jo", problem="w | Q. 1", correct=True)
    api.tag_problem(course="c", problem="w | Q. 2", skills=["d"])
    Skill.objects.filter(key="c").update(title="Renamed")
    left = remains.leavings(Import.objects.get())
    assert "2 (ida, jo)" in teacher.get(teacher.url("undo_import", outcome.import_id))
    undo(outcome)
    assert left.students == (2, sorted(map(str, Student.objects.all())))
    assert (left.problems.going, len(left.problems.staying)) == (1, Problem.objects.count())
    assert left.skills == (1, sorted(map(str, Skill.objects.exclude(key="d"))))


def test_undo_says_that_a_skill_stays_for_the_sake_of_a_correction():
    first = load(table("Student,Q1,Q2", "Skill,a,a", "ida,1,0", "jo,0,0"), quiz="w")
    load(table("Student,Q1,Q2", "ida,1,0", "jo,0,1"), quiz="w")
    left = remains.leavings(Import.objects.get(pk=first.import_id))
    undo(first)
    assert (left.skills, Skill.objects.get().key) == ((0, ["a"]), "a")


def test_unused_problems_and_skills_can_be_deleted(teacher):
    answer("1", problem="used", skills=["a"])
    tag(table("problem,skill", "unused,b", "spare,b"))
    ids = dict(Problem.objects.values_list("key", "pk"))
    page = teacher.post(teacher.url("tag_problems"), {"action": "delete", "problem": [ids["used"], ids["unused"]]})
    assert "1 problem deleted" in page
    assert "1 problem stays" in page
    used, unused = Skill.objects.order_by("key")
    assert "has answers" in teacher.post(teacher.url("delete_skill", used.pk))
    assert "is deleted" in teacher.post(teacher.url("delete_skill", unused.pk))
    assert tags() == {"used": ["a"], "spare": []}


@pytest.mark.parametrize("waits_for_a_worker", [False, True])
def test_two_skills_can_be_merged(teacher, monkeypatch, waits_for_a_worker):
    answer("11", skills=["a"])
    answer("0", skills=["a", "b"], start=2)
    answer("10", skills=["b"], start=3, problem=None)
    duplicate, into = Skill.objects.order_by("-key")
    if waits_for_a_worker:
        monkeypatch.setattr("kt_plugin.services.states.rebuilding.refresh", lambda students: None)
        monkeypatch.setattr(workers, "send", lambda *job: True)
    assert "b is now part of a" in teacher.post(teacher.url("merge_skill", duplicate.pk), {"into": into.pk})
    assert all(
        teacher.client.get(teacher.url(page)).status_code == 200 for page in ("overview", "grid", "skills", "flags")
    )
    if not waits_for_a_worker:
        assert {skill: row.attempts for skill, row in api.mastery(course="c", student="s").items()} == {"a": 5}
        assert_equals_replay()
