"""A student's own page."""

from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _

from kt_plugin import access
from kt_plugin.pages import names, own_progress
from kt_plugin.pages.serving import page, render


def show(request: HttpRequest, course: int | None = None) -> HttpResponse:
    """With no `course`, the user's first."""
    records = list(own_progress.records_of(request.user))
    student = next((each for each in records if course in (None, each.course_id)), None)
    if student is None:
        reason = _("This page is for a course's students, and your account is not linked to one. Ask your teacher.")
        return render(request, "kt_plugin/notice.html", {"heading": _("That is not here"), "reason": reason}, 404)
    context = {
        "shown": student.course,
        "courses": names.label_courses(each.course for each in records),
        "teaches": access.may_use_pages(request.user),
        "progress": own_progress.context_for(student),
    }
    return render(request, "kt_plugin/progress.html", context)


progress = page(show)
