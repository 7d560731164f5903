"""Sends the public signals for live answers, whichever path scored them."""

from collections.abc import Callable, Mapping

from kt_plugin import signals
from kt_plugin.engine.state import State
from kt_plugin.engine.status import Criterion, Level, judge
from kt_plugin.models import Attempt, Flag, Pending, Skill, Student, StudentState, sql
from kt_plugin.models.status import criterion_of
from kt_plugin.services.states.store import Scored

# Gives the students' states without their live answers. It can cost a replay, so it is called only for a listener.
Before = Callable[[], Mapping[int, State]]


def announce(scored: Scored, before: Before) -> None:
    listened = (
        signals.attempt_scored.has_listeners(Attempt)
        or signals.carelessness_flagged.has_listeners(Flag)
        or signals.skill_mastered.has_listeners(Student)
    )
    if listened and (live := scored.stored["id"][scored.stored["pending"] == Pending.LIVE].tolist()):
        sql.after_commit(_send, live, scored, before)


def _send(live: list[int], scored: Scored, before: Before) -> None:
    found = Attempt.objects.select_related("student__course", "problem", "flag").in_bulk(live)
    attempts = [found[pk] for pk in live if pk in found]
    for attempt in attempts:
        signals.attempt_scored.send_robust(Attempt, attempt=attempt, probability=attempt.probability)
        if hasattr(attempt, "flag"):
            signals.carelessness_flagged.send_robust(Flag, flag=attempt.flag, attempt=attempt)
    if signals.skill_mastered.has_listeners(Student):
        earlier = before()
        for student in dict.fromkeys(attempt.student for attempt in attempts):
            theirs = [attempt for attempt in attempts if attempt.student_id == student.pk and not attempt.retry]
            _send_mastered(student, theirs, earlier.get(student.pk, State.empty()), scored.replay.states[student.pk])


def _mastered(state: State, criterion: Criterion) -> dict[int, dict[str, float]]:
    progress = state.progress()
    rows = progress[judge(progress, criterion).level == Level.MASTERED][["skill", "mastery", "proficiency"]]
    return {skill: {"mastery": mastery, "proficiency": proficiency} for skill, mastery, proficiency in rows.tolist()}


def _not_yet_announced(student: Student, skills: set[int], state: State) -> list[int]:
    """Other work can move a skill back and forth across the line. It is news only once for the same attempts on it."""
    attempts = dict(state.progress()[["skill", "attempts"]].tolist())
    stored = StudentState.objects.filter(pk=student.pk)
    announced = stored.values_list("announced", flat=True).first() or {}
    news = [skill for skill in skills if announced.get(str(skill)) != attempts[skill]]
    stored.update(announced=announced | {str(skill): attempts[skill] for skill in news})
    return news


def _send_mastered(student: Student, attempts: list[Attempt], before: State, after: State) -> None:
    """With the latest attempt on the skill or, where work on other skills tipped it over, the latest of all."""
    criterion = criterion_of(student.course)
    mastered = _mastered(after, criterion)
    if not (attempts and (new := mastered.keys() - _mastered(before, criterion).keys())):
        return
    for skill in Skill.objects.filter(pk__in=_not_yet_announced(student, new, after)).order_by("pk"):
        problems = set(skill.problems.filter(pk__in={a.problem_id for a in attempts}).values_list("pk", flat=True))
        attempt = next((a for a in reversed(attempts) if a.problem_id in problems), attempts[-1])
        signals.skill_mastered.send_robust(Student, student=student, skill=skill, attempt=attempt, **mastered[skill.pk])
