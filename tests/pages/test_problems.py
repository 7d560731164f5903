import re

import pytest

from kt_plugin import api
from kt_plugin.models import Problem, Skill
from kt_plugin.services.courses import ensure_course
from tests.classes import answer, assert_equals_replay


@pytest.fixture
def quiz(teacher):
    for problem, marks in {"Q. 10": "11110", "Q. 2": "10000", "Other": "0"}.items():
        for student, mark in enumerate(marks):
            api.record_attempt(course="c", student=student, problem=problem, correct=mark == "1")
    return {problem.key: problem.pk for problem in Problem.objects.all()}


def tags(teacher):
    return {row["problem"]: row["skills"] for row in teacher.downloads("problems/?csv")}


def test_the_share_right_leaves_out_retries_and_other_courses(teacher, quiz):
    api.record_attempt(course="c", student=1, problem="Q. 2", correct=True)
    ensure_course("other", teacher.course.curriculum.key)
    api.record_attempt(course="other", student=1, problem="Q. 2", correct=True)
    shares = [(row["problem"], row["share_right"]) for row in teacher.downloads("problems/?csv")]
    assert shares == [("Other", "0.0"), ("Q. 2", "0.2"), ("Q. 10", "0.8")]
    assert [row["problem"] for row in teacher.downloads("problems/?csv&sort=hardest")] == ["Q. 2", "Q. 10"]
    assert re.findall(r'type="checkbox" name="problem" .*? aria-label="(.*?)"', teacher.html("problems/")) == [
        "Other",
        "Q. 10",
    ]


def test_problems_are_tagged_many_at_once_with_a_skill_made_on_the_spot(teacher, quiz):
    assert "2 problems changed" in teacher.posts("problems/tag/?q=Q.", every="on", new_skill="Halves", action="add")
    teacher.posts("problems/tag/", problem=[quiz["Q. 2"], quiz["Other"]], new_skill="Thirds", action="add")
    assert tags(teacher) == {"Other": "Thirds", "Q. 2": "Halves~~Thirds", "Q. 10": "Halves"}
    teacher.posts("problems/tag/", problem=quiz["Q. 2"], new_skill=" thirds", action="replace")
    teacher.posts("problems/tag/", every="on", skill=Skill.objects.get(key="Halves").pk, action="remove")
    assert tags(teacher) == {"Other": "Thirds", "Q. 2": "Thirds", "Q. 10": ""}
    assert [row["problem"] for row in teacher.downloads("problems/?csv&skill=none")] == ["Q. 10"]
    assert_equals_replay()


def test_tagging_says_what_is_missing(teacher, quiz):
    assert "Tick the problems first" in teacher.posts("problems/tag/", new_skill="Halves")
    assert "Choose a skill" in teacher.posts("problems/tag/", problem=quiz["Other"])
    assert 'cannot hold "~~"' in teacher.posts("problems/tag/", problem=quiz["Other"], new_skill="a~~b")
    assert not Skill.objects.exists()


def test_titles_are_edited_together(teacher, quiz):
    titles = {f"title-{quiz['Q. 2']}": "What is half of 8?", f"title-{quiz['Other']}": ""}
    said = teacher.posts("problems/titles/", problem=[quiz["Q. 2"], quiz["Other"]], **titles)
    assert "1 title changed" in said
    assert "What is half of 8? Q. 2" in said


def test_a_grid_too_large_to_import_again_is_refused_in_words_and_the_list_is_not(teacher, monkeypatch):
    for skill in "abc":
        answer("1", skills=[skill])
    assert teacher.downloads("qmatrix/download/?wide")[1] == {
        "problem": "b-0",
        "problem_title": "",
        "a": "0",
        "b": "1",
        "c": "0",
    }
    monkeypatch.setattr("kt_plugin.formats.bounds.SMALL_TABLE_CELLS", 19)
    assert (
        "A grid is limited to"
        in teacher.client.get(teacher.url("qmatrix/download/?wide"), follow=True).content.decode()
    )
    assert len(teacher.downloads("qmatrix/download/")) == 3


def test_inactive_students_do_not_count(teacher, quiz):
    before = teacher.downloads("problems/?csv&sort=hardest")
    api.record_attempt(course="c", student="left", problem="Q. 2", correct=True)
    teacher.course.students.filter(key="left").update(active=False)
    assert teacher.downloads("problems/?csv&sort=hardest") == before


def test_adding_no_skill_keeps_the_ticks(teacher, quiz):
    pk = Problem.objects.get(key="Q. 2").pk
    page = teacher.client.post(teacher.url("problems/tag/?q=Q"), {"problem": pk, "action": "add"}, follow=True).text
    assert ("Choose a skill, or type" in page, re.findall(r'value="(\d+)" checked', page)) == (True, [str(pk)])


def test_saving_titles_keeps_one_that_a_colleague_changed_meanwhile(teacher, quiz):
    one, two = Problem.objects.order_by("pk").values_list("pk", flat=True)[:2]
    Problem.objects.filter(pk=two).update(title="Theirs")
    teacher.posts(
        "problems/titles/",
        problem=[one, two],
        **{f"title-{one}": "Mine", f"was-{one}": "", f"title-{two}": "", f"was-{two}": ""},
    )
    assert list(Problem.objects.order_by("pk").values_list("title", flat=True)[:2]) == ["Mine", "Theirs"]
