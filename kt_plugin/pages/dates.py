"""Pages as of a date. The date is in the address, as `at`, and links among these pages keep it."""

from datetime import datetime
from typing import Any

from django.utils.translation import gettext as _

from kt_plugin.models import Course
from kt_plugin.models.fields import in_seconds
from kt_plugin.reports.classroom import count_undated, cutoff_for
from kt_plugin.reports.periods import day_of

DATED_PAGES = {
    *("overview", "grid", "skills", "skill", "students", "student", "answers", "summary"),
    *("changes", "sections", "problem", "quizzes", "quiz", "export", "gradebook"),
}


def read_cutoff(request: Any, course: Course) -> None:
    """Raises `InvalidInput`, since today's figures must not pass for those of the date that was asked for."""
    if request.GET.get("at") and request.resolver_match.url_name in DATED_PAGES:
        request.kt_at = cutoff_for(course, request.GET["at"], _("The date"))


def context(request: Any) -> dict[str, Any]:
    if not (at := cutoff(request)):
        return {"may_be_dated": request.resolver_match.url_name in DATED_PAGES}
    day, undated = day_of(in_seconds(at)), count_undated(request.kt_course)
    return {"may_be_dated": True, "at": at, "at_day": day, "undated": undated}


def cutoff(request: Any) -> datetime | None:
    return getattr(request, "kt_at", None)


def kept_for(request: Any, name: str) -> dict[str, str]:
    """What a link to the named page has in its query."""
    return {"at": request.GET["at"]} if cutoff(request) and name in DATED_PAGES else {}
