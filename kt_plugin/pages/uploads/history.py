"""A course's imports: what each did, the tagging step that ends one, and undo."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST

from kt_plugin import access
from kt_plugin.errors import InvalidInput
from kt_plugin.models import Course, ImportKind, UploadStatus
from kt_plugin.pages import listing
from kt_plugin.pages.serving import course_page, redirect_to, render, require_curriculum_change
from kt_plugin.pages.uploads import wording
from kt_plugin.pages.uploads.files import own_uploads
from kt_plugin.reports.classroom import natural_order
from kt_plugin.reports.mastery import skill_finder, skill_names
from kt_plugin.sources.files import tagging, undoing
from kt_plugin.sources.files.outcomes import Outcome

PROBLEMS_SHOWN = 200
SKILLS_AS_BUTTONS = 12


@course_page
def imports(request: HttpRequest, course: Course) -> HttpResponse:
    page = listing.paged(request, course.imports.select_related("created_by").order_by("-pk"))
    context = {
        "page": page,
        "rows": [(record, Outcome.from_dict(record.outcome).headline()) for record in page],
        "waiting": own_uploads(request, course).exclude(status=UploadStatus.DONE).defer("result").order_by("-pk"),
    }
    return render(request, "kt_plugin/uploads/imports.html", context)


@course_page
def one_import(request: HttpRequest, course: Course, pk: int) -> HttpResponse:
    record = get_object_or_404(course.imports, pk=pk)
    outcome = Outcome.from_dict(record.outcome)
    context = {"record": record, "may_change": access.may_change_curriculum(request.user, course.curriculum_id)}
    if record.kind == ImportKind.ANSWERS and not record.undone_at and (record.quiz or outcome.untagged):
        problems = tagging.problems_of(record).order_by("pk")
        shown = (problems if record.quiz else problems.filter(skills=None)).prefetch_related("skills")[:PROBLEMS_SHOWN]
        skills = [name.title for _pk, name in sorted(skill_names(course).items(), reverse=True)]
        context |= {
            "problems": sorted(shown, key=lambda problem: natural_order(problem.key)),
            "untagged": problems.filter(skills=None).count(),
            "skills": sorted(skills, key=natural_order),
            "recent_skills": sorted(skills[:SKILLS_AS_BUTTONS], key=natural_order),
        }
    outcome.untagged = 0  # The tagging step has the present count.
    return render(request, "kt_plugin/uploads/import.html", context | wording.account(outcome))


@course_page
@require_POST
def tag(request: HttpRequest, course: Course, pk: int) -> HttpResponse:
    record = get_object_or_404(course.imports, pk=pk)
    require_curriculum_change(request, course)
    untagged = tagging.problems_of(record).filter(skills=None).values_list("pk", flat=True)
    typed = {pk: request.POST.get(f"skill-{pk}", request.POST.get("skill", "")).strip() for pk in untagged}
    key_for = skill_finder(course)
    tags = {pk: [key_for(name)] for pk, name in typed.items() if name}
    if typed and not tags:
        raise InvalidInput(_("Choose a skill, or type the name of a new one."), "skill")
    count = tagging.tag_import(record, tags)
    messages.success(request, ngettext("%d question tagged.", "%d questions tagged.", count) % count)
    return redirect_to(request, "import", course.pk, record.pk)


@course_page
def undo(request: HttpRequest, course: Course, pk: int) -> HttpResponse:
    record = get_object_or_404(course.imports, pk=pk)
    if record.undone_at:
        return redirect_to(request, "import", course.pk, record.pk)
    if record.kind == ImportKind.QMATRIX:
        require_curriculum_change(request, course)
    preview = undoing.preview_undo(record)
    # A verdict given since the warning was shown gets a warning of its own.
    if request.method == "POST" and request.POST.get("verdicts", "0") == str(preview.verdicts):
        may_tag = access.may_change_curriculum(request.user, course.curriculum_id)
        undoing.undo(record, drop_verdicts=bool(preview.verdicts), may_tag=may_tag)
        messages.success(request, _("The upload of %s was undone.") % record)
        return redirect_to(request, "imports", course.pk)
    context = {"record": record, "preview": preview, "warning": undoing.verdict_warning(preview.verdicts)}
    return render(request, "kt_plugin/uploads/undo.html", context)
