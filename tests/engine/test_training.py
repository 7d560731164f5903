import numpy as np
import pytest

from kt_plugin.engine.fitting import network
from kt_plugin.engine.log import Catalog, in_order
from kt_plugin.engine.metrics import scores
from kt_plugin.engine.model import BKT_FIELDS, Model
from kt_plugin.engine.predict import predict, predict_typical
from kt_plugin.engine.replay import advance
from kt_plugin.engine.simulate import simulate
from kt_plugin.engine.state import State
from kt_plugin.engine.training import fit
from kt_plugin.offline.logs import EncodedLog

from .builders import (
    DAY,
    MIXED,
    MIXED_FACTS,
    answers_of,
    assert_same_records,
    catalog_of,
    mixed_log,
    mixed_model,
)
from .test_bkt import assert_believable


def loss(model, catalog, answers):
    trace = advance(model, catalog, answers, compiled=True).trace
    return scores(answers["score"][~trace["retry"]], trace["probability"][~trace["retry"]])["log_loss"]


def test_the_simulators_parameters_are_recovered():
    simulation = simulate(students=2000, skills=3, answers_per_skill=12, rushed_share=0)
    log = EncodedLog.of(simulation.log)
    rows = {
        row["skill"]: row for row in fit(log.catalog, log.answers, models=["bkt"], carelessness=False).describe()["bkt"]
    }
    for key, truth in simulation.skills.iterrows():
        fitted = rows[log.content.skills[key]]
        assert {name: fitted[name] for name in BKT_FIELDS} == pytest.approx(truth.to_dict(), abs=0.035)


def test_the_same_log_gives_the_same_bytes():
    assert fit(MIXED, mixed_log(0, students=120, length=60)).to_bytes() == mixed_model().to_bytes()


def test_a_plain_fit_and_a_compiled_one_give_the_same_bytes(monkeypatch):
    stored = set()
    for compiled in (False, True):
        monkeypatch.setattr("kt_plugin.engine.training.worth_compiling", lambda _, compiled=compiled: compiled)
        stored.add(fit(MIXED, mixed_log(0, students=12)).to_bytes())
    assert len(stored) == 1


def test_the_values_of_ids_do_not_matter():
    def renamed(answers):
        answers = answers.copy()
        answers["student"], answers["problem"] = -(2**40) * answers["student"], 10**12 - 977 * answers["problem"]
        answers["id"] = 3 * answers["id"] + 50
        return in_order(answers)

    catalog = Catalog.of(
        facts._replace(id=10**12 - 977 * facts.id, skills=tuple(-skill for skill in facts.skills))
        for facts in MIXED_FACTS
    )
    model, student = fit(catalog, renamed(mixed_log(0, students=120, length=60))), mixed_log(1, students=1)
    expected = advance(mixed_model(), MIXED, student).trace
    assert_same_records(advance(model, catalog, renamed(student)).trace, expected, tolerance=1e-6)


