"""Suggested skills: the regression, what counts as a question's text, and the API."""

import csv
import subprocess
import sys

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold

from kt_plugin import api
from kt_plugin.engine import suggestions as engine
from kt_plugin.models import Problem, Skill
from kt_plugin.reports import suggestions
from kt_plugin.reports.suggestions import wording
from kt_plugin.services import content
from kt_plugin.services.courses import ensure_course
from tests.conftest import ROOT


def add(title, *skills, key=None, course="c"):
    curriculum = ensure_course(course).curriculum_id
    problem = Problem.objects.create(curriculum_id=curriculum, key=key or f"p{Problem.objects.count()}", title=title)
    content.set_tags(curriculum, {problem.pk: skills})
    return problem


def name_skills(*titles):
    curriculum = ensure_course("c").curriculum
    return [Skill.objects.create(curriculum=curriculum, key=f"k{n}", title=title) for n, title in enumerate(titles)]


def suggested(problem, **more):
    return [each.skill for each in api.suggest_skills("c", problem, **more)]


def test_a_true_skill_is_among_three_suggestions_for_real_questions(db, shared_data):
    with (shared_data / "dbe-kt22" / "problems.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    problems = [add(row["problem_title"], *row["skills"].split("~~"), key=row["problem"]) for row in rows]
    for seed in range(3):
        hits = 0
        for _train, fold in KFold(5, shuffle=True, random_state=seed).split(rows):
            # The tags of all that are asked about together are left out.
            found = suggestions.suggest_skills([problems[at] for at in fold])
            for at in fold:
                hits += any(each.skill in rows[at]["skills"].split("~~") for each in found.get(problems[at].pk, ()))
        assert hits / len(rows) >= 0.78


def test_the_scores_are_those_of_scikit_learns_ridge_regression():
    names, questions = ["area", "volume"], ["area of a cube's face", "water in a tank"]
    examples = [engine.Example("a tank holds water", [1]), engine.Example("paint and fill a cube", [0, 1])]
    known, asked = engine._tf_idf([*names, *(each.text for each in examples)], questions)
    used = np.unique(known.indices)
    known, asked = known[:, used].toarray(), asked[:, used].toarray()
    predicted = Ridge(fit_intercept=False).fit(known, [[1, 0], [0, 1], [0, 1], [1, 1]]).predict(asked)
    expected = np.clip((predicted + asked @ known[:2].T) / 2, 0, 1)
    np.testing.assert_allclose(engine.skill_scores(questions, names, examples), expected, atol=1e-4)


@pytest.mark.parametrize(
    "title",
    [
        *("", "Q. 3", "3", "3(b)", "Question 12a", "Week 3 Q2", "Fractions quiz: Q. 3", "Item #4.2", "???"),
        *("Frage 3", "Вопрос 3", "Câu 3", "第3题", "問題3"),
    ],
)
def test_a_label_is_no_wording(title):
    assert wording("p1", title) == ""


@pytest.mark.parametrize(
    "title", ["3/4 + 1/8", "7 - 2", "Add 3 and 4", "Solve for x: 2x = 6", "Simplify: 12", "約分せよ"]
)
def test_a_short_question_is(title):
    assert wording("p1", title) == title


def test_a_quizs_name_and_an_id_are_not_part_of_the_wording():
    assert wording("Fractions | Frage 3", "Fractions: Frage 3") == ""
    assert wording("Fractions | 48211", "Fractions: 48211") == ""
    assert wording("Fractions | Area of a circle", "Fractions: Area of a circle") == "Area of a circle"
    assert wording("block-v1:edX+Demo+type@problem+block@abc", "") == ""
    assert wording("Area of a circle", "") == "Area of a circle"


@pytest.mark.parametrize(
    ("names", "question"),
    [
        (["Adding fractions", "Area of triangles"], "Find the area of this triangle."),
        (["Сложение дробей", "Площадь треугольника"], "Найдите ПЛОЩАДЬ этого треугольника"),
        (["分数加法", "面积"], "求这个三角形的面积是多少"),
        (["جمع الكسور", "مساحة المثلث"], "احسب مساحة هذا المثلث"),
        (["การบวกเศษส่วน", "พื้นที่"], "จงหาพื้นที่ของรูปสามเหลี่ยม"),
        (["분수의 덧셈", "넓이"], "삼각형의 넓이를 구하시오"),
    ],
)
def test_a_skills_name_is_enough_in_any_language(db, names, question):
    name_skills(*names)
    best, *_rest = api.suggest_skills(course="c", problem=add(question).key)
    assert (best.skill, best.skill_title) == ("k1", names[1])
    assert 0 < best.score <= 1


def test_tagged_problems_teach_it_and_nothing_is_stored(db):
    add("1/2 + 2/5 = ?", "7")
    add("12 * 31 = ?", "8")
    add("What is the capital of Peru?", "9")
    problem = add("3/4 + 1/8 = ?")
    assert suggested(problem)[0] == "7"
    assert suggested(problem, count=1) == ["7"]
    assert suggested(add("Photosynthesis needs light")) == []
    assert not problem.skills.exists()


def test_labels_get_nothing_and_teach_nothing(db):
    add("Week 1: Q. 3", "fractions", key="Week 1 | Q. 3")
    assert suggested(add("Week 2: Q. 3", key="Week 2 | Q. 3")) == []
    assert suggested(add("How many days are in a week?")) == []


def test_a_problems_own_tags_and_other_curricula_play_no_part(db):
    name_skills("Area", "Spelling")
    problem = add("Find the area of the field")
    before = api.suggest_skills("c", problem)
    api.tag_problem(course="c", problem=problem, skills=["k1"])
    add(problem.title, "foreign", course="other")
    assert api.suggest_skills("c", problem) == before
    assert suggested(problem) == ["k0"]


def test_in_a_large_curriculum_every_kept_skill_has_its_latest_examples(db, monkeypatch):
    add("Name the capital of Peru", "rare")
    for number in range(6):
        add(f"Multiply {number} by seven", "common")
    name_skills("Capital letters")
    for limit, value in {"MOST_SKILLS": 2, "MOST_EXAMPLES": 3, "MOST_TAGS": 4}.items():
        monkeypatch.setattr(suggestions, limit, value)
    problem = add("Name the capital of Chad")
    skills = list(suggestions._skills(problem.curriculum_id))
    texts = [each.text for each in suggestions._examples(problem.curriculum_id, skills, [])]
    assert texts == ["Name the capital of Peru", "Multiply 5 by seven", "Multiply 4 by seven"]
    assert suggested(problem) == ["rare"]


def test_bad_input_is_refused(db):
    problem = add("Find the area")
    assert suggested(problem) == []
    with pytest.raises(api.NotFound, match="nope"):
        suggested("nope")
    with pytest.raises(api.InvalidInput, match="count"):
        suggested(problem, count=0)


def test_scikit_learn_is_not_loaded_until_it_is_needed():
    code = (
        "import sys, django; django.setup(); import kt_plugin.api, kt_plugin.urls; sys.exit('sklearn' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0
