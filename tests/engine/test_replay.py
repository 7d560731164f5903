"""Properties of the one step, on logs with some of everything."""

from functools import partial

import numpy as np
import pytest

from kt_plugin.engine.model import Model
from kt_plugin.engine.replay import advance
from kt_plugin.engine.state import State

from . import builders
from .builders import MIXED, assert_same_records, mixed_model

mixed_log = partial(builders.mixed_log, partial_share=0.2)

PREDICTIONS = ["probability", "bkt", "pfa", "eikt", "mastery"]

pytestmark = [pytest.mark.parametrize("seed", range(3)), pytest.mark.parametrize("make", [Model.default, mixed_model])]


def test_plain_equals_compiled(make, seed):
    plain, compiled = (advance(make(), MIXED, mixed_log(seed), compiled=mode) for mode in (False, True))
    assert plain.states == compiled.states
    assert_same_records(plain.trace, compiled.trace)
    assert_same_records(plain.slips, compiled.slips)


def test_live_equals_replay(make, seed):
    model, answers, stored, steps = make(), mixed_log(seed), {}, []
    for answer in np.split(answers, len(answers)):
        student = int(answer["student"][0])
        state = State.from_bytes(stored.get(student, State.empty().to_bytes()))
        steps.append(advance(model, MIXED, answer, {student: state}))
        stored[student] = steps[-1].states[student].to_bytes()
    whole = advance(model, MIXED, answers, compiled=True)
    assert stored == {student: state.to_bytes() for student, state in whole.states.items()}
    assert_same_records(np.concatenate([step.trace for step in steps]), whole.trace)
    assert_same_records(np.concatenate([step.slips for step in steps]), whole.slips)


def test_a_log_cut_into_batches_gives_the_same_replay(make, seed, monkeypatch):
    model, answers = make(), mixed_log(seed, students=9, length=20)
    whole = advance(model, MIXED, answers, compiled=True)
    monkeypatch.setattr("kt_plugin.engine.step.BATCH", 30)
    batched = advance(model, MIXED, answers, compiled=True)
    assert batched.states == whole.states
    assert_same_records(batched.trace, whole.trace)


def test_how_an_answer_went_changes_no_prediction_for_it_before_it_or_for_another_student(make, seed):
    model, answers = make(), mixed_log(seed)
    before = advance(model, MIXED, answers).trace
    for row in np.random.default_rng(seed).choice(np.flatnonzero(~before["retry"][:25]), 3):
        changed = answers.copy()
        changed["score"][row], changed["duration"][row], changed["hints"][row] = answers["score"][row] < 0.5, 2, 5
        after = advance(model, MIXED, changed).trace
        later = (answers["student"] == answers["student"][row]) & (np.arange(len(answers)) > row)
        assert_same_records(before[PREDICTIONS][~later], after[PREDICTIONS][~later], tolerance=1e-12)
        assert not np.allclose(before["probability"][later], after["probability"][later], equal_nan=True)


def test_every_attempt_gets_probabilities_and_only_errors_get_scores(make, seed):
    answers = mixed_log(seed)
    untouched = answers.tobytes()
    trace = advance(make(), MIXED, answers).trace
    attempts = trace[~trace["retry"]]
    for name in ("probability", "bkt", "pfa", "eikt"):
        assert ((attempts[name] > 0) & (attempts[name] < 1)).all()
    others = trace[(answers["score"] > 0.5) | trace["retry"]]
    assert np.isnan([others["known"], others["bkfc"], others["ml_slip"]]).all()
    assert not others["flag"].any()
    assert np.isnan(trace["mastery"][answers["problem"] == 0]).all()
    assert answers.tobytes() == untouched


def test_no_answers_change_nothing(make, seed):
    replay = advance(make(), MIXED, mixed_log(seed)[:0], {1: State.empty()})
    assert (replay.states, len(replay.trace), len(replay.slips)) == ({}, 0, 0)
