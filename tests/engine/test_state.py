import numpy as np
import pytest

from kt_plugin.engine.log import in_order
from kt_plugin.engine.model import Model
from kt_plugin.engine.replay import advance
from kt_plugin.engine.state import State

from .builders import answers_of, catalog_of

CATALOG = catalog_of({1: [9], 2: [4], 3: []})


def state_after(answers):
    return advance(Model.default(), CATALOG, in_order(answers)).states[1]


def test_a_newcomer_has_nothing_to_show():
    state = State.from_bytes(State.empty().to_bytes())
    assert (state.attempts, state.right, len(state.progress())) == (0, 0, 0)
    assert np.isnan(state.last_time)


def test_progress_has_a_row_for_each_practised_skill_and_none_for_untagged_problems():
    state = state_after(answers_of("11001", problem=[1, 1, 2, 1, 3], time=[1, 2, 3, 4, 5]))
    columns = ["skill", "attempts", "right", "last_time"]
    assert state.progress()[columns].tolist() == [(4, 1, 0, 3), (9, 3, 2, 4)]
    assert state.progress()["first_marks"][1, :3].tolist() == [100, 100, 0]
    assert state.progress()["recent_marks"][1, :3].tolist() == [0, 100, 100]
    assert (state.attempts, state.right, state.last_time) == (5, 3, 5)


def test_a_state_survives_storage():
    state = state_after(answers_of("101", problem=[1, 2, 3]))
    assert State.from_bytes(memoryview(state.to_bytes())) == state


def test_any_cut_or_changed_byte_is_refused():
    stored = state_after(answers_of("101", problem=[1, 2, 3])).to_bytes()
    for at in range(len(stored)):
        for damaged in (stored[:at], stored[:at] + bytes([stored[at] ^ 1]) + stored[at + 1 :]):
            with pytest.raises(ValueError, match="stored state"):
                State.from_bytes(damaged)


@pytest.mark.parametrize(
    ("time", "arrival", "expected"),
    [(20, 9, True), (10, 9, True), (np.nan, 9, True), (20, 3, True), (9, 9, False), (10, 3, False), (10, 5, False)],
)
def test_an_answer_can_be_appended_unless_it_is_late_or_already_in(time, arrival, expected):
    assert state_after(answers_of("1", time=10, id=5)).can_append(answers_of("1", time=time, id=arrival)) is expected


def test_whatever_can_be_appended_leaves_the_order_of_the_whole_log():
    random, appended = np.random.default_rng(0), 0
    for _ in range(400):
        answers = answers_of("1010", id=random.permutation(4), time=random.choice([np.nan, 1, 2, 3], 4))
        old, new = in_order(answers[:2]), in_order(answers[2:])
        if state_after(old).can_append(new):
            appended += 1
            assert in_order(answers)["id"].tolist() == [*old["id"], *new["id"]]
    assert appended > 30
