"""The queue of flags, and instructors' verdicts on them."""

from collections.abc import Iterator
from typing import Any

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext
from django.views.decorators.http import require_POST

from kt_plugin.errors import InvalidInput
from kt_plugin.models import Course, Decision, Flag, FlagKind, Verdict, sql
from kt_plugin.pages import listing
from kt_plugin.pages.serving import course_page, redirect_back, render
from kt_plugin.pages.views.students import find_student
from kt_plugin.reports import flag_queue
from kt_plugin.reports.carelessness import why_no_rushed_flags
from kt_plugin.reports.classroom import latest_time
from kt_plugin.reports.mastery import skill_names
from kt_plugin.services.verdicts import give_verdict, withdraw_verdicts

LISTS = {"waiting": gettext_lazy("To review"), **dict(Decision.choices)}
SCORES = ("contextual_slip", "ml_slip", "bkfc")
SHOWN = 25


@course_page
def flags(request: HttpRequest, course: Course) -> HttpResponseBase:
    show, period = listing.chosen(request, "show", LISTS), listing.chosen(request, "period", ["recent", "all"])
    chosen = flag_queue.FlagFilter(
        kind=listing.chosen(request, "kind", ["", *FlagKind.values]),
        student=listing.given_id(request, "student"),
        skill=listing.given_id(request, "skill"),
        name=listing.searched(request),
    )
    student = chosen.student and find_student(course, chosen.student)
    records: QuerySet[Any] = (
        flag_queue.waiting_flags(course, chosen, recent=period == "recent")
        if show == "waiting"
        else flag_queue.verdicts(course, show, chosen)
    )
    ids = records.values_list("pk", flat=True)
    if listing.wants_csv(request):
        return listing.download(course, "flags", _csv_rows(records, list(ids)))
    page = listing.paged(request, ids, SHOWN)
    context = {
        "page": page,
        "rows": flag_queue.with_context(records, list(page)),
        "lists": LISTS,
        "show": show,
        "period": period,
        "recent_days": flag_queue.RECENT_DAYS,
        "chosen": chosen,
        "kinds": FlagKind.choices,
        "skills": sorted(skill_names(course).items()),
        "student": student,
        "has_times": latest_time(course) is not None,
        "no_rushed": course.attempts.exists() and why_no_rushed_flags(course),
        "note_length": Verdict.NOTE_LENGTH,
    }
    return render(request, "kt_plugin/flags.html", context)


def _csv_rows(records: QuerySet[Any], ids: list[int]) -> Iterator[tuple[Any, ...]]:
    yield "student", "student_name", "problem", "timestamp", "flag", "reason", *SCORES, "verdict", "note"
    for batch in sql.batches(ids):
        for row in flag_queue.with_context(records, batch):
            attempt, scored = row.attempt, getattr(row.attempt, "error_score", None)
            yield (
                *(attempt.student.key, attempt.student.name, str(attempt.problem), attempt.timestamp),
                *(row.kind, row.reason, *(listing.rounded(getattr(scored, name, None)) for name in SCORES)),
                *(getattr(row, name, None) for name in ("decision", "note")),
            )


@course_page
@require_POST
def review(request: HttpRequest, course: Course) -> HttpResponse:
    ids, decision = listing.posted_ids(request, "flag"), request.POST.get("decision", "")
    if not ids:
        raise InvalidInput(_("Tick the flags first."), "flag")
    if decision == "undo":
        undone = list(Verdict.objects.filter(pk__in=ids, attempt__course=course).values_list("pk", flat=True))
        withdraw_verdicts(undone)
        count = len(undone)
        said = ngettext("%d review undone.", "%d reviews undone.", count)
    else:
        found = Flag.objects.filter(pk__in=ids, attempt__course=course)
        count = len(give_verdict(found, decision, note=request.POST.get("note", ""), user=request.user))
        if decision == Decision.CONFIRMED:
            said = ngettext("%d flag confirmed.", "%d flags confirmed.", count)
        else:
            said = ngettext("%d flag dismissed.", "%d flags dismissed.", count)
    messages.success(request, said % count)
    if count < len(set(ids)):
        messages.warning(request, _("Some of those had changed since the page was loaded, and were left alone."))
    return redirect_back(request, "flags", course.pk)
