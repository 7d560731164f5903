"""When rosters are fetched and grades are sent. A failure is noted for Settings, and the next time makes up for it."""

import logging
import time
from collections import Counter

from kt_plugin.lti import grades, roster
from kt_plugin.lti.client import Client, PlatformError, Unreachable
from kt_plugin.models.lti import LtiCourse, LtiRole
from kt_plugin.models.routing import on_primary
from kt_plugin.services import workers

logger = logging.getLogger("kt_plugin")

# How long a platform may take: during a launch, behind a button, and in the background.
LAUNCH_WAIT, PAGE_WAIT, JOB_WAIT = 3, 10, 900
# The least time between two fetches that launches ask for.
BETWEEN_FETCHES = {LtiRole.TEACHER: 60, LtiRole.STUDENT: 900}
# A platform that is silent for so many courses in a row is left until the next night.
SILENCES = 3


def _run(course: LtiCourse, seconds: float, *, with_grades: bool = True) -> list[PlatformError]:
    steps = [("roster_error", roster.update)] if course.roster_url else []
    steps += [("grades_error", grades.send)] if with_grades and course.sends_grades and course.takes_grades else []
    errors, until = [], time.monotonic() + seconds
    for field, step in steps:
        try:
            with on_primary():
                step(Client(course.platform, until - time.monotonic()), course)
        except PlatformError as error:
            logger.warning("LTI, course %s: %s", course.outside.course_id, error)
            LtiCourse.objects.filter(pk=course.pk).update(**{field: str(error)})
            errors.append(error)
    return errors


def sync_lti_course(pk: int, seconds: float = JOB_WAIT) -> list[PlatformError]:
    course = LtiCourse.objects.select_related("platform", "outside__course").filter(pk=pk).first()
    return _run(course, seconds) if course else []


def sync_soon(pk: int) -> None:
    if not workers.send(sync_lti_course, pk):
        sync_lti_course(pk, PAGE_WAIT)


def at_launch(course: LtiCourse, role: LtiRole) -> None:
    """Of a class that clicks together, one fetches the roster. What takes too long goes to a worker."""
    now = time.time()
    due = LtiCourse.objects.filter(pk=course.pk, roster_tried_at__lt=now - BETWEEN_FETCHES.get(role, now))
    try:
        if course.roster_url and due.update(roster_tried_at=now) and _run(course, LAUNCH_WAIT, with_grades=False):
            workers.send(sync_lti_course, course.pk)
    except Exception:
        logger.exception("Could not update the roster of course %s. The launch goes ahead.", course.outside.course_id)


def sync_all(*, spread: bool = False) -> None:
    silences = Counter[int]()
    in_use = LtiCourse.objects.filter(outside__course__archived=False).order_by("roster_at", "pk")
    for pk, platform in in_use.values_list("pk", "platform"):
        if silences[platform] >= SILENCES or (spread and workers.send(sync_lti_course, pk)):
            continue
        try:
            is_silent = any(isinstance(error, Unreachable) for error in sync_lti_course(pk))
            silences[platform] = silences[platform] + 1 if is_silent else 0
        except Exception:
            logger.exception("Could not update LTI course %s.", pk)
