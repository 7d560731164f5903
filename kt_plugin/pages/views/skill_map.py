"""The skill map: units, an order and prerequisites."""

from contextlib import AbstractContextManager
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from kt_plugin import access, limits
from kt_plugin.errors import Conflict, InvalidInput
from kt_plugin.models import Course
from kt_plugin.models.skill_map import Outline, labels
from kt_plugin.pages import listing, units
from kt_plugin.pages.serving import (
    can_hide_names,
    course_page,
    form_of,
    page_url,
    posted_title,
    redirect_to,
    render,
    require_curriculum_change,
)
from kt_plugin.pages.uploads.forms import without_flags
from kt_plugin.reports.skill_map import map_rows
from kt_plugin.services.skill_map import Draft, editing
from kt_plugin.sources.files.skill_map import load_skill_map

# Units and skills on one page.
LINES_SHOWN = 120
CHOICES_SHOWN = 200
UPLOAD_BYTES = 5_000_000


@course_page
@can_hide_names
def skill_map(request: HttpRequest, course: Course) -> HttpResponseBase:
    outline = Outline.read(course.curriculum_id)
    if listing.wants_csv(request):
        return listing.download(course, "skill-map", map_rows(outline))
    groups, may_change = units.groups_of(outline), access.may_change_curriculum(request.user, course.curriculum_id)
    context = {"groups": groups, "stamp": outline.stamp(), "may_change": may_change, "reason": access.SHARED_CONTENT}
    if may_change and (skill := listing.given_id(request, "skill")) in outline.skills:
        return render(request, "kt_plugin/map_skill.html", context | _one_skill(request, outline, groups, skill))
    only = listing.chosen(request, "unit", ["", *(group.code for group in groups)])
    context |= {"only": only, "has_skills": bool(outline.skills), "has_room": len(outline.units) < limits.UNITS}
    context |= {"unit": next(((at, each) for at, each in enumerate(groups[:-1], 1) if each.code == only), None)}
    return render(request, "kt_plugin/skill_map.html", context | _lines(request, outline, groups, only))


def _lines(request: HttpRequest, outline: Outline, groups: list[units.Group], only: str) -> dict[str, Any]:
    """A page of the map. A unit with no skills takes a line too."""
    wanted, names = listing.searched(request).casefold(), labels(outline.skills)
    lines: list[tuple[int, int | None]] = []
    for at, group in enumerate(groups):
        if only in ("", group.code):
            lines += [(at, place) for place, pk in enumerate(group.skills) if wanted in names[pk].casefold()]
            lines += [] if group.skills or wanted or group.code == units.NO_UNIT else [(at, None)]
    page, ranks = listing.paged(request, lines, LINES_SHOWN), {pk: at for at, pk in enumerate(outline.order())}
    sections: dict[int, dict[str, Any]] = {}
    for at, place in page:
        group = groups[at]
        moves = {"up": at > 0, "down": at < len(groups) - 2}
        rows = sections.setdefault(at, {"group": group, "is_unit": at < len(groups) - 1, "rows": [], **moves})["rows"]
        if place is not None:
            pk = group.skills[place]
            needs = sorted(outline.prerequisites.get(pk, ()), key=ranks.__getitem__)
            # A prerequisite that is taught later is allowed, but is probably a slip.
            shown = [(names[each], group.code != units.NO_UNIT and ranks[each] > ranks[pk]) for each in needs]
            rows.append((str(pk), names[pk], place + 1, place + 1 < len(group.skills), shown))
    return {"page": page, "sections": sections.values()}


def _one_skill(request: HttpRequest, outline: Outline, groups: list[units.Group], skill: Any) -> dict[str, Any]:
    names, wanted = labels(outline.skills), listing.searched(request).casefold()
    needs, barred = outline.prerequisites.get(skill, set()), outline.resting_on(skill)
    order = outline.order()
    ranks = {pk: at for at, pk in enumerate(order)}
    found = [pk for pk in order if pk not in needs and pk not in barred and wanted in names[pk].casefold()]
    nearest = set(sorted(found, key=lambda pk: abs(ranks[pk] - ranks[skill]))[:CHOICES_SHOWN])
    choices = [(each.title, [(str(pk), names[pk]) for pk in each.skills if pk in nearest]) for each in groups]
    own = next(group for group in groups if skill in group.skills)
    return {
        "skill": str(skill),
        "title": names[skill],
        "own": own,
        "position": str(own.skills.index(skill) + 1),
        "needs": [(str(pk), names[pk]) for pk in order if pk in needs],
        "choices": [(title, skills) for title, skills in choices if skills],
        "unlisted": len(found) - len(nearest),
        "barred": len(barred) - 1,
    }


def _editing(request: HttpRequest, course: Course) -> AbstractContextManager[Draft]:
    require_curriculum_change(request, course)
    return editing(course.curriculum_id, request.POST.get("seen", ""))


def _posted(request: HttpRequest, name: str) -> int:
    if not (pk := listing.as_id(request.POST.get(name, ""))):
        raise Http404
    return pk


def _posted_unit(request: HttpRequest) -> int | None:
    if not request.POST.get("unit"):
        raise InvalidInput(_("Choose a unit."), "unit")
    return None if request.POST["unit"] == units.NO_UNIT else _posted(request, "unit")


