"""Maps the platform's courses, staff and enrolments. This loads with the platform's settings, before any model."""

from collections.abc import Mapping
from typing import Any

from kt_plugin.sources.openedx.platform import STAFF_ROLES, course_key, retired_prefix

NAME = "openedx"
MIDDLEWARE = "kt_plugin.sources.openedx.middleware.RestrictedTokenMiddleware"


def _learner(enrolment: Any) -> Any:
    """Studio enrols a course's staff too."""
    roles = enrolment.user.courseaccessrole_set.all()
    is_staff = any(each.role in STAFF_ROLES and each.course_id == enrolment.course_id for each in roles)
    return None if is_staff or enrolment.user.username.startswith(retired_prefix()) else enrolment.user


MAPPINGS: dict[str, dict[str, Any]] = {
    "COURSES": {
        "model": "course_overviews.CourseOverview",
        "course": lambda overview: course_key(overview.id),
        "title": "display_name",
    },
    "INSTRUCTORS": {
        "model": "student.CourseAccessRole",
        "filter": {"role__in": STAFF_ROLES},
        "course": lambda role: course_key(role.course_id),
        "user": "user",
    },
    "ROSTER": {
        "model": "student.CourseEnrollment",
        "filter": {"is_active": True},
        "prefetch": ["user.courseaccessrole_set"],
        "course": lambda enrolment: course_key(enrolment.course_id),
        "student": _learner,
        "student_name": "user.profile.name",
    },
}


def plugin_settings(platform: Any) -> None:
    """Called again after the site's own configuration is read, which may have replaced `KT_PLUGIN`."""
    given = getattr(platform, "KT_PLUGIN", {})
    # Anything else is for the system checks to report.
    if isinstance(given, Mapping):
        platform.KT_PLUGIN = dict(given)
        for kind, mapping in MAPPINGS.items():
            if not any(each.get("name") == NAME for each in given.get(kind, ())):
                platform.KT_PLUGIN[kind] = [{"name": NAME, **mapping}, *given.get(kind, ())]
    if MIDDLEWARE not in platform.MIDDLEWARE:
        platform.MIDDLEWARE = [*platform.MIDDLEWARE, MIDDLEWARE]
