"""Statuses, against the rules as they are worded, applied to a plain list of answers."""

import numpy as np
import pytest

from kt_plugin.engine.log import Catalog, ProblemFacts
from kt_plugin.engine.model import Model
from kt_plugin.engine.replay import advance
from kt_plugin.engine.status import Criterion, Level, Rule, judge

from .builders import answers_of

HIDDEN = 99
CATALOG = Catalog.of(ProblemFacts(problem, (5,), hidden=problem == HIDDEN) for problem in range(100))
CRITERIA = [Criterion(), Criterion(90, 70), Criterion(50, 25), Criterion(95, 90)]


def progress_after(scores, **columns):
    answers = answers_of(scores, **{"problem": range(len(scores)), **columns})
    return advance(Model.default(), CATALOG, answers).states[1].progress()


def judged(scores, **columns):
    return judge(progress_after(scores, **columns), Criterion())


class Record:
    """A random student on one skill, with a random proficiency, and how each rule reads their answers."""

    def __init__(self, seed):
        random = np.random.default_rng(seed)
        size, self.criterion = random.integers(3, 16), CRITERIA[seed % len(CRITERIA)]
        chance = np.linspace(*random.uniform(-0.3, 1.5, 2), size)
        percents = np.where(
            random.random(size) < 0.3, 5 * random.integers(0, 21, size), 100 * (random.random(size) < chance)
        )
        problems = random.integers(0, random.choice([2, 4, 90]), size)
        hints = random.choice([-1, 0, 2], size, p=[(0.5, 0.5, 0), (0.1, 0.2, 0.7)][random.random() < 0.3])
        rows = progress_after(percents / 100, problem=problems, hints=hints)
        rows["proficiency"] = self.proficiency = random.uniform(0.2, 1)
        self.level, self.rule = (column.item() for column in judge(rows, self.criterion)[:3:2])
        self.right, self.wrong = percents >= self.criterion.mastered, percents < self.criterion.close
        since = max((end for end in range(3, size + 1) if (percents[end - 3 : end] <= 50).all()), default=0)
        shown = (hints <= 0) & self.right & (np.arange(size) >= since - 1)
        self.broad = len(set(problems[hints <= 0])) >= 3 and len(set(problems[shown])) >= 2
        self.failing = rows["failed_again"].item() >= 4

    def ends_right(self, answers):
        return len(self.right) >= answers and self.right[-answers:].all()


@pytest.fixture(scope="module")
def records():
    return [Record(seed) for seed in range(1500)]


MASTERED, CLOSE, NEEDS_HELP = Level.MASTERED, Level.CLOSE, Level.NEEDS_HELP
RULES = {
    "eight right in a row": (lambda r: r.ends_right(8) and r.broad, {MASTERED}),
    "the last three right": (lambda r: r.ends_right(3), {CLOSE, MASTERED}),
    "the last three wrong": (lambda r: r.wrong[-3:].all(), {NEEDS_HELP}),
    "a third or less right, and the last wrong": (lambda r: r.right.mean() <= 1 / 3 and r.wrong[-1], {NEEDS_HELP}),
    "fewer than two of the last three right": (lambda r: r.right[-3:].sum() < 2, {NEEDS_HELP, CLOSE}),
    "half or less right, and not the last five": (
        lambda r: r.right.mean() <= 0.5 and not r.ends_right(5),
        {NEEDS_HELP, CLOSE},
    ),
    "stuck on a problem": (lambda r: r.failing, {NEEDS_HELP, CLOSE}),
    "too few problems without hints": (lambda r: not r.broad, {NEEDS_HELP, CLOSE}),
}


@pytest.mark.parametrize(("applies", "allowed"), RULES.values(), ids=RULES)
def test_each_rule_holds_whatever_the_proficiency(records, applies, allowed):
    levels = [record.level for record in records if applies(record)]
    assert len(levels) > 20
    assert set(levels) == allowed


