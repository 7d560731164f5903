"""Follows the platform's signals. Those on a learner's path run no query, and never raise.

The platform announces a grade before it saves the problem's state, outside any transaction, and announces a
learner's Reset as a grade of 0. So the saved row is followed instead, and the signal only for scores kept elsewhere.
"""

import logging
from collections.abc import Callable
from functools import wraps
from typing import Any

from django.db import transaction
from django.db.models.signals import post_delete, post_save

from kt_plugin.services import workers
from kt_plugin.sources.openedx import jobs, platform

logger = logging.getLogger("kt_plugin")


def connect_reruns() -> None:
    post_save.connect(rerun_saved, platform.model("course_action_state.CourseRerunState"))


def connect_learners() -> None:
    from lms.djangoapps.grades.signals.signals import PROBLEM_WEIGHTED_SCORE_CHANGED
    from openedx.core.djangoapps.user_api.accounts.signals import USER_RETIRE_LMS_MISC

    for signal in (post_save, post_delete):
        signal.connect(module_changed, platform.model("courseware.StudentModule"))
    PROBLEM_WEIGHTED_SCORE_CHANGED.connect(score_changed)
    USER_RETIRE_LMS_MISC.connect(user_retired)


def _harmless(function: Callable[..., None]) -> Callable[..., None]:
    @wraps(function)
    def guarded(*args: Any, **kwargs: Any) -> None:
        try:
            function(*args, **kwargs)
        except Exception:
            logger.exception("Could not follow a change in Open edX. Run kt_openedx_backfill to catch up.")

    return guarded


def _after_commit(job: Callable[..., None], *arguments: Any, using: str | None = None) -> None:
    transaction.on_commit(_harmless(lambda: workers.submit(job, *arguments)), using)


@_harmless
def module_changed(instance: Any, using: str, raw: bool = False, **kwargs: Any) -> None:
    # Most rows, such as a video's position, have no grade.
    if instance.grade is not None and not raw:
        course, block = str(instance.course_id), str(instance.module_state_key)
        _after_commit(jobs.follow_openedx_block, instance.student_id, course, block, using=using)


@_harmless
def score_changed(user_id: int, course_id: str, usage_id: str, score_db_table: str, **kwargs: Any) -> None:
    if score_db_table == "submissions":
        _after_commit(jobs.follow_openedx_block, user_id, str(course_id), str(usage_id))


@_harmless
def rerun_saved(instance: Any, using: str, raw: bool, **kwargs: Any) -> None:
    """Now, and not in a task: Studio deletes the row when its notice is dismissed."""

    def share() -> None:
        from kt_plugin.sources.openedx import reruns

        reruns.share_curricula(instance.pk)

    if not raw:
        transaction.on_commit(_harmless(share), using)


def user_retired(user: Any, **kwargs: Any) -> None:
    """A failure is raised, so that the retirement is not recorded as complete."""
    from kt_plugin.services.people.erasure import erase_user

    erase_user(user.pk)
