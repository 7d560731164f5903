"""The viewer's courses on one curriculum, side by side."""

from functools import cache
from statistics import fmean
from typing import Any

from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponseBase
from django.utils.html import escape
from django.utils.http import urlencode
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext as _

from kt_plugin import access
from kt_plugin.models import Course
from kt_plugin.models.skill_map import read_skill_map
from kt_plugin.pages import dates, listing, names, units, wording
from kt_plugin.pages.serving import can_hide_names, course_page, page_url, render
from kt_plugin.reports.classroom import count_undated, natural_order
from kt_plugin.reports.mastery import skill_labels, skill_names
from kt_plugin.reports.sections import Cell, Sections, is_behind

SECTIONS_SHOWN = 12


def sections_of(request: HttpRequest, course: Course) -> QuerySet[Course]:
    taught = access.visible(Course, request.user).filter(curriculum=course.curriculum_id)
    return taught.filter(Q(archived=False) | Q(pk=course.pk))


@course_page
@can_hide_names
def sections(request: HttpRequest, course: Course) -> HttpResponseBase:
    courses = sorted(names.label_courses(sections_of(request, course)), key=lambda each: natural_order(str(each)))
    part = listing.paged(request, courses, len(courses) if listing.wants_csv(request) else SECTIONS_SHOWN, "part")
    at, skills = dates.cutoff(request), skill_names(course)
    found, labels = Sections(list(part), at), skill_labels(skills)
    places = {skill: place for place, skill in enumerate(read_skill_map(course.curriculum_id).order)}
    levels = {
        skill: [cell.proficiency for cell in row if cell] for skill, row in found.cells.items() if skill in skills
    }
    orders: dict[str, Any] = {
        "weakest": lambda skill: fmean(levels[skill]),
        "gap": lambda skill: min(levels[skill]) - max(levels[skill]),
        "name": lambda skill: (places.get(skill, len(places)), natural_order(labels[skill])),
    }
    sort = listing.chosen(request, "sort", orders)
    ordered = sorted(levels, key=orders[sort])
    if listing.wants_csv(request):
        header = ("skill", "skill_title", "course", *Cell._fields[:-2], "proficiency_low", "proficiency_high")
        rows = (
            (*skills[skill], section.key, *cell)
            for skill in ordered
            for section, cell in zip(part, found.cells[skill], strict=True)
            if cell
        )
        return listing.download(course, "sections", [header], rows, at=at)
    page, cells = listing.paged(request, ordered), Cells(request, list(part))
    context = {
        "part": part,
        "columns": list(zip(part, found.students, strict=True)),
        "page": page,
        "rows": [(labels[skill], cells.row(skill, found.cells[skill])) for skill in page],
        "sort": sort,
        "stale": found.stale,
        "undated": at and count_undated(*part),
    }
    return render(request, "kt_plugin/sections.html", context)


class Cells:
    """Writes a row's cells. A template would take several times as long over the hundreds on a page."""

    def __init__(self, request: HttpRequest, courses: list[Course]) -> None:
        self.skills = [page_url(request, "skills", course.pk) for course in courses]
        self.query = escape(f"?{urlencode(dates.kept_for(request, 'skill'))}".removesuffix("?"))
        self.not_started = f'<td class="kt-number kt-hint">{escape(wording.LABELS[wording.NOT_STARTED])}</td>'
        self.behind = f'<span role="img" aria-label="{escape(_("Behind the others"))}">▼</span> '
        self.in_need = cache(lambda count: escape(units.needing_help(count)))

    def row(self, skill: int, cells: list[Cell | None]) -> SafeString:
        return mark_safe(
            "".join(
                self._cell(f"{skills}{skill}/{self.query}", cell, is_behind(cell, cells)) if cell else self.not_started
                for skills, cell in zip(self.skills, cells, strict=True)
            )
        )

    def _cell(self, url: str, cell: Cell, behind: bool) -> str:
        figure = escape(wording.with_range(cell.proficiency, cell.low, cell.high))
        return (
            f'<td class="kt-number{" kt-behind" * behind}">{self.behind * behind}<a href="{url}">{figure}</a>'
            f'<div class="kt-hint">{self.in_need(cell.needs_help)}</div></td>'
        )
