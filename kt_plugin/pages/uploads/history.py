"""A course's imports: what each did, the tagging step that ends one, and undo."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from kt_plugin import access
from kt_plugin.errors import InvalidInput
from kt_plugin.models import Course, Import, ImportKind, UploadStatus
from kt_plugin.pages import listing, names
from kt_plugin.pages.serving import (
    course_page,
    form_of,
    redirect_to,
    render,
    require_curriculum_change,
)
from kt_plugin.pages.uploads import wording
from kt_plugin.pages.uploads.files import own_uploads
from kt_plugin.reports.classroom import natural_order
from kt_plugin.reports.mastery import skill_finder
from kt_plugin.services.training.versions import serves_undone
from kt_plugin.sources.files import remains, tagging, undoing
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


def _other_sections(request: HttpRequest, record: Import) -> list[Import]:
    """The same file's imports in the user's other courses."""
    theirs = set(access.visible(Course, request.user).filter(curriculum=record.course.curriculum_id))
    return [each for each in undoing.with_other_sections(record)[1:] if each.course in theirs]


@course_page
def one_import(request: HttpRequest, course: Course, pk: int) -> HttpResponse:
    record = get_object_or_404(course.imports, pk=pk)
    outcome = Outcome.from_dict(record.outcome)
    context = {"record": record, "may_change": access.may_change_curriculum(request.user, course.curriculum_id)}
    if record.kind == ImportKind.ANSWERS and not record.undone_at and (record.quiz or outcome.untagged):
        problems = tagging.problems_of(record).order_by("pk")
        shown = (problems if record.quiz else problems.filter(skills=None)).prefetch_related("skills")[:PROBLEMS_SHOWN]
        skills = [label for _pk, label in sorted(names.label_skills(course).items(), reverse=True)]
        own = access.changeable_problems(request.user, course.curriculum_id).filter(pk__in=problems.filter(skills=None))
        context |= {
            "problems": sorted(shown, key=lambda problem: natural_order(problem.key)),
            "untagged": problems.filter(skills=None).count(),
            "taggable": set(own.values_list("pk", flat=True)),
            "skills": sorted(skills, key=natural_order),
            "recent_skills": sorted(skills[:SKILLS_AS_BUTTONS], key=natural_order),
        }
    context["others"] = _other_sections(request, record)
    outcome.untagged = 0  # The tagging step has the present count.
    return render(request, "kt_plugin/uploads/import.html", context | wording.account(outcome))


@course_page
@form_of("import", of_record=True)
def tag(request: HttpRequest, course: Course, pk: int) -> HttpResponse:
    record = get_object_or_404(course.imports, pk=pk)
    untagged = tagging.problems_of(record).filter(skills=None)
    own = access.changeable_problems(request.user, course.curriculum_id).filter(pk__in=untagged)
    typed = {pk: request.POST.get(f"skill-{pk}", "").strip() for pk in own.values_list("pk", flat=True)}
    if not typed and untagged.exists():
        require_curriculum_change(request, course)
    if any(
        name[6:] not in map(str, typed) for name, text in request.POST.items() if name.startswith("skill-") and text
    ):
        messages.warning(request, _("Some of those had changed since the page was loaded, and were left alone."))
    only_typed = request.POST.get("for") == "each" or (request.POST.get("for") == "typed" and any(typed.values()))
    rest = "" if only_typed else request.POST.get("existing", request.POST.get("skill", "")).strip()
    key_for = skill_finder(course)
    tags = {pk: [key_for(name or rest)] for pk, name in typed.items() if name or rest}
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
    others = _other_sections(request, record)
    preview, theirs = undoing.preview_undo(record), list(map(undoing.preview_undo, others))
    verdicts = sum(each.verdicts for each in (preview, *theirs))
    # A verdict given since the warning was shown gets a warning of its own.
    if request.method == "POST" and request.POST.get("verdicts", "0") == str(verdicts):
        undoing.undo_all(
            [record, *others] if "all" in request.POST else [record], drop_verdicts=bool(verdicts), user=request.user
        )
        messages.success(request, _("The upload of %s was undone.") % record)
        if serves_undone(course.curriculum_id):
            messages.warning(
                request, _("The model had learnt from it. Retrain on Model health, or wait for the night.")
            )
        return redirect_to(request, "imports", course.pk)
    left, version = remains.leavings(record), course.curriculum.active_version
    context = {
        "record": record,
        "preview": preview,
        "verdicts": verdicts,
        "warning": undoing.verdict_warning(verdicts),
        "others": list(zip(others, theirs, strict=True)),
        "made": zip((_("Students"), _("Questions"), _("Skills")), left[:3], strict=True),
        "moved": left.moved,
        "was_learnt": (preview.removed or preview.marks) and version and version.created_at > record.created_at,
    }
    return render(request, "kt_plugin/uploads/undo.html", context)
