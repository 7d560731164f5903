"""The platform's own names and rules. This loads with its settings, before any model."""

from typing import Any

from django.apps import apps
from django.conf import settings

# Those with the instructor dashboard, where the platform shows them their learners' grades.
STAFF_ROLES = ("instructor", "staff", "limited_staff")


def model(label: str) -> Any:
    return apps.get_model(label)


def course_key(key: Any) -> str | None:
    """None for what only shares a column with courses: a library, a CCX, or the blank of an organisation's role."""
    return str(key) if getattr(key, "CANONICAL_NAMESPACE", None) == "course-v1" else None


def retired_prefix() -> str:
    """How a username starts once its account is retired."""
    return settings.RETIRED_USERNAME_PREFIX  # type: ignore[misc]
