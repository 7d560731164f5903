"""Item analysis, against pandas and planted faults."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from kt_plugin.engine.items import PSEUDO_COUNT, Fault, analyse_items
from kt_plugin.engine.log import Catalog, ProblemFacts
from kt_plugin.engine.mark_log import MarkLog
from tests.engine.builders import marks_table


def quiz(seed, students=150, questions=40, hard=()):
    """Marks as [student, question], under a Rasch model."""
    random = np.random.default_rng(seed)
    difficulty = random.normal(0, 0.6, questions)
    difficulty[list(hard)] = 3
    return (random.random((students, questions)) < expit(random.normal(0.6, 1.2, (students, 1)) - difficulty)) * 1.0


def analysed(table, set_aside=()):
    catalog = Catalog.of(ProblemFacts(n, (n // 10,), set_aside=n in set_aside) for n in range(table.shape[1]))
    return analyse_items(catalog, MarkLog.firsts(catalog, marks_table(table)))


def test_discrimination_is_the_correlation_with_the_rest_of_the_marks():
    table = pd.DataFrame(quiz(0, students=30, questions=8))
    expected = [table[n].corr(table.drop(columns=n).sum(axis=1)) for n in table]
    np.testing.assert_allclose(analysed(table.to_numpy())["discrimination"], expected)


def test_with_gaps_the_rest_is_relative_to_each_questions_mean():
    table = pd.DataFrame(quiz(1, students=40, questions=8)).mask(np.random.default_rng(0).random((40, 8)) < 0.2)
    rest = (table - table.mean()).drop(columns=0)
    expected = table[0].corr(rest.sum(axis=1) / (rest.count(axis=1) + PSEUDO_COUNT))
    assert analysed(table.to_numpy())["discrimination"][0] == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(5))
def test_a_reversed_key_and_a_coin_flip_are_told_apart_from_hard_and_easy_questions(seed):
    table = quiz(seed, hard=[2, 12, 22])
    table[:, 0], table[:, 1], table[:, 3] = 1 - table[:, 0], np.random.default_rng(99).integers(0, 2, 150), 1
    faults = analysed(table)["fault"]
    assert faults[0] == Fault.REVERSED
    assert faults[1] != Fault.NONE
    assert not faults[[2, 3, 12, 22]].any()
    assert np.count_nonzero(faults[2:]) <= 1


def test_a_question_that_nobody_gets_right_is_suspect_only_if_they_know_its_skill():
    table = quiz(3, students=26, questions=20)
    table[:, :10] = np.random.default_rng(0).random((26, 10)) < [[0.85]]
    table[:, 10:] *= np.random.default_rng(0).random((26, 10)) < 0.3
    table[:, [0, 10]] = 0
    assert analysed(table)["fault"][[0, 10]].tolist() == [Fault.REVERSED, Fault.NONE]


def test_a_question_that_is_set_aside_is_still_judged_but_is_nobodys_other_work():
    table = quiz(4, questions=10)
    table[:, 9] = 1 - table[:, 9]
    found = analysed(table, set_aside=[9])
    np.testing.assert_allclose(found["discrimination"][:9], analysed(table[:, :9])["discrimination"])
    assert found["fault"][9] == Fault.REVERSED


@pytest.mark.parametrize("shape", [(0, 3), (9, 5), (40, 1)], ids=["nobody", "nine students", "no other work"])
def test_too_little_gives_no_figure_and_no_warning(shape):
    found = analysed(quiz(0, *shape))
    assert np.isnan(found["discrimination"]).all()
    assert not found["fault"].any()


def test_only_a_students_first_mark_on_a_question_counts():
    answers = marks_table(np.array([[0, 1, 1, 0.5]]))
    answers["problem"] = [7, 7, 8, 8]
    catalog = Catalog.of([ProblemFacts(7, (1,)), ProblemFacts(8, (1,), hidden=True)])
    assert MarkLog.firsts(catalog, answers).score.tolist() == [0, 1, 0.5]
