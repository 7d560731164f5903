"""`api.recommend`: what it reads, and its scope. The policy has tests of its own in tests/engine."""

import io
from datetime import timedelta

import pandas as pd
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from benchmarks.recommending import offered_help
from kt_plugin import api
from kt_plugin.models import Course, Problem, Skill, Unit
from kt_plugin.services import content
from tests.classes import START, answer, run

pytestmark = pytest.mark.usefixtures("live")

SOON = START + timedelta(hours=3)


def stock(**sizes):
    """Problems that nobody has answered, such as "add-new-0"."""
    course = Course.objects.filter(key="c").first() or api.create_course(course="c")
    for skill, size in sizes.items():
        offers = [(content.ProblemKey(f"{skill}-new-{n}"), (skill,)) for n in range(size)]
        content.ensure_problems(course.curriculum_id, offers)
    return course


def needs(skill, prerequisite):
    Skill.objects.get(key=skill).prerequisites.add(Skill.objects.get(key=prerequisite))


def recommend(**more):
    return api.recommend(**{"course": "c", "student": "s", "at": SOON, **more})


def skills(**more):
    return list(dict.fromkeys(each.skill for each in recommend(count=50, **more)))


def problems(**more):
    return {each.problem for each in recommend(count=50, **more)}


def test_help_goes_to_the_prerequisite_and_to_the_skill_and_says_so():
    stock(add=5, carry=5, other=5)
    needs("carry", "add")
    answer("000", skills=["carry"])
    assert [(each.skill, each.reason, each.needed_for) for each in recommend()] == [
        *[("add", "prerequisite", "carry")] * 2,
        *[("carry", "needs_help", None)] * 2,
        ("other", "new_skill", None),
    ]


def test_help_is_by_easier_problems_and_the_prediction_is_the_usual_one():
    rows = [f"s{n},p{p},add,{int(n % 10 < 2 * p + 2)}" for n in range(40) for p in range(5)]
    api.import_file(course="c", file=_log(rows))
    run("kt_train")
    answer("000")
    best = recommend()[0]
    assert (best.problem, best.reason) == ("p4", "needs_help")
    usual = api.predict(course="c", student="s", problem="p4", at=SOON)
    assert (best.prediction.problem, best.prediction.probability) == ("p4", pytest.approx(usual.probability))


def _log(rows):
    return io.BytesIO("\n".join(["student,problem,skills,correct", *rows]).encode())


@pytest.mark.parametrize("trained", [False, True])
def test_new_skills_come_in_the_maps_order_or_else_as_students_meet_them(trained):
    stock(unmet=1)
    paths = ["cab", "cab", "cba", "c", "b"]
    rows = [f"s{n},{skill}{p},{skill},{p % 2}" for n, path in enumerate(paths * 4) for skill in path for p in range(2)]
    api.import_file(course="c", file=_log(rows))
    if trained:
        run("kt_train")
    assert skills() == ["c", "b", "a", "unmet"]
    Skill.objects.filter(key="a").update(position=1)
    Skill.objects.filter(key="unmet").update(position=0)
    assert skills() == ["unmet", "a", "c", "b"]


def test_a_mastered_skill_comes_back_after_a_gap_that_grows_and_stays_mastered():
    answer("1" * 8)

    def reasons(day):
        return {each.reason for each in recommend(at=START + timedelta(days=day))}

    assert (reasons(6), reasons(8)) == ({"extra"}, {"review"})
    answer("1", start=9, timestamp=START + timedelta(days=8))
    assert (reasons(23), reasons(25)) == ({"extra"}, {"review"})
    assert api.mastery(course="c", student="s")["add"].status == "mastered"


def test_any_problem_of_a_large_skill_can_come_and_none_that_is_solved():
    stock(add=150)
    assert len(set().union(*(problems(student=f"s{n}") for n in range(25)))) == 150
    solved = [f"add-new-{n}" for n in range(148)]
    rows = [{"problem": key, "correct": True, "hints": 1, "timestamp": START} for key in solved]
    api.record_attempts(answers=[{"course": "c", "student": "s", **row} for row in rows])
    assert problems() == {"add-new-148", "add-new-149"}


def test_problems_that_are_set_aside_or_have_no_name_are_never_offered():
    stock(add=200, gone=2)
    needs("add", "gone")
    api.record_attempt(course="c", student="s", skills=["add"], correct=False, timestamp=START)
    api.record_attempt(course="c", student="s", problem="add-new-0", correct=False, timestamp=START)
    Problem.objects.exclude(key="add-new-7").filter(hidden=False).update(set_aside=True)
    assert problems() == problems(problems=["add-new-0", "add-new-7", "gone-new-0"]) == {"add-new-7"}


