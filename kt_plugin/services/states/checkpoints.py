"""Takes in answers that sort before one dated ahead, by going back to the state as it was before that one."""

import time
from contextlib import suppress

import numpy as np

from kt_plugin.engine.replay import Replay, advance
from kt_plugin.engine.state import SKILL, State, UnreadableState
from kt_plugin.models import ErrorScore, StudentState
from kt_plugin.models.log import as_answers, catalog_for, read_since
from kt_plugin.models.versions import load_model
from kt_plugin.services.states import store
from kt_plugin.services.states.store import Locked, Scored


def is_ahead(state: State) -> bool:
    return state.end[0] > time.time()


def _checkpoint(student: int, pending: np.ndarray) -> State:
    """The start of the log serves where there is none, or where an answer sorts before it."""
    stored = StudentState.objects.filter(pk=student).values_list("checkpoint", flat=True).get()
    with suppress(UnreadableState):
        if stored and (state := State.from_bytes(stored)).can_append(pending):
            return state
    return State.empty()


def resume(row: Locked, state: State, pending: np.ndarray) -> Scored | None:
    """Score the pending answers and those after them, and move the checkpoint up to now. None if it takes a replay."""
    student, model = row.student, load_model(row.version)
    start = _checkpoint(student, pending)
    tail = read_since(student, *start.end)
    tail = tail[start.is_followed_by(tail)]
    if start.answers + len(tail) != state.answers + len(pending) or not start.can_append(pending):
        return None
    past, ahead = np.split(as_answers(tail), [np.logical_and.accumulate(~(tail["time"] > time.time())).sum()])
    catalog = catalog_for(tail)
    first = advance(model, catalog, past, {student: start})
    checkpoint = first.states.get(student, start)
    second = advance(model, catalog, ahead, {student: checkpoint})

    StudentState.objects.filter(pk=student).update(checkpoint=checkpoint.to_bytes())
    store.clear_scores(tail["id"].tolist())
    store.clear_flags(tail["id"].tolist())
    awaiting_slips = np.frombuffer(start.skills, SKILL)["error_id"]
    ErrorScore.objects.filter(pk__in=awaiting_slips[awaiting_slips > 0].tolist()).update(contextual_slip=None)
    trace, slips = np.concatenate([first.trace, second.trace]), np.concatenate([first.slips, second.slips])
    return Scored(tail, Replay(first.states | second.states, trace, slips), row.version, row.epoch)
