"""A state in another layout, or a damaged one, is replayed by whatever meets it first."""

from contextlib import nullcontext
from unittest import mock

import pytest
from django.db import transaction

from kt_plugin import api
from kt_plugin.engine.state import LAYOUT
from kt_plugin.models import StudentState, sql
from kt_plugin.services import workers
from tests.classes import answer, assert_equals_replay, run

pytestmark = pytest.mark.usefixtures("live")

WHO = {"course": "c", "student": "s"}
READS = {
    "mastery": lambda: api.mastery(**WHO),
    "predict": lambda: api.predict(**WHO, skill="add").probability,
    "export": lambda: run("kt_export", "skills", "--course", "c"),
}


def in_another_layout(stored):
    return b"\0" * len(LAYOUT) + bytes(stored)[len(LAYOUT) :]


def spoil(change=in_another_layout):
    state = StudentState.objects.get()
    StudentState.objects.update(progress=change(state.progress), memory=change(state.memory))


@pytest.mark.parametrize("change", [in_another_layout, lambda stored: bytes(stored)[:-1]])
@pytest.mark.parametrize("read", READS.values(), ids=READS)
def test_a_read_gives_the_right_figures_and_mends_the_state(read, change):
    answer("1101")
    expected = read()
    spoil(change)
    assert read() == expected
    assert_equals_replay()


@pytest.mark.parametrize("read", READS.values(), ids=READS)
def test_inside_a_transaction_a_read_writes_nothing_until_the_commit(read):
    answer("1101")
    expected = read()
    spoil()
    with transaction.atomic():
        assert read() == expected
        assert not bytes(StudentState.objects.get().memory).startswith(LAYOUT)
    assert_equals_replay()


def test_a_read_does_not_wait_for_a_worker(monkeypatch):
    answer("1101")
    expected = api.mastery(**WHO)
    spoil()
    monkeypatch.setattr("kt_plugin.services.states.rebuilding.LONG_REPLAY", 0)
    monkeypatch.setattr(workers, "available", lambda: True)
    with mock.patch.object(workers, "send", return_value=True) as queued:
        assert api.mastery(**WHO) == expected
    assert queued.call_count == 1


@pytest.mark.parametrize("in_transaction", [False, True])
def test_one_with_no_attempts_left_is_a_newcomers(in_transaction):
    answer("1")
    spoil()
    sql.execute("DELETE FROM kt_plugin_attempt")
    with transaction.atomic() if in_transaction else nullcontext():
        assert READS["predict"]() == api.predict(course="c", student="new", skill="add").probability
        assert api.mastery(**WHO) == {}


def test_the_next_answer_replays_it(heard):
    answer("1111")
    spoil()
    answer("1", start=4)
    assert_equals_replay()
    assert len(heard["skill_mastered"]) == 1


def test_the_nightly_job_replays_it_with_no_new_data():
    answer("1101")
    run("kt_train")
    assert "no new answers" in run("kt_train")
    spoil()
    run("kt_train")
    assert_equals_replay()
