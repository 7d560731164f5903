"""The queue of flags, and instructors' verdicts on them."""

from collections.abc import Iterator
from typing import Any

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from kt_plugin.errors import InvalidInput
from kt_plugin.models import Course, Decision, Flag, FlagKind, Verdict, sql
from kt_plugin.pages import listing, names
from kt_plugin.pages.serving import (
    can_hide_names,
    course_page,
    form_of,
    redirect_back,
    render,
)
from kt_plugin.pages.views.students import find_student
from kt_plugin.reports import flag_queue
from kt_plugin.reports.carelessness import why_no_rushed_flags
from kt_plugin.reports.classroom import latest_time
from kt_plugin.services.verdicts import give_first_verdicts, set_note, withdraw_verdicts

LISTS = {"waiting": gettext_lazy("To review"), **dict(Decision.choices)}
SCORES = ("contextual_slip", "ml_slip", "bkfc")
SHOWN = 25
ACTIONS = (*Decision.values, "undo", "save_note")


@course_page
@can_hide_names
def flags(request: HttpRequest, course: Course) -> HttpResponseBase:
    period = listing.chosen(request, "period", ["recent", "all"])
    chosen = flag_queue.FlagFilter(
        kind=listing.chosen(request, "kind", ["", *FlagKind.values]),
        student=listing.given_id(request, "student"),
        skill=listing.given_id(request, "skill"),
        name=listing.student_searched(request),
    )
    student = find_student(course, chosen.student) if chosen.student else None
    lists: dict[str, QuerySet[Any]] = {
        "waiting": flag_queue.waiting_flags(course, chosen, recent=period == "recent"),
        **{decision: flag_queue.verdicts(course, decision, chosen) for decision in Decision.values},
    }
    show = listing.chosen(request, "show", LISTS)
    if "show" not in request.GET and (chosen.student or chosen.skill):
        # The link from a student or a skill leads to their flags, also once all are reviewed.
        show = next((name for name, records in lists.items() if records.exists()), show)
    ids = lists[show].values_list("pk", flat=True)
    if listing.wants_csv(request):
        return listing.download(course, "flags", _csv_rows(request, course, lists[show], list(ids)))
    page = listing.paged(request, ids, SHOWN)
    rows = flag_queue.with_context(lists[show], list(page))
    names.label_students(request, course, [*(row.attempt.student for row in rows), *filter(None, [student])])
    skills = names.label_skills(course, (skill for row in rows for skill in row.attempt.problem.skills.all()))
    context = {
        "page": page,
        "rows": rows,
        "lists": LISTS,
        "elsewhere": [] if rows else [(name, LISTS[name], count) for name in lists if (count := lists[name].count())],
        "show": show,
        "period": period,
        "recent_days": flag_queue.RECENT_DAYS,
        "chosen": chosen,
        "kinds": FlagKind.choices,
        "skills": sorted(skills.items()),
        "student": student,
        "has_times": latest_time(course) is not None,
        "no_rushed": course.attempts.exists() and why_no_rushed_flags(course),
        "note_length": Verdict.NOTE_LENGTH,
    }
    return render(request, "kt_plugin/flags.html", context)


def _csv_rows(
    request: HttpRequest, course: Course, records: QuerySet[Any], ids: list[int]
) -> Iterator[tuple[Any, ...]]:
    yield "student", "student_name", "problem", "timestamp", "flag", "reason", *SCORES, "verdict", "note"
    for batch in sql.batches(ids):
        rows = flag_queue.with_context(records, batch)
        names.label_students(request, course, [row.attempt.student for row in rows])
        for row in rows:
            attempt, scored = row.attempt, getattr(row.attempt, "error_score", None)
            yield (
                *(attempt.student.key, attempt.student.name, str(attempt.problem), attempt.timestamp),
                *(row.kind, row.reason, *(listing.rounded(getattr(scored, name, None)) for name in SCORES)),
                *(getattr(row, "decision", None), None if names.are_hidden(request) else getattr(row, "note", None)),
            )


@course_page
@can_hide_names
@form_of("flags")
def review(request: HttpRequest, course: Course) -> HttpResponse:
    """A row's button is named for its action, and has the row's id. `decision` is for the ticked rows."""
    action = next((name for name in ACTIONS if name in request.POST), "")
    ids, action = listing.posted_ids(request, action or "flag"), action or request.POST.get("decision", "")
    if not ids:
        raise InvalidInput(_("Tick the flags first."), "flag")
    if action in ("undo", "save_note"):
        verdicts = Verdict.objects.filter(pk__in=ids, attempt__course=course)
        seen = [each for each in verdicts if request.POST.get(f"version-{each.pk}", each.version) == each.version]
        if action == "undo":
            withdraw_verdicts(each.pk for each in seen)
            count, said = len(seen), ngettext("%d review undone.", "%d reviews undone.", len(seen))
        else:
            count = sum(set_note(each, request.POST.get(f"note-{each.pk}", each.note).strip()) for each in seen)
            said = ngettext("%d note saved.", "%d notes saved.", count)
    else:
        notes = {flag: _note(request, flag) for flag in Flag.objects.filter(pk__in=ids, attempt__course=course)}
        count = give_first_verdicts(notes, action, request.user)
        if action == Decision.CONFIRMED:
            said = ngettext("%d flag confirmed.", "%d flags confirmed.", count)
        else:
            said = ngettext("%d flag dismissed.", "%d flags dismissed.", count)
    if count:
        messages.success(request, said % count)
    back = redirect_back(request, "flags", course.pk)
    if count < len(set(ids)):
        messages.warning(request, _("Some of those had changed since the page was loaded, and were left alone."))
    elif place := ids[0] if action == "save_note" else _next_row(listing.posted_ids(request, "row"), ids):
        back["Location"] += f"#flag-{place}"
    return back


def _note(request: HttpRequest, flag: Flag) -> str:
    """The row's own, and then the one at the top."""
    return " ".join(filter(None, (request.POST.get(name, "").strip() for name in (f"note-{flag.pk}", "note"))))


def _next_row(rows: list[int], gone: list[int]) -> int | None:
    """The one that takes the place of the first to go, so that the reader and the keyboard stay where they were."""
    start = next((place for place, row in enumerate(rows) if row in gone), 0)
    return next((row for row in (*rows[start:], *reversed(rows[:start])) if row not in gone), None)