def _posted_position(request: HttpRequest) -> int:
    if not (position := listing.as_id(request.POST.get("position", "").strip())):
        raise InvalidInput(_("The place must be a whole number, from 1."), "position")
    return position


def _back(request: HttpRequest, course: Course, anchor: str = "", *without: str) -> HttpResponseRedirect:
    """To the part of the map that the user was on."""
    query = request.GET.copy()
    for name in without:
        query.pop(name, None)
    url = f"{page_url(request, 'skill_map', course.pk)}?{query.urlencode()}".removesuffix("?")
    return HttpResponseRedirect(f"{url}#{anchor}".removesuffix("#"))


@course_page
@can_hide_names
@form_of("skill_map")
def arrange(request: HttpRequest, course: Course) -> HttpResponse:
    """Moves one unit or skill by a step, or else puts the ticked skills in a unit."""
    with _editing(request, course) as draft:
        for name, step in (("up", -1), ("down", 1)):
            if f"unit_{name}" in request.POST:
                draft.require_unit(unit := _posted(request, f"unit_{name}"))
                draft.move_unit(unit, list(draft.units).index(unit) + 1 + step)
                return _back(request, course, f"unit-{unit}")
            if name in request.POST:
                draft.require_skills([skill := _posted(request, name)])
                group = next(skills for skills in draft.groups().values() if skill in skills)
                draft.move_skill(skill, group.index(skill) + 1 + step)
                return _back(request, course, f"skill-{skill}")
        if not (skills := listing.posted_ids(request, "skill")):
            raise InvalidInput(_("Tick the skills first."), "skill")
        target = _posted_unit(request)
        draft.set_unit(skills, target)
    said = ngettext("%(count)d skill is now in %(unit)s.", "%(count)d skills are now in %(unit)s.", len(skills))
    messages.success(request, said % {"count": len(skills), "unit": draft.units[target] if target else _("no unit")})
    return _back(request, course)


@course_page
@can_hide_names
@form_of("skill_map")
def save_skill(request: HttpRequest, course: Course) -> HttpResponse:
    try:
        with _editing(request, course) as draft:
            skill = _posted(request, "skill")
            draft.set_unit([skill], _posted_unit(request))
            # Left as it was, the number is of the old unit, and a skill that has no place gets none.
            if request.POST.get("position") != request.POST.get("was"):
                draft.move_skill(skill, _posted_position(request))
            draft.set_prerequisites(skill, listing.posted_ids(request, "needs"))
    except Conflict as refusal:
        # Not back to the form, where the browser would fill in the outdated ticks again.
        messages.error(request, str(refusal))
        return _back(request, course, "", "skill", "q")
    messages.success(request, _("%s is saved.") % str(draft.skills[skill]))
    return _back(request, course, f"skill-{skill}", "skill", "q")


@course_page
@can_hide_names
@form_of("skill_map")
def add_unit(request: HttpRequest, course: Course) -> HttpResponse:
    with _editing(request, course) as draft:
        draft.add_unit_called(title := posted_title(request))
    messages.success(request, _("The unit %s is added. Tick its skills, and put them in it.") % title)
    return _back(request, course)


@course_page
@can_hide_names
@form_of("skill_map")
def save_unit(request: HttpRequest, course: Course) -> HttpResponse:
    with _editing(request, course) as draft:
        draft.require_unit(unit := _posted(request, "unit"))
        if (title := posted_title(request)) != labels(draft.units)[unit]:
            draft.require_free_title(title, unit)
            draft.retitle_unit(unit, title)
        draft.move_unit(unit, _posted_position(request))
    messages.success(request, _("The unit is saved."))
    return _back(request, course)


@course_page
@can_hide_names
@form_of("skill_map")
def delete_unit(request: HttpRequest, course: Course) -> HttpResponse:
    with _editing(request, course) as draft:
        draft.delete_unit(_posted(request, "unit"))
    messages.success(request, _("The unit is deleted. Its skills are kept, with no unit."))
    return redirect_to(request, "skill_map", course.pk)


@course_page
@can_hide_names
@form_of("skill_map")
def upload(request: HttpRequest, course: Course) -> HttpResponse:
    require_curriculum_change(request, course)
    file: Any = request.FILES.get("file")
    if not file:
        raise InvalidInput(_("Choose a file."), "file")
    if file.size > UPLOAD_BYTES:
        raise InvalidInput(_("The file is over the limit of %d MB.") % (UPLOAD_BYTES // 1_000_000), "file")
    choices: dict[str, Any] = {"dry_run": "check" in request.POST, "no_new_skills": "new_skills" not in request.POST}
    try:
        outcome = load_skill_map(file, course, seen=request.POST.get("seen", ""), **choices)
    except InvalidInput as refusal:
        raise InvalidInput(without_flags(str(refusal)), "file") from None
    opening = _("Nothing was changed. Loading this file would give:") if outcome.dry_run else _("The map is loaded.")
    messages.success(request, f"{opening} {without_flags(str(outcome))}")
    return redirect_to(request, "skill_map", course.pk)