def test_a_status_is_the_allowed_one_nearest_to_the_proficiencys_own(records):
    for record in records:
        allowed = {NEEDS_HELP, CLOSE, MASTERED}.intersection(
            *(levels for applies, levels in RULES.values() if applies(record))
        )
        own = NEEDS_HELP + sum(100 * record.proficiency >= threshold for threshold in record.criterion[:2])
        assert record.level == min(allowed, key=lambda level: abs(level - own))
        assert record.level == own or record.rule != Rule.NONE


@pytest.mark.parametrize(
    ("score", "level"), [(0.9, MASTERED), (0.1 * 7 + 0.1, MASTERED), (0.7, CLOSE), (0.5, NEEDS_HELP), (0, NEEDS_HELP)]
)
def test_twelve_equal_marks_read_as_a_teacher_would_read_one(score, level):
    assert judged([score] * 12).level == level
    assert progress_after([score] * 12)["proficiency"] == pytest.approx(score, abs=0.12)


@pytest.mark.parametrize(
    ("marks", "columns"),
    [
        pytest.param("1" * 12, {"problem": 1}, id="one question"),
        pytest.param("1" * 12, {"problem": [1, 2] * 6}, id="two questions"),
        pytest.param("1" * 12, {"hints": 1}, id="all hinted"),
        pytest.param("000" + "1" * 12, {"hints": [0] * 3 + [1] * 12}, id="right only with hints"),
        pytest.param("00" + "1" * 12, {"problem": [1, 2] + [3] * 12}, id="right only on one question"),
        pytest.param("11" + "0" * 20 + "1" * 8, {"hints": [0] * 22 + [3] * 8}, id="a recovery with hints"),
        pytest.param("1" + "0" * 10 + "1" * 8, {"problem": [*range(11)] + [5] * 8}, id="a recovery on one question"),
    ],
)
def test_hints_and_repeats_cannot_earn_mastered_alone(marks, columns):
    assert judged(marks, **columns)[:3:2] == (CLOSE, Rule.TOO_NARROW)


def test_rows_that_name_no_problem_can_earn_mastered():
    assert judged("1111", problem=HIDDEN).level == MASTERED


@pytest.mark.parametrize(("marks", "leaning"), [("0", NEEDS_HELP), ("00", NEEDS_HELP), ("01", CLOSE), ("11", MASTERED)])
def test_an_early_cell_has_a_leaning_and_no_status(marks, leaning):
    assert judged(marks)[:2] == (Level.TOO_EARLY, leaning)


@pytest.mark.parametrize(
    ("marks", "columns", "stuck"),
    [
        pytest.param("0" * 25, {"problem": 1, "attempt_number": 0}, True, id="25 tries"),
        pytest.param("0" * 5, {"problem": 1, "attempt_number": range(1, 6)}, True, id="five numbered tries"),
        pytest.param("0" * 5, {"problem": HIDDEN, "attempt_number": range(1, 6)}, True, id="at an unnamed problem"),
        pytest.param("0" * 5, {"problem": 1}, True, id="on five days"),
        pytest.param([0.25] * 6, {"problem": [1, 2] * 3, "attempt_number": 0, "time": 0}, True, id="two in turn"),
        pytest.param(
            "1111" + "0" * 5, {"problem": [1, 2, 3, 4] + [5] * 5, "attempt_number": 0}, True, id="after a good start"
        ),
        pytest.param("0" * 4, {"problem": 1, "attempt_number": 0}, False, id="four tries"),
        pytest.param("0" * 24 + "1", {"problem": 1, "attempt_number": 0}, False, id="solved in the end"),
        pytest.param([0.9] * 9, {"problem": 1, "attempt_number": 0}, False, id="polishing a good mark"),
        pytest.param("0" * 9, {}, False, id="nine problems"),
        pytest.param("0" * 10, {}, True, id="ten problems"),
    ],
)
def test_who_is_stuck(marks, columns, stuck):
    assert judged(marks, **columns).stuck == stuck
