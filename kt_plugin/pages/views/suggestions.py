"""Untagged problems, each with the skills that its text points to."""

from django.contrib import messages
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from kt_plugin import access
from kt_plugin.errors import Conflict
from kt_plugin.models import Course, Problem, Skill, locks, sql
from kt_plugin.models.host import without_managed
from kt_plugin.pages import listing
from kt_plugin.pages.serving import can_hide_names, course_page, form_of, page_url, render, require_curriculum_change
from kt_plugin.reports import problems as report
from kt_plugin.reports.mastery import skill_labels, skill_names
from kt_plugin.reports.suggestions import suggest_skills
from kt_plugin.services import content

PROBLEMS_SHOWN = 25


def _taggable(request: HttpRequest, course: Course) -> QuerySet[Problem]:
    changeable = access.changeable_problems(request.user, course.curriculum_id)
    return without_managed("problem.skills", report.untagged(changeable))


@course_page
@can_hide_names
def suggestions(request: HttpRequest, course: Course) -> HttpResponse:
    page = listing.paged(request, report.in_natural_order(_taggable(request, course)), PROBLEMS_SHOWN)
    found = report.problems_of(course).in_bulk(list(page))
    problems = [found[pk] for pk in page if pk in found]
    suggested, names = suggest_skills(problems), skill_names(course)
    buttons = {names[pk].key: (pk, label) for pk, label in skill_labels(names).items()}
    offers = {pk: [buttons[each.skill] for each in best if each.skill in buttons] for pk, best in suggested.items()}
    context = {
        "page": page,
        "rows": [(problem, problem.pk in offers, offers.get(problem.pk)) for problem in problems],
        "lacks_wording": len(offers) < len(problems),
        "has_skills": bool(names),
        "not_theirs": max(report.untagged(report.problems_of(course)).count() - page.paginator.count, 0),
    }
    return render(request, "kt_plugin/suggestions.html", context)


@course_page
@can_hide_names
@form_of("suggestions")
def accept(request: HttpRequest, course: Course) -> HttpResponse:
    with sql.writing():
        locks.lock_curricula([course.curriculum_id])
        problem = get_object_or_404(report.problems_of(course), pk__in=listing.posted_ids(request, "problem")[:1])
        skills = Skill.objects.filter(curriculum=course.curriculum_id, pk__in=listing.posted_ids(request, "skill")[:1])
        if not (skill := skills.first()):
            raise Http404
        named = {"problem": Truncator(str(problem)).chars(80), "skill": skill}
        if problem.skills.exists():
            raise Conflict(_("“%(problem)s” has been tagged since the page was loaded. Nothing was changed.") % named)
        if not access.changeable_problems(request.user, course.curriculum_id).filter(pk=problem.pk).exists():
            require_curriculum_change(request, course)
        content.set_tags(course.curriculum_id, {problem.pk: [skill.key]})
    messages.success(request, _("“%(problem)s” now counts towards %(skill)s.") % named)
    url = page_url(request, "suggestions", course.pk)
    return HttpResponseRedirect(f"{url}?{request.GET.urlencode()}".removesuffix("?"))
