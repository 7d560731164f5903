"""The Settings card of a course that is launched by LTI."""

from datetime import datetime
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.utils.translation import gettext as _

from kt_plugin.conf import options
from kt_plugin.errors import InvalidInput
from kt_plugin.models import Course, sql
from kt_plugin.models.fields import from_epoch
from kt_plugin.models.lti import LtiCourse
from kt_plugin.pages import listing
from kt_plugin.pages.serving import can_hide_names, course_page, form_of, redirect_to


def _links(course: Course) -> Any:
    links = LtiCourse.objects.filter(outside__course=course).select_related("outside").order_by("pk")
    return links if options().LTI_KEY_FILE else links.none()


def cards(course: Course) -> list[tuple[LtiCourse, datetime | None, datetime | None]]:
    """Each with the times of its last roster and its last grades."""

    def moment(seconds: float) -> datetime | None:
        return from_epoch(seconds) if seconds else None

    return [(link, moment(link.roster_at), moment(link.grades_at)) for link in _links(course)]


@course_page
@can_hide_names
@form_of("settings")
def update(request: HttpRequest, course: Course) -> HttpResponse:
    chosen = _links(course).filter(pk=listing.as_id(request.POST.get("link", "")) or 0)
    if not (link := chosen.first()):
        raise Http404
    from kt_plugin.lti import syncing

    grades = request.POST.get("grades")
    if grades == "0":
        chosen.update(sends_grades=False, grades_error="")
        messages.success(request, _("No more grades will be sent. Those in the gradebook stay there."))
        return redirect_to(request, "settings", course.pk)
    if grades == "1":
        if not link.takes_grades:
            raise InvalidInput(_("The platform does not let this tool write to its gradebook."), "grades")
        chosen.update(sends_grades=True)
    # After the commit, so that no lock is held while the platform answers.
    sql.after_commit(syncing.sync_soon, link.pk)
    messages.success(request, _("An update was asked for. “Learning platform”, below, shows when it is done."))
    return redirect_to(request, "settings", course.pk)
