import numpy as np
import pytest

from kt_plugin.engine.log import Catalog, ProblemFacts
from kt_plugin.engine.model import Model
from kt_plugin.engine.predict import predict, predict_practised, predict_typical
from kt_plugin.engine.replay import advance
from kt_plugin.engine.state import State

from .builders import DAY, MIXED, MIXED_FACTS, answers_of, catalog_of, logit, mixed_log, mixed_model

MODELS = ("probability", "bkt", "pfa", "eikt")
NOW = 1.7e9 + 40 * DAY
either_model = pytest.mark.parametrize("make", [Model.default, mixed_model])


def states_under(model):
    return [*advance(model, MIXED, mixed_log(2)).states.values(), State.empty()]


@either_model
def test_the_prediction_just_before_an_answer_is_the_one_in_its_trace(make):
    model, answers, state = make(), mixed_log(1, students=1, length=80), State.empty()
    for row, traced in enumerate(advance(model, MIXED, answers, compiled=True).trace):
        if not traced["retry"]:
            found = predict(model, MIXED, [state], [answers["problem"][row]], answers["time"][row])
            assert [getattr(found, name)[0, 0] for name in MODELS] == pytest.approx([traced[name] for name in MODELS])
        state = advance(model, MIXED, answers[row : row + 1], {0: state}).states[0]


def test_a_whole_class_gets_what_each_student_would_alone(monkeypatch):
    model, problems = mixed_model(), [5, 0, 7, 1, 7]
    states = states_under(model)
    monkeypatch.setattr("kt_plugin.engine.predict.CELLS_AT_ONCE", 7)
    alone = [[predict(model, MIXED, [s], [p], NOW).probability.item() for p in problems] for s in states]
    assert predict(model, MIXED, states, problems, NOW).probability == pytest.approx(np.array(alone))


def test_a_typical_problem_is_predicted_as_a_brand_new_one_on_that_skill():
    model = mixed_model()
    states = states_under(model)
    typical = predict_typical(model, states, [11, 99], NOW)
    new = predict(model, catalog_of({500: [11], 501: [99]}), states, [500, 501], NOW)
    assert typical.probability == pytest.approx(new.probability)
    assert typical.provisional.tolist() == [[False, True]] * len(states)
    assert new.provisional.all()


def test_practised_skills_come_in_the_order_of_progress():
    model = mixed_model()
    states = states_under(model)[::-1]
    expected = [predict_typical(model, [state], state.progress()["skill"], NOW).probability[0] for state in states]
    assert predict_practised(model, states, NOW).probability == pytest.approx(np.concatenate(expected))


def test_no_students_or_no_problems_give_empty_predictions():
    assert predict(Model.default(), MIXED, [], [1, 2], NOW).probability.shape == (0, 2)
    assert predict_typical(Model.default(), [State.empty()], [], NOW).probability.shape == (1, 0)
    assert predict_practised(Model.default(), [], NOW).probability.shape == (0,)


def test_only_the_default_model_or_something_unseen_is_provisional():
    retagged = Catalog.of([*MIXED_FACTS[:3], ProblemFacts(3, (10, 99))])
    assert predict(mixed_model(), retagged, [State.empty()], [0, 2, 3], NOW).provisional.tolist() == [[0, 0, 1]]
    assert predict(Model.default(), MIXED, [State.empty()], [0, 2], NOW).provisional.all()


@either_model
def test_contributions_sum_to_the_prediction(make):
    model = make()
    found = predict(model, MIXED, states_under(model), range(12), NOW)
    for cell in np.ndindex(found.probability.shape):
        base, contributions, eikt_base, terms = found.explain(*cell)
        assert base + sum(part.log_odds for part in contributions) == pytest.approx(logit(found.probability[cell]))
        assert eikt_base + sum(term.log_odds for term in terms) == pytest.approx(logit(found.eikt[cell]))


@either_model
def test_a_newcomer_is_explained_by_the_problem_alone(make):
    explanation = predict(make(), MIXED, [State.empty()], [4], NOW).explain(0, 0)
    moves = dict(explanation.contributions)
    assert list(moves) == ["problem", "skill_history", "ability", "recent_form", "time_away"]
    assert list(moves.values())[1:] == pytest.approx([0] * 4, abs=1e-12)
    unvalued = [term.feature for term in explanation.eikt if term.value is None]
    assert unvalued == ["skill", "sr_profile", "df_profile"]


@either_model
def test_success_elsewhere_counts_as_ability_and_not_as_history_on_this_skill(make):
    model = make()
    state = advance(model, MIXED, answers_of("1" * 6, problem=[4, 8, 12, 16, 24, 28], time=NOW)).states[1]
    moves = dict(predict_typical(model, [state], [11], NOW).explain(0, 0).contributions)
    assert moves["ability"] > 0.2
    assert moves["skill_history"] == pytest.approx(0, abs=1e-12)


@either_model
@pytest.mark.parametrize(("marks", "sign"), [("010000", -1), ("111111", 1)])
def test_a_record_on_a_skill_counts_the_way_that_it_reads(make, marks, sign):
    model = make()
    state = advance(model, MIXED, answers_of(marks, problem=[4, 8, 12, 16, 24, 28], time=NOW)).states[1]
    moves = dict(predict_typical(model, [state], [10], NOW).explain(0, 0).contributions)
    assert sign * moves["skill_history"] > 0.2


def test_how_long_the_coming_answer_takes_changes_no_prediction():
    model = mixed_model()
    state = states_under(model)[0]
    pauses = (-DAY, 0, 3, 300)
    assert len({predict(model, MIXED, [state], [7], state.last_time + s).probability.item() for s in pauses}) == 1


def test_a_break_longer_than_any_in_training_counts_as_the_longest():
    model = mixed_model()
    found = [predict_practised(model, states_under(model), NOW + days * DAY).probability for days in (400, 4000)]
    assert found[0] == pytest.approx(found[1])


def test_with_no_training_each_right_answer_raises_the_prediction_and_each_error_lowers_it():
    catalog = catalog_of({problem: [5] for problem in range(8)})
    good, bad = (advance(Model.default(), catalog, answers_of(mark * 8, problem=range(8))).trace for mark in "10")
    assert (np.diff(good["probability"]) > 0).all()
    assert (np.diff(bad["probability"]) < 0).all()
