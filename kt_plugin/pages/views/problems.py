"""The problems: how they went, their titles and their skills."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any

from django.contrib import messages
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.utils.http import urlencode
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from kt_plugin import access, limits
from kt_plugin.errors import InvalidInput
from kt_plugin.models import Course, Problem, Skill, sql
from kt_plugin.models.fields import clean_text
from kt_plugin.models.host import managed
from kt_plugin.pages import listing, names
from kt_plugin.pages.serving import (
    can_hide_names,
    course_page,
    form_of,
    page_url,
    render,
    require_curriculum_change,
)
from kt_plugin.reports import problems as report
from kt_plugin.reports.analyses import Analyses
from kt_plugin.reports.classroom import natural_order
from kt_plugin.reports.mastery import skill_finder
from kt_plugin.reports.questions import Questions
from kt_plugin.services import content, edits, tidying


def _filtered(request: HttpRequest, analyses: Analyses) -> QuerySet[Problem]:
    problems = report.problems_of(analyses.course)
    if request.GET.get("skill") == "none":
        problems = report.untagged(problems)
    elif skill := listing.given_id(request, "skill"):
        problems = report.tagged_with(problems, skill)
    if request.GET.get("show") == "suspect":
        problems = problems.filter(pk__in=Questions(analyses).suspects())
    elif request.GET.get("show") == "aside":
        problems = problems.filter(set_aside=True)
    if search := listing.searched(request):
        problems = problems.filter(Q(title__icontains=search) | Q(key__icontains=search))
    return problems


@course_page
@can_hide_names
def problems(request: HttpRequest, course: Course) -> HttpResponseBase:
    analyses = Analyses(course)
    found, sort = _filtered(request, analyses), listing.chosen(request, "sort", ["", "hardest"])
    ids = report.hardest_first(course, found) if sort else report.in_natural_order(found)
    if listing.wants_csv(request):
        return listing.download(course, "problems", _csv_rows(course, list(ids)))
    page = listing.paged(request, ids)
    rows = report.problem_rows(course, list(page))
    may_change = access.may_change_curriculum(request.user, course.curriculum_id)
    shared = set() if may_change else set(page) - _changeable(request, course, page)
    hosts_titles, hosts_tags = (managed(fact, page) for fact in ("problem.title", "problem.skills"))
    skills = names.label_skills(course, (skill for row in rows for skill in row.skills))
    judged = Questions(analyses)
    quality = judged.quality(list(page))
    context = {
        "page": page,
        "rows": [(*row, quality[row.problem.pk]) for row in rows],
        "analysed": judged.analysed,
        "suspect_count": len(judged.suspects()),
        "aside_count": report.problems_of(course).filter(set_aside=True).count(),
        "has_discrimination": any(each.discrimination is not None for each in quality.values()),
        "sort": sort,
        "enough": report.ENOUGH_ANSWERS,
        "skills": sorted(skills.items(), key=lambda skill: natural_order(skill[1])),
        "chosen_skill": listing.given_id(request, "skill"),
        "untagged": report.untagged(report.problems_of(course)).count(),
        "has_durations": any(row.usual_seconds for row in rows),
        "may_change": may_change,
        "hosts_titles": hosts_titles,
        "hosts_tags": hosts_tags,
        "shared": shared,
        "ticked": {listing.as_id(each) for each in request.GET.get("ticked", "").split(",")},
        "may_retitle": len(hosts_titles | shared) < len(page),
        "may_tag": len(hosts_tags | shared) < len(page),
        "retitling": len(shared) < len(page) and "titles" in request.GET,
    }
    return render(request, "kt_plugin/problems.html", context)


def _changeable(request: HttpRequest, course: Course, ids: Iterable[int]) -> set[int]:
    problems = access.changeable_problems(request.user, course.curriculum_id).values_list("pk", flat=True)
    return {pk for batch in sql.batches(ids) for pk in problems.filter(pk__in=batch)}


def _require_changeable(request: HttpRequest, course: Course, ids: Collection[int]) -> None:
    if len(_changeable(request, course, ids)) < len(ids):
        require_curriculum_change(request, course)


def _csv_rows(course: Course, ids: list[int]) -> Iterator[tuple[Any, ...]]:
    yield (
        *("problem", "problem_title", "skills", "attempts", "right", "share_right", "usual_seconds", "mean_score"),
        *("discrimination", "warning", "set_aside"),
    )
    judged = Questions(Analyses(course, may_be_stale=False))
    for batch in sql.batches(ids):
        quality = judged.quality(batch)
        for problem, skills, results, usual in report.problem_rows(course, batch):
            tags = limits.SKILL_SEPARATOR.join(skill.key for skill in skills)
            discrimination, warning = quality[problem.pk]
            figures = map(listing.rounded, (results.share, usual, results.mean_score, discrimination))
            counts = (results.answers, results.right)
            yield problem.key, problem.title, tags, *counts, *figures, warning, int(problem.set_aside)


def _skill_key(request: HttpRequest, course: Course) -> str | None:
    """That of the skill picked or typed. A typed name that is already a skill's finds that skill."""
    skills = Skill.objects.filter(curriculum=course.curriculum_id)
    if typed := clean_text(request.POST.get("new_skill", ""), "skill").strip():
        return skill_finder(course)(typed)
    return skills.filter(pk__in=listing.posted_ids(request, "skill")[:1]).values_list("key", flat=True).first()


