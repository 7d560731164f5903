"""The policy for next problems, on records that are written out by hand."""

import numpy as np
import pytest

from benchmarks import learners
from benchmarks.sequencing import Ours, a_class, drive, early_repeats
from kt_plugin.engine.log import ANSWER, Catalog, ProblemFacts
from kt_plugin.engine.model import Model
from kt_plugin.engine.replay import advance
from kt_plugin.engine.review import DAY, review_times
from kt_plugin.engine.sequencing import (
    HISTORY,
    Candidate,
    Learner,
    Plan,
    Reason,
    Step,
    Syllabus,
    deal,
    practice_set,
    rank_problems,
)
from kt_plugin.engine.state import State
from kt_plugin.engine.status import Criterion, judge
from kt_plugin.engine.usual_order import usual_places

MASTERED, WEAK, STUCK, BEGUN = "1" * 8, "000", "0" * 10, "1"


def history_of(rows):
    """From the problem, skill, time and score of each answer."""
    return np.array([(n, 1, *row, False) for n, row in enumerate(rows, 1)], HISTORY)


def learner(*runs, later=60):
    """Each run is a skill and its marks. The answers are a minute apart, on problems numbered from 0."""
    marks = [(skill, int(mark)) for skill, some in runs for mark in some]
    history = history_of((n, skill, 60 * n, mark) for n, (skill, mark) in enumerate(marks))
    answers = np.array([(n + 1, 1, n, 60 * n, mark, np.nan, 0, -1) for n, (_, mark) in enumerate(marks)], ANSWER)
    catalog = Catalog.of(ProblemFacts(n, (skill,)) for n, (skill, _) in enumerate(marks))
    rows = (advance(Model.default(), catalog, answers).states[1] if marks else State.empty()).progress()
    return Learner.of(rows, judge(rows, Criterion()), history, 60 * (len(marks) - 1) + later)


def plan(*runs, order=(1, 2, 3), needs=None, exhausted=(), **when):
    steps = Plan(learner(*runs, **when), Syllabus(order, needs or {}, exhausted)).steps
    return ", ".join(f"{step.skill} {step.reason}" for step in steps)


def test_a_newcomer_gets_the_skills_in_order_and_none_whose_prerequisite_is_unmet():
    assert plan(order=[3, 1, 2]) == "3 new_skill, 1 new_skill, 2 new_skill"
    assert plan(needs={2: [1], 3: [1, 2]}) == "1 new_skill"
    assert plan((1, MASTERED), needs={2: [1], 3: [1, 2]}) == "2 new_skill"


def test_help_comes_first_then_the_skill_in_hand_then_reviews_and_new_skills():
    runs = (4, MASTERED), (3, WEAK), (5, BEGUN), (2, BEGUN)
    expected = "3 needs_help, 2 keep_going, 4 review, 5 keep_going, 1 new_skill"
    assert plan(*runs, order=[1, 2, 3, 4, 5], later=8 * DAY) == expected


def test_help_goes_back_to_the_earliest_unmastered_prerequisite():
    needs = {2: [1], 3: [2]}
    assert plan((3, WEAK), needs=needs) == "1 prerequisite, 3 needs_help"
    assert plan((1, MASTERED), (3, WEAK), needs=needs) == "2 prerequisite, 3 needs_help"


def test_a_prerequisite_that_cannot_be_offered_stands_for_its_own():
    assert plan(order=[1, 3], needs={2: [1], 3: [2]}) == "1 new_skill"
    assert plan(order=[3], needs={2: [1], 3: [2]}) == "3 new_skill"


def test_a_circle_of_prerequisites_leaves_something_to_do():
    assert plan((1, WEAK), order=[1, 2], needs={1: [2], 2: [1]}) == "2 prerequisite, 1 needs_help"
    assert plan(order=[1, 2], needs={1: [2], 2: [1]}) == "1 new_skill"


def test_a_skill_with_nothing_left_to_solve_goes_last_and_holds_nothing_up():
    assert plan((1, "11"), order=[1, 2], needs={2: [1]}, exhausted=[1]) == "2 new_skill, 1 keep_going"


def test_extra_practice_goes_round_the_mastered_skills():
    made = Plan(learner((2, MASTERED), (1, MASTERED), (3, MASTERED), (2, "1")), Syllabus([1, 2, 3], {}))
    assert (made.steps, [step.skill for step in made.extras()]) == ([], [1, 3, 2])


def test_a_stuck_student_is_moved_on_and_comes_back():
    assert plan((1, STUCK[1:])).startswith("1 needs_help")
    assert plan((1, STUCK), needs={2: [1]}) == "3 new_skill, 1 needs_help, 2 new_skill"
    assert plan((1, STUCK), (2, MASTERED), (3, "11")).startswith("3 keep_going, 1 needs_help")
    assert plan((1, STUCK), (2, MASTERED), (3, "101")).startswith("1 needs_help")
    assert plan((1, STUCK), later=DAY).startswith("1 needs_help")
    assert plan((1, STUCK + "1")).startswith("1 needs_help")


