"""Reads learners' marks from the platform's tables. Live answers and history are read alike, so they cannot double."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import datetime
from typing import Any, NamedTuple

from django.contrib.auth import get_user_model
from opaque_keys.edx.keys import UsageKey

from kt_plugin.models import sql
from kt_plugin.models.host import OPEN_EDX_ORIGIN
from kt_plugin.sources.openedx import platform, tries

logger = logging.getLogger("kt_plugin")


class Score(NamedTuple):
    user: int
    block: Any
    mark: float
    time: datetime
    # None for a block that keeps only its latest mark.
    number: int | None = None


class Reading(NamedTuple):
    # By origin.
    scores: dict[str, Score]
    # How the origins start of each problem whose state is still there, though its history may have been pruned.
    kept: tuple[str, ...]
    unreadable: int


def origin(user: int, block: Any, *rest: object) -> str:
    """Without the `rest`, how all of this user's origins for the block start."""
    return f"{OPEN_EDX_ORIGIN}{user}/{block}/{'/'.join(map(str, rest))}"


def _graded_modules(course: Any) -> Any:
    return platform.model("courseware.StudentModule").objects.filter(course_id=course, grade__isnull=False)


def _anonymous_ids(course: Any) -> Any:
    return platform.model("student.AnonymousUserId").objects.filter(course_id=course)


def users_with_scores(course: Any) -> list[int]:
    """And some without."""
    graded = _graded_modules(course).values_list("student_id", flat=True).distinct()
    return sorted({*graded, *_anonymous_ids(course).values_list("user_id", flat=True)})


def learners(course: Any, users: Collection[int]) -> dict[int, str]:
    """The names of those among the users who are neither the course's staff nor retired."""
    roles = platform.model("student.CourseAccessRole").objects
    staff = roles.filter(course_id=course, role__in=platform.STAFF_ROLES)
    others = get_user_model()._base_manager.filter(pk__in=users).exclude(pk__in=staff.values("user_id"))
    rows = others.values_list("pk", "username", "profile__name")  # type: ignore[misc]
    return {pk: name or "" for pk, username, name in rows if not username.startswith(platform.retired_prefix())}


def read(course: Any, users: Collection[int], block: Any = None) -> Reading:
    modules = _graded_modules(course).filter(student_id__in=users).order_by("pk")
    modules = list(modules.filter(module_state_key=block) if block else modules)
    history = _history([each for each in modules if each.module_type == "problem"])
    scores, kept, unreadable = {}, [], 0
    for module in modules:
        # An old course's keys are stored without their run.
        user, key = module.student_id, module.module_state_key.map_into_course(course)
        if module.module_type != "problem":
            if (mark := tries.share(module.grade, module.max_grade)) is not None:
                scores[origin(user, key, "latest")] = Score(user, key, mark, module.modified)
            continue
        kept.append(origin(user, key, module.pk, ""))
        earlier = [(row.created, row) for row in history[module.pk] if row.created <= module.modified]
        try:
            for each in tries.from_states([*earlier, (module.modified, module)]):
                known_as = origin(user, key, module.pk, each.stamp, each.number)
                scores[known_as] = Score(user, key, each.mark, each.time, each.number)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            logger.error("The state of StudentModule %s cannot be read (%s).", module.pk, type(error).__name__)
            unreadable += 1
    # As in the platform's own grades, these come before a module's.
    scores |= {origin(each.user, each.block, "latest"): each for each in _assessed(course, users, block)}
    return Reading(scores, tuple(kept), unreadable)


def _history(modules: list[Any]) -> dict[int, list[Any]]:
    """By module, oldest first. The platform knows which of its two tables, and which database, to ask."""
    found = defaultdict(list)
    for batch in sql.batches(modules):
        for row in reversed(platform.model("courseware.StudentModuleHistory").get_history(batch)):
            found[row.student_module_id].append(row)
    return found


def _assessed(course: Any, users: Collection[int], block: Any) -> Iterator[Score]:
    """Open responses and their like, which edx-submissions keeps under anonymous ids. A reset is 0 of 0."""
    ids = dict(_anonymous_ids(course).filter(user_id__in=users).values_list("anonymous_user_id", "user_id"))
    summaries = platform.model("submissions.ScoreSummary").objects.select_related("student_item", "latest")
    summaries = summaries.filter(student_item__course_id=str(course), student_item__student_id__in=ids)
    for summary in summaries.filter(student_item__item_id=str(block)) if block else summaries:
        item, score = summary.student_item, summary.latest
        if (mark := tries.share(score.points_earned, score.points_possible)) is not None:
            key = UsageKey.from_string(item.item_id).map_into_course(course)
            yield Score(ids[item.student_id], key, mark, score.created_at)