def test_a_skill_with_too_few_problems_to_master_holds_nothing_up():
    answer("11")
    stock(carry=1)
    needs("carry", "add")
    assert skills() == skills(problems=["add-0", "carry-new-0"]) == ["carry", "add"]


def test_skills_far_down_a_long_curriculum_are_found():
    content.ensure_skills(stock().curriculum_id, [f"empty-{n}" for n in range(120)])
    stock(last=1)
    assert skills() == ["last"]
    stock(**{f"k{n}": 1 for n in range(110)})
    Skill.objects.filter(key__startswith="empty").delete()
    needs("last", "k109")
    assert skills()[0] == "k0"


def test_scope_by_skills_units_problems_and_exclusions():
    course = stock(add=2, carry=2, other=2)
    needs("carry", "add")
    answer("000", skills=["other"])
    unit = Unit.objects.create(curriculum=course.curriculum, key="sums")
    Skill.objects.filter(key__in=["add", "carry"]).update(unit=unit)
    assert skills(skills=["sums"]) == skills(skills=[unit]) == skills(skills="add") == ["add"]
    assert skills(skills=["carry"]) == ["carry"]
    assert problems(problems=["other-1", "add-new-1"]) == {"other-1", "add-new-1"}
    assert problems(skills=["other"], exclude=["other-0", "other-new-0", "?"]) == {"other-1", "other-2", "other-new-1"}
    assert problems(skills=["add"], problems=["other-1", "add-new-0", "add-new-1"], exclude=["add-new-0"]) == {
        "add-new-1"
    }
    assert skills(skills=[]) == skills(problems=[]) == []


@pytest.mark.parametrize(
    ("given", "error", "said"),
    [
        ({"skills": ["typo"]}, api.NotFound, 'no skill or unit "typo"'),
        ({"problems": ["typo"]}, api.NotFound, 'no problem "typo"'),
        ({"exclude": 3}, api.InvalidInput, "exclude must be a list"),
        ({"problems": [None]}, api.InvalidInput, "problems must be text"),
        ({"exclude": range(10_001)}, api.InvalidInput, "at most 10000"),
        ({"at": "today"}, api.InvalidInput, "at must be a date"),
    ],
)
def test_a_bad_scope_is_refused(given, error, said):
    stock(add=1)
    with pytest.raises(error, match=said):
        recommend(**given)


def test_a_host_registers_a_problem_before_anyone_answers_it():
    api.create_course(course="c")
    api.tag_problem(course="c", problem="p", skills=["add"], title="1 + 1")
    api.tag_problem(course="c", problem="p", skills=["sums"])
    assert [(each.problem, each.problem_title, each.skill) for each in recommend()] == [("p", "1 + 1", "sums")]
    for bad in ({"skills": ["~"]}, {"skills": ["add"], "title": "x" * 5000}):
        with pytest.raises(api.InvalidInput):
            api.tag_problem(course="c", problem="q", **bad)
    api.create_course(course="other")
    with pytest.raises(api.NotFound):
        api.tag_problem(course="other", problem=Problem.objects.get(), skills=["add"])


def test_it_works_without_time_zones_and_without_dates(settings):
    settings.USE_TZ = False
    answer("1" * 8)
    api.import_file(course="c", file=_log([f"s,u{n},undated,1" for n in range(8)]))
    assert (skills(), skills(at=START + timedelta(days=8))) == (["undated", "add"], ["add"])


def test_the_queries_do_not_grow_with_the_curriculum():
    def queries():
        with CaptureQueriesContext(connection) as made:
            recommend()
        return len(made)

    stock(a=3, b=3)
    answer("000")
    few = queries()
    stock(**{f"k{n}": 3 for n in range(30)})
    assert queries() == few


def test_every_student_of_the_demo_who_needs_help_is_offered_it():
    run("kt_demo")
    for course in Course.objects.order_by("pk"):
        in_need, helped = offered_help(course)
        assert helped == in_need > 0


def test_every_student_of_a_real_log_who_needs_help_is_offered_it(shared_data):
    log = pd.read_csv(shared_data / "dbe-kt22" / "test.csv.gz")
    some = log[log["student"].isin(log["student"].unique()[:40])]
    api.import_file(course="c", file=io.BytesIO(some.to_csv(index=False).encode()))
    in_need, helped = offered_help(Course.objects.get())
    assert helped == in_need > 10