@pytest.mark.parametrize(
    "answers",
    [
        pytest.param(answers_of(""), id="no answers"),
        pytest.param(answers_of("01", attempt_number=2), id="only retries"),
        pytest.param(answers_of("1", duration=5, time=0), id="one answer"),
        pytest.param(mixed_log(0, students=1), id="one student"),
        pytest.param(answers_of("1" * 90, student=np.arange(90) // 9, problem=4, duration=9), id="all right"),
        pytest.param(answers_of("0" * 90, student=np.arange(90) // 9, problem=4, duration=9), id="all wrong"),
        pytest.param(answers_of("011" * 30, student=np.arange(90) // 9, problem=0, duration=9), id="all untagged"),
        pytest.param(answers_of("1" * 3000 + "0" * 3000, problem=4), id="very long runs"),
    ],
)
def test_a_degenerate_log_gives_a_usable_model(answers):
    model = Model.from_bytes(fit(MIXED, answers).to_bytes())
    assert model.is_finite()
    for skill in model.skills:
        assert_believable(skill)
    trace = advance(model, MIXED, mixed_log(1)).trace
    for name in ("probability", "bkt", "pfa", "eikt"):
        assert ((trace[name] > 0) & (trace[name] < 1))[~trace["retry"]].all()


@pytest.mark.parametrize("students", [1, 3, 30])
def test_a_young_class_does_about_as_well_as_the_defaults_or_better(students):
    unseen = mixed_log(99, students=60)
    trained = np.mean([loss(fit(MIXED, mixed_log(seed, students)), MIXED, unseen) for seed in range(4)])
    assert trained < loss(Model.default(), MIXED, unseen) + (0.02 if students == 1 else 0)


def test_a_skill_with_little_data_stays_near_the_pooled_values():
    marks = "0000001" * 100 + "11"
    answers = answers_of(marks, student=np.arange(len(marks)) // 7, problem=[1] * 700 + [2] * 2)
    common, rare, pooled = fit(catalog_of({1: [5], 2: [6]}), answers).skills["prior"]
    assert common < pooled < rare < pooled + 0.2


def test_easiness_allows_for_who_attempted_the_problem():
    random = np.random.default_rng(0)
    strong = np.arange(400).repeat(21) % 2
    # Problems 20 and 21 are equally easy, but only weak students meet the one and strong students the other.
    problem = np.where(np.arange(len(strong)) % 21 == 20, 20 + strong, np.arange(len(strong)) % 21)
    correct = random.logistic(size=len(strong)) < 2 * strong - 1
    answers = answers_of(correct, student=np.arange(400).repeat(21), problem=problem)
    easiness = fit(catalog_of({problem: [5] for problem in range(22)}), answers).problems["easiness"]
    assert abs(easiness[21] - easiness[20]) < 0.7


def test_a_typical_problem_is_as_hard_as_the_only_problem_that_a_skill_has():
    problem = np.arange(8000) % 2
    correct = np.random.default_rng(0).random(8000) < np.where(problem, 0.9, 0.2)
    answers = answers_of(correct, student=np.arange(8000) // 4, problem=problem)
    model = fit(catalog_of({0: [5], 1: [6]}), answers)
    assert predict_typical(model, [State.empty()], [5, 6], np.nan).probability[0] == pytest.approx([0.2, 0.9], abs=0.05)


def test_problems_met_once_each_teach_the_blend_no_false_confidence():
    def coin_tosses(seed):
        correct = np.random.default_rng(seed).random(6000) < 0.5
        return answers_of(correct, student=np.arange(6000) // 20, problem=range(6000))

    catalog = catalog_of({problem: [problem % 3] for problem in range(6000)})
    assert loss(fit(catalog, coin_tosses(0)), catalog, coin_tosses(1)) < np.log(2) + 0.01


def test_forgetting_over_a_break_is_learned_and_explained_as_time_away():
    random = np.random.default_rng(0)
    away = random.random(3000) < 0.3
    time = np.where(away, 10 * DAY, 30).cumsum()
    answers = answers_of(random.random(3000) < np.where(away, 0.4, 0.8), student=np.arange(3000) // 30, time=time)
    catalog = catalog_of({1: [5]})
    model = fit(catalog, answers)
    state = advance(model, catalog, answers[:30]).states[0]
    soon, late = (predict_typical(model, [state], [5], state.last_time + s).explain(0, 0) for s in (0, 10 * DAY))
    assert dict(soon.contributions)["time_away"] == pytest.approx(0)
    assert dict(late.contributions)["time_away"] < -0.5


@pytest.mark.parametrize("trained_with", [True, False])
def test_times_and_durations_may_come_and_go_after_training(trained_with):
    def log(seed, students, timed):
        answers = mixed_log(seed, students, length=60)
        answers["attempt_number"] = 1
        if not timed:
            answers["time"] = answers["duration"] = np.nan
        return answers

    model = fit(MIXED, log(0, 120, trained_with), carelessness=False)
    as_trained, otherwise = (loss(model, MIXED, log(1, 50, timed)) for timed in (trained_with, not trained_with))
    assert otherwise == pytest.approx(as_trained, abs=0.005)


def test_parts_that_were_not_asked_for_keep_their_defaults():
    model = fit(MIXED, mixed_log(0), models=["bkt"], carelessness=False)
    assert set(model.fit_seconds) == {"evidence", "bkt"}
    assert (model.skills["gamma"] == Model.default().skills["gamma"]).all()
    assert (model.skills["learn"] != Model.default().skills["learn"]).all()


def test_a_sample_of_students_serves_for_a_long_log(monkeypatch):
    whole, unseen = mixed_model(), mixed_log(1, students=60)
    monkeypatch.setattr("kt_plugin.engine.fitting.examples.MOST_ANSWERS", 3000)
    sampled = fit(MIXED, mixed_log(0, students=120, length=60))
    assert (sampled.problems == whole.problems).all()
    assert 0 < abs(loss(sampled, MIXED, unseen) - loss(whole, MIXED, unseen)) < 0.01


def test_only_the_most_attempted_get_offsets_of_their_own(monkeypatch):
    monkeypatch.setattr(network, "MOST_OWN_ROWS", 3)
    assert network.network_rows(np.array([49, 50, 0]), np.zeros(3)).tolist() == [0, 1, 0]
    assert network.network_rows(np.array([900, 70, 70, 80, 60, 0]), np.zeros(6)).tolist() == [2, 0, 0, 1, 0, 0]


def test_the_network_learns_what_no_straight_line_can(monkeypatch):
    def log(seed):
        # On one skill an answer tends to repeat the one before, and on the other to reverse it.
        random, skill = np.random.default_rng(seed), np.arange(600)[:, None] % 2
        correct = (random.random((600, 15)) < np.where(skill, 0.85, 0.15)).cumsum(axis=1) % 2
        return answers_of(correct.ravel(), student=np.arange(600).repeat(15), problem=skill.repeat(15))

    catalog = catalog_of({0: [5], 1: [6]})
    with_network = loss(fit(catalog, log(0)), catalog, log(1))
    monkeypatch.setattr(network, "FEWEST_ATTEMPTS", 10**9)
    assert with_network < loss(fit(catalog, log(0)), catalog, log(1)) - 0.1


def test_double_submits_teach_nothing_about_a_problem_met_long_ago():
    random, problem = np.random.default_rng(0), np.tile(np.arange(60), 120)
    once = answers_of(
        random.random(7200) < 0.6, student=np.arange(120).repeat(60), problem=problem, time=30.0 * problem
    )
    answers = once.repeat(np.where(random.random(7200) < 0.004, 2, 1))
    answers["id"] = np.arange(len(answers))
    catalog = catalog_of({problem: [problem // 10] for problem in range(60)})
    model = fit(catalog, answers)
    states = list(advance(model, catalog, answers, compiled=True).states.values())
    chances = predict(model, catalog, states, range(50), 100 * DAY).probability
    assert 0.1 < chances.min() < chances.max() < 0.95
