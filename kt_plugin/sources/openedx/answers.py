"""Brings attempts into step with the platform's marks: for one learner and block as they change, or for a course."""

import logging
from collections import Counter
from collections.abc import Collection
from itertools import count
from typing import Any, NamedTuple

from opaque_keys.edx.keys import LearningContextKey, UsageKey

from kt_plugin.errors import InvalidInput
from kt_plugin.models import Alias, Attempt, sql
from kt_plugin.models.host import Account
from kt_plugin.models.routing import on_primary
from kt_plugin.services import courses
from kt_plugin.services.attempts import mirroring, placing
from kt_plugin.services.attempts.answer import Answer
from kt_plugin.services.attempts.mirroring import Stored
from kt_plugin.services.states import rebuilding
from kt_plugin.sources.openedx import reruns, scores
from kt_plugin.sources.openedx.outline import Outline, clean_title, key_of
from kt_plugin.sources.openedx.platform import course_key

logger = logging.getLogger("kt_plugin")

# Every saved state of theirs in the course is in memory at once.
LEARNERS_AT_ONCE = 25


class Differences(NamedTuple):
    answers: list[Answer]
    # By origin.
    stored: dict[str, Stored]
    withdrawn: dict[str, Stored]
    blocks: set[Any]
    unreadable: int


@on_primary()
def follow(user: int, course: str, block: str) -> None:
    """It reads the marks as they now stand, so it may run twice, late or out of turn."""
    context: Any = LearningContextKey.from_string(course)
    if course_key(context):
        _counts, students = _sync(Outline(context), [user], UsageKey.from_string(block).map_into_course(context))
        rebuilding.refresh(students)


@on_primary()
def load(course: Any) -> Counter[str]:
    """Add and change a course's attempts as history. Returns how many were "added", "changed" and "unreadable"."""
    outline, total = Outline(course), Counter[str]()
    for users in sql.batches(scores.users_with_scores(course), LEARNERS_AT_ONCE):
        total += _sync(outline, users, None)[0]
    return total


def _sync(outline: Outline, users: Collection[int], block: Any) -> tuple[Counter[str], set[int]]:
    """With no `block`, it is history. Also returns the students who are still to be replayed."""
    past, tries = block is None, count()
    found = _compare(outline.course, users, block)
    counts = Counter(unreadable=found.unreadable)
    if found.answers or (past and found.blocks):
        outline.describe(reruns.ensure_course(str(outline.course)), found.blocks)

    def store() -> tuple[Counter[str], set[int]]:
        latest, retried = found, next(tries) > 0
        if retried or found.withdrawn or any(each.origin in found.stored for each in found.answers):
            # The platform is read again under the lock, so the last of two writers writes the latest marks.
            courses.lock_courses(each.course for each in found.stored.values())
            latest = _compare(outline.course, users, block)
        planned = mirroring.plan(latest.answers, latest.stored, past=past, retried=retried)
        students = mirroring.write(planned, latest.withdrawn, past=past)
        return counts + Counter(added=len(planned.new), changed=len(planned.changed)), students

    return sql.retrying(store) if found.answers or found.withdrawn else (counts, set())


def _compare(course: Any, users: Collection[int], block: Any) -> Differences:
    """Only a live change withdraws anything: an old course's rows may have been archived."""
    names = scores.learners(course, users)
    ours = [known_as for user in names if block for known_as in _origins(scores.origin(user, block))]
    read = scores.read(course, names, block)
    stored = mirroring.find({*read.scores, *ours})
    answers, unreadable = [], read.unreadable
    for known_as, score in sorted(read.scores.items(), key=lambda each: (each[1].time, each[1].number or 0)):
        was, digest = stored.get(known_as), round(score.mark * 1e9)
        if was and was.digest == digest:
            continue
        given: dict[str, Any] = {"course": str(course), "student": Account(score.user), "problem": key_of(score.block)}
        given |= {"student_name": clean_title(names[score.user]), "score": score.mark, "attempt_number": score.number}
        try:
            # A new mark leaves the answer where it was in the student's log.
            answers.append(
                Answer.of(given | {"timestamp": None if was else score.time}, origin=known_as, digest=digest)
            )
        except InvalidInput as refusal:
            logger.error("An answer to %s was left out. %s", score.block, refusal)
            unreadable += 1
    erased = placing.were_erased(answers, courses.find_courses([str(course)])) if answers else []
    gone = {each for each in ours if each not in read.scores and not each.startswith(read.kept)}
    return Differences(
        [each for each, is_erased in zip(answers, erased, strict=True) if not is_erased],
        stored,
        {each: stored[each] for each in gone & stored.keys()},
        {score.block for score in read.scores.values()},
        unreadable,
    )


def _origins(start: str) -> list[str]:
    """`startswith` is LIKE BINARY on MySQL, which reads the whole index."""
    found = (model.objects.filter(origin__istartswith=start) for model in (Attempt, Alias))
    origins = (each for records in found for each in records.values_list("origin", flat=True))
    return [each for each in origins if each and each.startswith(start)]
