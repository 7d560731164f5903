"""The class list, and changes to who is in it."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from kt_plugin import access
from kt_plugin.errors import InvalidInput
from kt_plugin.models import Course, Student
from kt_plugin.models.host import managed_fields
from kt_plugin.models.lookups import search_students
from kt_plugin.pages import listing, names
from kt_plugin.pages.serving import (
    can_hide_names,
    course_page,
    form_of,
    redirect_to,
    render,
    require_confirmation,
    require_curriculum_change,
)
from kt_plugin.reports.carelessness import FlagRate, rates_by_student
from kt_plugin.reports.classroom import Classroom, Tally
from kt_plugin.services.edits import edit
from kt_plugin.services.people import erasure, moving

GROUPS: dict[str, tuple[Any, Callable[[Classroom], list[int]]]] = {
    "active": (gettext_lazy("Everyone"), lambda room: room.by_name),
    "help": (gettext_lazy("Need help"), Classroom.needing_help),
    "leaning": (gettext_lazy("Early signs"), Classroom.leaning_to_help),
    "quiet": (gettext_lazy("Gone quiet"), Classroom.gone_quiet),
    "not_started": (gettext_lazy("Not started"), Classroom.not_started),
    "inactive": (gettext_lazy("Inactive"), lambda room: room.by_name),
}
MATCHES_SHOWN = 10
NO_ERRORS = FlagRate(0, 0, None)


@course_page
@can_hide_names
def students(request: HttpRequest, course: Course) -> HttpResponseBase:
    show = listing.chosen(request, "show", GROUPS)
    finds_all = show == "active" and bool(listing.student_searched(request))
    room = names.classroom(request, course, None if finds_all else show != "inactive")
    rates = rates_by_student(course, room.at)
    places = listing.matching(request, room, GROUPS[show][1](room))

    def rate(place: int) -> FlagRate:
        return rates.get(room.students[place].pk, NO_ERRORS)

    orders: dict[str, Any] = {
        "": lambda place: 0,
        "mastered": lambda place: -room.by_student[place].mastered,
        "help": lambda place: -room.by_student[place].needs_help,
        "flagged": lambda place: (not rate(place).stands_out, -rate(place).flagged),
        "last": lambda place: room.students[place].last_time or 0,
    }
    sort = listing.chosen(request, "sort", orders)
    places = sorted(places, key=orders[sort])
    if listing.wants_csv(request):
        header = (
            "student",
            "student_name",
            *Tally._fields,
            "attempts",
            "right",
            "flagged",
            "last_answer",
            "mean_score",
        )
        cells = (
            (
                s.key,
                s.name,
                *room.by_student[place],
                s.attempts,
                s.right,
                rate(place).flagged,
                s.last_answer,
                listing.rounded(s.mean_score),
            )
            for place in places
            for s in [room.students[place]]
        )
        return listing.download(course, "students", [header], cells, at=room.at)
    page = listing.paged(request, places)
    needs = {place: room.greatest_need(place) for place in page}
    context = {
        "page": page,
        "rows": [
            (room.students[place], room.by_student[place], rate(place), need, need and room.skills[need.skill].title)
            for place, need in needs.items()
        ],
        "stuck_untagged": room.progress.stuck_untagged,
        "inactive": set(course.students.filter(active=False).values_list("pk", flat=True)) if finds_all else (),
        "groups": {name: label for name, (label, _members) in GROUPS.items()},
        "show": show,
        "sort": sort,
        "has_answers": bool(room.begun),
        "has_times": any(student.last_time for student in room.students),
        "class_rate": next((rate.class_rate for rate in rates.values()), None),
    }
    return render(request, "kt_plugin/students.html", context)


def find_student(course: Course, pk: int | None) -> Student:
    return get_object_or_404(course.students, pk=pk)


def _other_sections(request: HttpRequest, course: Course) -> Any:
    return access.visible(Course, request.user).filter(archived=False).exclude(pk=course.pk)


def _choice(request: HttpRequest, name: str, records: Any, missing: str) -> Any:
    if record := records.filter(pk__in=listing.posted_ids(request, name)[:1]).first():
        return record
    raise InvalidInput(missing, name)


@course_page
def manage(request: HttpRequest, course: Course, pk: int) -> HttpResponse:
    student, search = find_student(course, pk), listing.searched(request)
    twins = search_students(course, search) if search else course.students.filter(name=student.name).exclude(name="")
    sections = names.label_courses(_other_sections(request, course).order_by("title", "key"))
    # Their problems and tags would be copied into that course's content.
    receptive = access.receptive_curricula(request.user).filter(pk__in={each.curriculum_id for each in sections})
    open_to_them = {course.curriculum_id, *receptive.values_list("pk", flat=True)}
    context = {
        "student": student,
        "answers": student.attempts.count(),
        "has_undated": student.attempts.filter(timestamp=None).exists(),
        "managed": managed_fields(student),
        "sections": [each for each in sections if each.curriculum_id in open_to_them],
        "closed": [each for each in sections if each.curriculum_id not in open_to_them],
        "twins": twins.exclude(pk=pk).order_by("name", "key")[:MATCHES_SHOWN],
    }
    return render(request, "kt_plugin/manage_student.html", context)


@course_page
@form_of("manage_student", of_record=True)
def rename(request: HttpRequest, course: Course, pk: int) -> HttpResponse:
    edit(find_student(course, pk), {"name": request.POST.get("name", "")})
    messages.success(request, _("The name is saved."))
    return redirect_to(request, "manage_student", course.pk, pk)


@course_page
@form_of("manage_student", of_record=True)
def set_active(request: HttpRequest, course: Course, pk: int) -> HttpResponse:
    student = find_student(course, pk)
    edit(student, {"active": request.POST.get("active") == "1"})
    said = _("%s is active again.") if student.active else _("%s is now inactive, and out of the class's figures.")
    messages.success(request, said % student)
    return redirect_to(request, "manage_student", course.pk, pk)


@course_page
@form_of("manage_student", of_record=True)
def move(request: HttpRequest, course: Course, pk: int) -> HttpResponse:
    student = find_student(course, pk)
    section = _choice(request, "section", _other_sections(request, course), _("Choose one of your other courses."))
    if section.curriculum_id != course.curriculum_id:
        require_curriculum_change(request, section)
    moved = moving.move_student(
        student, section, merge=bool(request.POST.get("merge")), undated=request.POST.get("undated") or None
    )
    messages.success(request, _("%(student)s is now in %(course)s.") % {"student": moved, "course": section})
    return redirect_to(request, "student", section.pk, moved.pk)


@course_page
@form_of("manage_student", of_record=True)
def merge(request: HttpRequest, course: Course, pk: int) -> HttpResponse:
    student = find_student(course, pk)
    duplicate = _choice(request, "duplicate", course.students, _("Choose the duplicate to merge."))
    require_confirmation(request)
    moving.merge_students(duplicate, student, undated=request.POST.get("undated") or None)
    messages.success(request, _("The two records are now one."))
    return redirect_to(request, "student", course.pk, pk)


@course_page
@form_of("manage_student", of_record=True)
def erase(request: HttpRequest, course: Course, pk: int) -> HttpResponse:
    student = find_student(course, pk)
    require_confirmation(request)
    # This record only: the person's other courses may have other instructors.
    erasure.erase([student])
    messages.success(request, _("The student and all their answers are erased from this course."))
    return redirect_to(request, "students", course.pk)
