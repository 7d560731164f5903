"""Small logs and models for the engine's tests."""

from functools import cache

import numpy as np

from kt_plugin.engine.log import ANSWER, Catalog, ProblemFacts, in_order
from kt_plugin.engine.model import Model
from kt_plugin.engine.step import walk
from kt_plugin.engine.training import fit

DAY = 86400.0
UNSTATED = {"student": 1, "problem": 1, "time": np.nan, "duration": np.nan, "attempt_number": 1, "hints": -1}


def answers_of(correct, **columns):
    """Answers in order of arrival. `correct` is 1s and 0s, or scores; any other column is one value or a list."""
    answers = np.zeros(len(correct), ANSWER)
    for name, values in {**UNSTATED, "id": np.arange(len(correct)), **columns}.items():
        answers[name] = values
    answers["score"] = [float(mark) for mark in correct]
    return answers


def catalog_of(tags):
    return Catalog.of(ProblemFacts(problem, tuple(skills)) for problem, skills in tags.items())


def model_of(skills, problems=None):
    """The default model, with the given parameters by skill id and problem id."""
    problems = problems or {}
    model = Model.default(sorted(skills), sorted(problems))
    for table, given in ((model.skills, skills), (model.problems, problems)):
        for row, key in zip(table, sorted(given), strict=False):
            for name, value in {"attempts": 10, **given[key]}.items():
                row[name] = value
    return model


def walked(model, catalog, answers):
    return walk(model, catalog, answers, {}, compiled=False)


def logit(probability):
    return np.log(probability / (1 - probability))


# Problem 0 is untagged, 1 is hidden, and every fifth has three skills.
MIXED_FACTS = [
    ProblemFacts(0, ()),
    ProblemFacts(1, (10,), hidden=True),
    *(
        ProblemFacts(p, (10 + p % 4, 20, 21) if p % 5 == 0 else (10 + p % 4,), False, ("text", "choice")[p % 2])
        for p in range(2, 30)
    ),
]
MIXED = Catalog.of(MIXED_FACTS)


def mixed_log(seed, students=4, length=40, partial_share=0.0):
    """A log on MIXED with some of everything: retries, hints, breaks, haste, and unknown times and durations."""
    random, size = np.random.default_rng(seed), students * length
    student, problem = random.permutation(np.arange(size) % students), random.integers(0, 30, size)
    hasty = random.random(size) < 0.05
    log_odds = 0.5 + random.normal(size=students)[student] + np.sin(problem) - 3 * hasty
    duration = random.lognormal(np.where(hasty, 1, 3.4), 0.3)
    pauses = random.choice([0, 40, 5000, 3 * DAY], size, p=[0.1, 0.6, 0.2, 0.1]) / students
    partial = np.random.default_rng(seed).random((2, size))
    return in_order(
        answers_of(
            np.where(partial[0] < partial_share, partial[1], random.logistic(size=size) < log_odds),
            student=student,
            problem=problem,
            time=np.where(random.random(size) < 0.1, np.nan, 1.7e9 + pauses.cumsum()),
            duration=np.where(random.random(size) < 0.1, random.choice([np.nan, 0, -4, 1e6], size), duration),
            attempt_number=random.choice([0, 1, 2], size, p=[0.5, 0.45, 0.05]),
            hints=random.choice([-1, 0, 2], size, p=[0.4, 0.5, 0.1]),
        )
    )


@cache
def mixed_model():
    """A model with every part fitted: the network, the forest and the cost of haste."""
    return fit(MIXED, mixed_log(0, students=120, length=60))


def assert_same_records(first, second, tolerance=1e-9):
    assert first.dtype == second.dtype
    for name in first.dtype.names:
        np.testing.assert_allclose(first[name], second[name], rtol=0, atol=tolerance, err_msg=name)


def marks_table(table):
    """Answers from marks as [student, problem], where NaN is none. Problem `n` is answered at time `n`."""
    students, problems = np.nonzero(~np.isnan(table))
    answers = np.zeros(len(students), ANSWER)
    answers["id"], answers["student"], answers["score"] = np.arange(len(students)), students, table[students, problems]
    answers["problem"] = answers["time"] = problems
    return answers
