"""Takes new attempts into their students' states."""

import logging
from collections import defaultdict
from collections.abc import Collection

import numpy as np

from kt_plugin.engine.replay import advance
from kt_plugin.engine.state import State, UnreadableState
from kt_plugin.models import Attempt, Pending, sql
from kt_plugin.models.log import as_answers, read_pending
from kt_plugin.models.states import unpack_state
from kt_plugin.models.versions import load_model
from kt_plugin.services.states import rebuilding, store
from kt_plugin.services.states.announcements import announce
from kt_plugin.services.states.store import Locked, Scored

logger = logging.getLogger("kt_plugin")


def score(attempts: Collection[Attempt]) -> None:
    """Score committed attempts. If that fails they stay pending, for the student's next answer or the nightly job."""
    try:
        results, to_replay = _append({attempt.student_id for attempt in attempts})
        if to_replay:
            rebuilding.refresh(to_replay, may_compile=False)
        _tell_instances(attempts, results)
    except Exception:
        logger.exception("Could not score attempts %s. They are stored.", [attempt.pk for attempt in attempts][:20])


def _append(students: set[int]) -> tuple[list[Scored], list[int]]:
    """Step each state through its pending attempts. Also returns the students who need a whole replay instead."""
    results, to_replay = [], []
    with sql.atomic():
        locked = store.lock(students, with_memory=True)
        pending, catalog = read_pending(locked)
        by_model: dict[tuple[int | None, int], dict[int, State]] = defaultdict(dict)
        for student, row in locked.items():
            theirs = pending[pending["student"] == student]
            if not len(theirs):
                continue
            if (state := _state_before(theirs, row)) is None:
                to_replay.append(student)
            else:
                by_model[row.version, row.epoch][student] = state
        for (version, epoch), before in by_model.items():
            stored = pending if len(before) == len(locked) else pending[np.isin(pending["student"], list(before))]
            scored = Scored(stored, advance(load_model(version), catalog, as_answers(stored), before), version, epoch)
            store.write(scored)
            announce(scored, before.copy)
            results.append(scored)
    return results, to_replay


def _state_before(pending: np.ndarray, row: Locked) -> State | None:
    """The stored state, if these answers simply continue it."""
    if row.stale or (pending["pending"] != Pending.LIVE).any():
        return None
    try:
        state = unpack_state(row.memory)
    except UnreadableState as error:
        logger.info("Student %s will be replayed. %s", row.student, error)
        return None
    return state if state.can_append(as_answers(pending)) else None


def _tell_instances(attempts: Collection[Attempt], results: list[Scored]) -> None:
    """Spare the caller a `refresh_from_db`."""
    waiting = {attempt.pk: attempt for attempt in attempts}
    for scored in results:
        served = scored.replay.trace[["retry", "probability"]].tolist()
        for pk, (retry, probability) in zip(scored.stored["id"].tolist(), served, strict=True):
            if attempt := waiting.pop(pk, None):
                attempt.pending, attempt.retry, attempt.probability = Pending.NO, retry, None if retry else probability
    for batch in sql.batches(waiting):
        rows = Attempt.objects.using(sql.alias()).filter(pk__in=batch)
        for pk, pending, retry, probability in rows.values_list("pk", "pending", "retry", "probability"):
            waiting[pk].pending, waiting[pk].retry, waiting[pk].probability = pending, retry, probability
