"""What changed: who is slipping or improving, and which skills moved."""

from datetime import time
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponseBase
from django.utils.translation import gettext as _

from kt_plugin.engine.timeline import WINDOW
from kt_plugin.engine.trends import FEWEST_MARKS, Trend
from kt_plugin.errors import InvalidInput
from kt_plugin.models import Course, Student
from kt_plugin.pages import charts, dates, listing, names
from kt_plugin.pages.serving import can_hide_names, course_page, render
from kt_plugin.reports.analyses import Analyses
from kt_plugin.reports.changes import Changes, StudentChange, levels_of, turning_points
from kt_plugin.reports.classroom import cutoff_for
from kt_plugin.reports.questions import NO_ID

SHOWN = 100


def _with_students(
    request: HttpRequest, course: Course, found: list[StudentChange]
) -> list[tuple[Student, StudentChange]]:
    """One who has left since a kept analysis was made is left out."""
    students = course.students.filter(active=True).in_bulk([NO_ID, *(change.student for change in found)])
    names.label_students(request, course, students.values())
    return [(students[change.student], change) for change in found if change.student in students]


@course_page
@can_hide_names
def changes(request: HttpRequest, course: Course) -> HttpResponseBase:
    try:
        since = cutoff_for(course, request.GET.get("since") or None, _("The date"), time.min)
    except InvalidInput as refusal:
        since = None
        messages.warning(request, str(refusal))
    at = dates.cutoff(request)
    found = Changes(Analyses(course, at, may_be_stale=not listing.wants_csv(request)), since)
    if listing.wants_csv(request):
        rows = (
            (student.key, student.name, listing.rounded(change.change), change.trend_name)
            for student, change in _with_students(request, course, found.of_students())
        )
        return listing.download(course, "changes", [("student", "student_name", "change", "trend")], rows, at=at)
    groups = {trend: found.of_students(trend) for trend in (Trend.SLIPPING, Trend.IMPROVING)}
    shown = _with_students(request, course, [change for rows in groups.values() for change in rows[:SHOWN]])
    labels = names.label_skills(course)
    context = {
        "changes": found,
        "groups": [
            (name, [row for row in shown if row[1].trend == trend], len(groups[trend]))
            for name, trend in zip((_("Slipping"), _("Improving")), groups, strict=True)
        ],
        "judged": found.judged,
        "fewest": FEWEST_MARKS,
        "shifts": [(shift, labels[shift.skill]) for shift in found.recent_shifts()[:SHOWN] if shift.skill in labels],
    }
    return render(request, "kt_plugin/changes.html", context)


def over_time(request: HttpRequest, analyses: Analyses, skill: int, goal: Any) -> dict[str, Any]:
    """For a skill's page: the class's proficiency by date, and its marks before and after the chosen one."""
    levels, shifts = levels_of(analyses, skill), Changes(analyses).of_skill(skill)
    by_day = {str(shift.day): shift for shift in shifts}
    likeliest = turning_points(shifts) or sorted(shifts, key=lambda shift: shift.clearness)
    shift = by_day.get(request.GET.get("from", ""), likeliest[-1]) if shifts else None
    later = [level for level in levels if shift and level.end >= shift.end][:WINDOW]
    return {
        "analysed": analyses["levels"],
        "charts": len(levels) > 1 and charts.class_timelines(levels, goal, shift and shift.end),
        "shifts": shifts,
        "shift": shift,
        "before": shift and next((level for level in reversed(levels) if level.end < shift.end), None),
        "after": later and later[-1],
    }