def _back_to_list(request: HttpRequest, course: Course, **more: str) -> HttpResponse:
    query: dict[str, Any] = {name: value for name, value in request.GET.items() if name != "ticked"} | more
    return HttpResponseRedirect(f"{page_url(request, 'problems', course.pk)}?{urlencode(query)}".removesuffix("?"))


@course_page
@can_hide_names
@form_of("problems")
def tag(request: HttpRequest, course: Course) -> HttpResponse:
    """The list's filters come in the query, so that "all that match" means what the page showed."""
    if request.POST.get("every"):
        matching = _changeable(request, course, _filtered(request, Analyses(course)).values_list("pk", flat=True))
        ids = sorted(matching - managed("problem.skills", matching))
    else:
        ticked = report.problems_of(course).filter(pk__in=listing.posted_ids(request, "problem"))
        ids = list(ticked.values_list("pk", flat=True))
    if not ids:
        raise InvalidInput(_("Tick the problems first."), "problem")
    _require_changeable(request, course, ids)
    if (action := request.POST.get("action")) == "delete":
        return _delete(request, course, ids)
    if not (key := _skill_key(request, course)):
        messages.error(request, _("Choose a skill, or type the name of a new one."))
        return _back_to_list(request, course, ticked=",".join(request.POST.getlist("problem")[: listing.PAGE_SIZE]))
    with sql.writing():
        if action == "remove":
            tags = {pk: [other for other in skills if other != key] for pk, skills in content.read_tags(ids).items()}
        else:
            tags = {pk: [key] for pk in ids}
        count = content.set_tags(course.curriculum_id, tags, add=action not in ("remove", "replace"))
    messages.success(request, ngettext("%d problem changed.", "%d problems changed.", count) % count)
    return _back_to_list(request, course)


def _delete(request: HttpRequest, course: Course, ids: list[int]) -> HttpResponse:
    if count := tidying.delete_problems(course.curriculum_id, ids):
        messages.success(request, ngettext("%d problem deleted.", "%d problems deleted.", count) % count)
    if kept := len(ids) - count:
        message = ngettext(
            "%d problem stays, because it has answers in some course, or comes from your learning platform.",
            "%d problems stay, because they have answers in some course, or come from your learning platform.",
            kept,
        )
        messages.warning(request, message % kept)
    return _back_to_list(request, course)


@course_page
@can_hide_names
@form_of("problems")
def retitle(request: HttpRequest, course: Course) -> HttpResponse:
    titles = {pk: request.POST.get(f"title-{pk}", "") for pk in listing.posted_ids(request, "problem")}
    # One that was not edited may have been by a colleague since.
    titles = {pk: title for pk, title in titles.items() if title != request.POST.get(f"was-{pk}")}
    _require_changeable(request, course, titles)
    count = edits.set_problem_titles(course.curriculum_id, titles)
    messages.success(request, ngettext("%d title changed.", "%d titles changed.", count) % count)
    return _back_to_list(request, course)