def test_a_student_stuck_on_a_skill_and_its_prerequisite_goes_back_to_the_prerequisite():
    runs = (1, STUCK), (3, STUCK), (2, STUCK)
    assert plan(*runs[::2], order=[1, 2], needs={2: [1]}, later=DAY) == "1 prerequisite, 2 needs_help"
    assert plan(*runs, (1, "0"), (4, MASTERED + "111"), needs={2: [1]}).startswith("3 needs_help")


def test_several_stuck_skills_take_turns_and_leave_room_for_others():
    assert plan((1, STUCK), (2, STUCK)).startswith("3 new_skill")
    assert plan((1, STUCK), (2, STUCK), order=[1, 2]) == "1 needs_help, 2 needs_help"
    assert plan((1, STUCK), (2, STUCK), (3, MASTERED + "111")) == "1 needs_help, 2 needs_help"


@pytest.mark.parametrize(
    ("answers", "due"),
    [
        ([(0, 1)], 7),
        ([(0, 1), (1, 1), (2, 1)], 9),
        ([(0, 1), (7, 1)], 21),
        ([(0, 1), (7, 1), (21, 1)], 49),
        ([(0, 1), (7, 1), (7, 1)], 21),
        ([(0, 1), (7, 1), (21, 0)], 22),
        ([(0, 1), (7, 1), (21, 0), (22, 1)], 29),
        ([(0, 1), (200, 1)], 380),
    ],
)
def test_the_gap_before_a_review_doubles_with_each_success(answers, due):
    rows = [(n, 1, (1000 + day) * DAY, score) for n, (day, score) in enumerate(answers)]
    others = [(98, 0, 0, 1), (99, 2, np.nan, 1)]
    assert review_times(history_of([*others, *rows])) == {0: 7 * DAY, 1: (1000 + due) * DAY}


def test_unseen_problems_come_first_and_solved_ones_only_when_there_are_none():
    made = Plan(learner((1, "1001"), later=DAY), Syllabus([1, 2, 3], {3: [2]}))
    seen = [Candidate(problem, [1], 0.1 * problem) for problem in range(4)]
    unseen = [Candidate(10, [1], 0.2), Candidate(11, [1], 0.8), Candidate(12, [1, 3], 0.7)]
    unseen.append(Candidate(13, [1, 2], 0.7))
    assert rank_problems(made, 1, seen + unseen, 0.7) == [11, 10, 13, 2, 1, 12]
    assert rank_problems(made, 1, seen, 0.7) == [2, 1, 3, 0]
    made.learner.tries[2] += 1
    assert rank_problems(made, 1, seen, 0.7) == [1, 2, 3, 0]
    assert rank_problems(Plan(learner((1, "1001")), Syllabus([1], {})), 1, seen, 0.7) == []


def test_a_list_gives_each_skill_its_turn_and_no_problem_twice():
    steps = [Step(1, Reason.NEEDS_HELP), Step(2, Reason.REVIEW), Step(3, Reason.NEW_SKILL)]
    problems = {1: [10, 11, 12, 13], 2: [10, 20, 21], 3: [30]}
    assert list(deal(steps, lambda step: problems[step.skill], 50)) == [10, 11, 12, 20, 30, 13, 21]
    assert list(deal(steps, lambda step: {1: [10, 11]}[step.skill], 2)) == [10, 11]


def test_a_group_gets_what_fewest_have_solved_and_what_suits_each_easiest_first():
    marks = np.array([[0.7, 0.4, 0.6, 0.75, 0.7], [0.7, 1.0, 0.6, 0.75, 0.7]])
    seen, solved = np.array([[[1, 0, 0, 0, 1], [0] * 5], [[1, 0, 0, 0, 0], [0] * 5]], bool)
    assert practice_set(marks, seen, solved, 0.7, 2).tolist() == [3, 2]
    assert set(practice_set(marks, seen, solved, 0.7, 4).tolist()) == {1, 2, 3, 4}


def test_the_usual_order_is_the_mean_place_with_unmet_skills_sharing_the_rest():
    students, skills = np.array([[7, 7, 7, 7, 3, 3, 5], [2, 2, 0, 1, 2, 0, 1]])
    assert usual_places(students, skills, 3) == pytest.approx([(2 + 2 + 2.5) / 3, (3 + 3 + 1) / 3, (1 + 1 + 2.5) / 3])


@pytest.mark.parametrize("kind", [learners.KINDS["With prerequisites"], learners.Kind(0, 0)], ids=["learns", "never"])
def test_driving_learners_starves_no_skill_and_repeats_no_solved_problem_early(kind):
    syllabus = learners.Syllabus.draw(np.random.default_rng(0))
    run = drive(Ours(2, Model.default(), syllabus), a_class(kind, syllabus, 0, range(2)), days=15)
    assert (sum(run.starved), early_repeats(run.answers)) == (0, 0)
