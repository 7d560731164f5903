"""Attempts that mirror a host's records, each known by its `origin`. Write inside a transaction."""

from collections.abc import Iterable
from typing import NamedTuple

from django.db.models import QuerySet

from kt_plugin.models import Alias, Attempt, sql
from kt_plugin.models.attempts import write_marks
from kt_plugin.services.attempts import placing, writing
from kt_plugin.services.attempts.answer import Answer, Placed
from kt_plugin.services.states import store


class Stored(NamedTuple):
    attempt: int
    course: int
    student: int
    digest: int
    # A merge dropped the row's own attempt, as the twin of this one.
    is_alias: bool


class Plan(NamedTuple):
    new: list[Placed]
    changed: list[tuple[Stored, Placed]]


def find(origins: Iterable[str]) -> dict[str, Stored]:
    found: dict[str, Stored] = {}
    for batch in sql.batches(origins):
        wanted = f"origin IN ({','.join(['%s'] * len(batch))})"
        query = f"""SELECT origin, id, course_id, student_id, origin_digest, 0 FROM kt_plugin_attempt WHERE {wanted}
            UNION ALL SELECT x.origin, a.id, a.course_id, a.student_id, x.origin_digest, 1
            FROM kt_plugin_alias x JOIN kt_plugin_attempt a ON a.id = x.attempt_id WHERE x.{wanted}"""
        found |= {row[0]: Stored(*row[1:]) for row in sql.fetch(query, batch * 2)}
    return found


def plan(answers: list[Answer], stored: dict[str, Stored], *, past: bool, retried: bool) -> Plan:
    """For answers that are new or differ. A first try may have clashed with an import that brought the same event."""
    placed = _place(answers, past)
    changed = [(stored[each.answer.origin], each) for each in placed if each.answer.origin in stored]
    new = [each for each in placed if each.answer.origin not in stored]
    if retried:
        events = [(each.course_id, each.answer.event_id) for each in new]
        taken = set(sql.rows_for_pairs(Attempt.objects.all(), "course", "event_id", events))
        new = [each for each, event in zip(new, events, strict=True) if event not in taken]
    return Plan(new, changed)


def write(planned: Plan, withdrawn: dict[str, Stored], *, past: bool) -> set[int]:
    """Returns the students who were marked stale, and are still to be replayed."""
    students = writing.change({was.attempt: each for was, each in planned.changed if not was.is_alias})
    regraded, apart = _follow_aliases([pair for pair in planned.changed if pair[0].is_alias])
    students |= regraded | _withdraw(withdrawn)
    new = planned.new + apart
    if past:
        return students | writing.add_past(new)
    writing.add_live([each.answer.as_attempt(**each.ids) for each in new])
    return students


def _place(answers: list[Answer], past: bool) -> list[Placed]:
    if len(answers) == 1 and not past and (usual := placing.place_quickly(answers[0], placing.HOST)):
        return [usual]
    return [each for each in placing.place(answers, past=past) if isinstance(each, Placed)] if answers else []


def _follow_aliases(changed: list[tuple[Stored, Placed]]) -> tuple[set[int], list[Placed]]:
    """The twin takes a new mark. Also returns the rows that are twins no longer, and so are new answers."""
    students, apart = {was.student for was, _each in changed}, []
    store.mark_stale(students)
    for was, each in changed:
        alias, time = Alias.objects.filter(origin=each.answer.origin), each.answer.details["timestamp"]
        if Attempt.objects.filter(pk=was.attempt, **each.ids, **({"timestamp": time} if time else {})).exists():
            alias.update(origin_digest=each.answer.origin_digest)
            write_marks({was.attempt: each.answer.score or float(each.answer.correct)})
        else:
            alias.delete()
            apart.append(each)
    return students, apart


def _withdraw(stored: dict[str, Stored]) -> set[int]:
    """An attempt whose twin is still there becomes that one's."""
    sql.delete_among(Alias.objects, "origin", (origin for origin, was in stored.items() if was.is_alias))
    going = {was.attempt for was in stored.values() if not was.is_alias}
    for attempts in sql.batches(going):
        for alias in Alias.objects.filter(attempt__in=attempts):
            if alias.attempt_id in going:
                going.remove(alias.attempt_id)
                ids = {name: getattr(alias, name) for name in ("event_id", "origin", "origin_digest")}
                QuerySet.update(Attempt.objects.filter(pk=alias.attempt_id), **ids)
                alias.delete()
    return writing.remove(going)
