from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from kt_plugin.engine import eikt
from kt_plugin.engine.eikt import NO_HISTORY, Tan
from kt_plugin.engine.replay import advance
from kt_plugin.engine.training import fit

from .builders import MIXED, answers_of, catalog_of, logit, mixed_log, mixed_model, model_of, walked


def test_difficulty_is_the_floor_of_tenths_right_and_5_under_four_students():
    assert eikt.difficulty(np.array([3, 0, 4, 3, 7, 0]), np.array([3, 4, 4, 4, 10, 0])).tolist() == [5, 0, 10, 7, 7, 5]


def test_difficulty_counts_only_each_students_first_attempt():
    answers = answers_of("011" + "01" + "1" + "0", student=[1, 1, 1, 2, 2, 3, 4])
    assert fit(catalog_of({1: [5]}), answers).problems["difficulty"].tolist() == [2, 5]


def test_the_five_features_by_hand():
    skill = {"prior": 0.3, "learn": 0.2, "guess": 0.25, "slip": 0.1}
    model = model_of({5: skill, 6: skill}, {1: {"difficulty": 2}, 2: {"difficulty": 8}, 3: {"difficulty": 2}})
    answers = answers_of("10011", problem=[1, 2, 3, 1, 2])
    found = eikt.features(walked(model, catalog_of({1: [5], 2: [5], 3: [6]}), answers).situation)
    assert found.skill.tolist() == [0, 0, 1, 0, 0]
    assert found.mastery.tolist() == [3, 6, 3, 3, 7]
    assert found.sr_profile.tolist() == [NO_HISTORY, 10, NO_HISTORY, 5, 6]
    assert found.df_profile.tolist() == [NO_HISTORY, NO_HISTORY, 10, 5, 0]
    assert found.difficulty.tolist() == [2, 8, 2, 2, 8]


def joint_distribution(tan):
    """P(y, df_profile, difficulty, skill, mastery, sr_profile), every cell of it."""
    tables = tan.outcome, tan.df_profile[:, 0], tan.difficulty, tan.skill, tan.mastery, tan.sr_profile
    return np.einsum("y,ya,yad,yds,ysm,ymr->yadsmr", *tables)


def test_equation_9_equals_enumeration_of_the_joint_distribution():
    random, model = np.random.default_rng(0), mixed_model()
    tan = Tan(*(random.dirichlet(np.ones(table.shape[-1]), table.shape[:-1]) for table in model.tan))
    joint, model, answers = joint_distribution(tan), replace(model, tan=tan), mixed_log(1)
    assert joint.sum() == pytest.approx(1)
    situation = walked(model, MIXED, answers).situation
    at = eikt.features(situation)
    wrong, right = joint[:, at.df_profile, at.difficulty, at.skill, at.mastery, at.sr_profile]
    by_problem = np.split(logit(right / (right + wrong)), situation.questions.tags.starts[1:-1])
    trace = advance(model, MIXED, answers).trace
    assert logit(trace["eikt"][~trace["retry"]]) == pytest.approx([skills.mean() for skills in by_problem])


def test_fitted_tables_are_distributions_with_no_zero():
    tan = mixed_model().tan
    assert all(table.min() > 0 for table in tan)
    assert joint_distribution(tan).sum() == pytest.approx(1, abs=0.01)


def test_an_unseen_skill_is_no_evidence_either_way():
    wrong, right = mixed_model().tan.skill[:, :, -1]
    assert wrong == pytest.approx(right)


def test_tables_approach_the_counts_of_a_large_log():
    # Half of the students are right twice. Of the rest, half are right only the second time.
    marks = "".join(marks for _, marks in product(range(5000), ("11", "11", "01", "00")))
    model = fit(catalog_of({1: [5]}), answers_of(marks, student=np.arange(len(marks)) // 2), models=["eikt"])
    assert model.tan.outcome == pytest.approx([3 / 8, 5 / 8], abs=0.001)
    assert model.tan.df_profile[1, 0, [0, 10, NO_HISTORY]] == pytest.approx([1 / 5, 2 / 5, 2 / 5], abs=0.001)
