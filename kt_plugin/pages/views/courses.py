"""The list of courses, a new course, and a course's settings."""

from typing import Any

from django.contrib import messages
from django.contrib.auth import get_user_model
from django.core.exceptions import PermissionDenied
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.urls import NoReverseMatch, reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.text import slugify
from django.utils.translation import gettext as _

from kt_plugin import access, limits
from kt_plugin.errors import InvalidInput
from kt_plugin.models import Course, Skill, sql
from kt_plugin.models.fields import clean_text
from kt_plugin.models.host import ManagedByHost, listed_instructors, managed_fields, refuse_managed
from kt_plugin.models.status import criterion_of
from kt_plugin.pages import dates, listing, names
from kt_plugin.pages.forms import ContentForm, NewCourseForm
from kt_plugin.pages.serving import (
    can_hide_names,
    course_page,
    form_of,
    page,
    page_url,
    posted_title,
    redirect_to,
    render,
    require_confirmation,
)
from kt_plugin.pages.views import platform, progress, xapi
from kt_plugin.reports import gradebook
from kt_plugin.reports.course_list import facts_of
from kt_plugin.reports.exports import EXPORTS
from kt_plugin.services import courses, subscriptions
from kt_plugin.services.edits import edit
from kt_plugin.services.people.finding import display_name

COURSES_SHOWN = 24


@page
def home(request: HttpRequest) -> HttpResponse:
    teaches, studies = access.may_use_pages(request.user), access.own_records(request.user).exists()
    if studies and not teaches:
        return progress.show(request)
    theirs, archived, search = (
        access.visible(Course, request.user),
        "archived" in request.GET,
        listing.searched(request),
    )
    found = theirs.filter(Q(title__icontains=search) | Q(key__icontains=search), archived=archived)
    shown = listing.paged(request, found.order_by("title", "key"), COURSES_SHOWN)
    context = {
        "page": shown,
        "cards": facts_of(names.label_courses(shown)),
        "archived": archived,
        "has_archived": theirs.filter(archived=True).exists(),
        "may_create": access.may_create_course(request.user),
        "studies": studies,
    }
    return render(request, "kt_plugin/home.html", context, 200 if teaches else 403)


@page
def new_course(request: HttpRequest) -> HttpResponse:
    if not access.may_create_course(request.user):
        raise PermissionDenied(_("Making a course takes a further permission. Ask your administrator."))
    form = NewCourseForm(request.user, request.POST if request.method == "POST" else None)
    if form.is_valid():
        given = form.cleaned_data
        try:
            course = courses.create_course(
                given["key"] or courses.unguessable(slugify(given["title"])[:40] or "course"),
                title=given["title"],
                curriculum=given["curriculum"],
                instructor=request.user,
                key_chosen=bool(given["key"]) and not access.is_superuser(request.user),
            )
        except InvalidInput as refusal:
            form.add_error("key", str(refusal))
        else:
            return redirect_to(request, "overview", course.pk)
    return render(request, "kt_plugin/new_course.html", {"form": form})


def _username_label() -> str:
    users: Any = get_user_model()
    return users._meta.get_field(users.USERNAME_FIELD).verbose_name


def _has_own_mount() -> bool:
    """Whether the pages are also served outside the admin."""
    try:
        return bool(reverse("kt_pages:home"))
    except NoReverseMatch:
        return False


def _may_go(request: HttpRequest, course: Course, user: Any) -> bool:
    """Whether someone who can open these pages would be left. A superuser always can."""
    needs_staff = getattr(request, "kt_site", None) is not None and not _has_own_mount()
    others = (each for each in course.instructors.exclude(pk=user.pk) if each.is_active)
    return access.is_superuser(request.user) or any(
        getattr(each, "is_staff", True) or not needs_staff for each in others
    )


@course_page
@can_hide_names
def settings(request: HttpRequest, course: Course) -> HttpResponse:
    sharing = access.visible(Course, request.user).filter(curriculum=course.curriculum_id).exclude(pk=course.pk)
    instructors = list(course.instructors.order_by("pk"))
    sees_all = access.sees_whole_curriculum(request.user, course.curriculum_id)
    context = {
        "instructors": [(user, display_name(user)) for user in instructors],
        "username_label": _username_label(),
        "sharing": names.label_courses(sharing.order_by("title", "key")[:COURSES_SHOWN]),
        "shared_with_others": not sees_all,
        "shows_content_key": not access.withheld_codes(request.user).filter(pk=course.curriculum_id).exists(),
        "managed": managed_fields(course),
        "listed": listed_instructors(course),
        "is_instructor": request.user in instructors,
        "may_leave": _may_go(request, course, request.user),
        "is_deletable": courses.is_deletable(course),
        "form": ContentForm(request.user, leaving=course),
        "criterion": criterion_of(course),
        "mastered_percents": limits.MASTERED_PERCENTS,
        "close_percents": limits.CLOSE_PERCENTS,
        "email_is_on": subscriptions.is_on(request.user, course),
        "email_address": subscriptions.address_of(request.user),
        "email_obstacle": subscriptions.obstacle(request.user, course),
        "xapi": xapi.card(request, course),
        "lti_cards": platform.cards(course),
        "has_units": Skill.objects.filter(curriculum=course.curriculum_id).exclude(unit=None).exists(),
    }
    return render(request, "kt_plugin/settings.html", context)


def _done(request: HttpRequest, course: Course, message: str) -> HttpResponse:
    messages.success(request, message)
    return redirect_to(request, "settings", course.pk)


@course_page
@can_hide_names
@form_of("settings")
def rename(request: HttpRequest, course: Course) -> HttpResponse:
    edit(course, {"title": posted_title(request)})
    return _done(request, course, _("The title is saved."))


@course_page
@can_hide_names
@form_of("settings")
def set_criterion(request: HttpRequest, course: Course) -> HttpResponse:
    if "reset" in request.POST:
        courses.set_criterion(course, None)
    else:
        percents = (listing.as_id(request.POST.get(name, "")) or 0 for name in ("mastered_from", "close_from"))
        courses.set_criterion(course, *(percent / 100 for percent in percents))
    said = _("Skills now count as Mastered from %(mastered)d%%, and as Close from %(close)d%%.")
    return _done(request, course, said % criterion_of(course)._asdict())


@course_page
@can_hide_names
@form_of("settings")
def archive(request: HttpRequest, course: Course) -> HttpResponse:
    edit(course, {"archived": request.POST.get("archived") == "1"})
    return _done(request, course, _("The course is archived.") if course.archived else _("The course is back in use."))


@course_page
@can_hide_names
@form_of("settings")
def set_weekly_email(request: HttpRequest, course: Course) -> HttpResponse:
    if request.POST.get("on") != "1":
        subscriptions.turn_off(request.user, course)
        return _done(request, course, _("You will get no weekly email about this course."))
    overview = request.build_absolute_uri(page_url(request, "overview", course.pk))
    subscriptions.turn_on(request.user, course, overview.removesuffix(f"{course.pk}/"))
    return _done(request, course, _("This course will be in your weekly email."))


@course_page
@can_hide_names
@form_of("settings")
def add_instructor(request: HttpRequest, course: Course) -> HttpResponse:
    if access.launched(request.user):
        raise ManagedByHost("username")
    users: Any = get_user_model()
    name = clean_text(request.POST.get("username", ""), "username").strip()
    try:
        user = users._default_manager.get_by_natural_key(name)
    except (users.DoesNotExist, ValueError):
        message = _('No account has the %(label)s "%(name)s".') % {"label": _username_label(), "name": name}
        raise InvalidInput(message, "username") from None
    if not user.is_active:
        raise InvalidInput(_('The account "%s" is switched off, so it could not sign in.') % name, "username")
    course.instructors.add(user)
    return _done(request, course, _("%s is now an instructor of this course.") % user.get_username())


@course_page
@can_hide_names
@form_of("settings")
def remove_instructor(request: HttpRequest, course: Course) -> HttpResponse:
    instructors = {str(user.pk): user for user in course.instructors.all()}
    if not (user := instructors.get(request.POST.get("user", ""))):
        raise InvalidInput(_("That person is not an instructor of this course."), "user")
    if user.pk in listed_instructors(course):
        raise ManagedByHost("user")
    with sql.writing():
        courses.lock_courses([course.pk])
        if not _may_go(request, course, user):
            raise InvalidInput(_("Add another instructor first, or nobody who can sign in would be left."), "user")
        if user == request.user:
            require_confirmation(request)
        course.instructors.remove(user)
    messages.success(request, _("%s is no longer an instructor of this course.") % user.get_username())
    return redirect_to(request, "home") if user == request.user else redirect_to(request, "settings", course.pk)


@course_page
@can_hide_names
@form_of("settings")
def move(request: HttpRequest, course: Course) -> HttpResponse:
    refuse_managed("course.curriculum", [course.pk])
    form = ContentForm(request.user, request.POST, leaving=course)
    if not form.is_valid():
        raise InvalidInput(" ".join(str(error) for errors in form.errors.values() for error in errors))
    with sql.writing():
        if curriculum := form.cleaned_data["curriculum"]:
            courses.move_course(course, curriculum)
        else:
            courses.move_course(
                course, courses.new_curriculum(course.key, course.title, key_chosen=True), copy_all=True
            )
    return _done(request, course, _("The course has moved, with its students and their answers."))


@course_page
@can_hide_names
@form_of("settings")
def delete(request: HttpRequest, course: Course) -> HttpResponse:
    require_confirmation(request)
    courses.delete_course(course)
    messages.success(request, _("The course %s is deleted.") % course)
    return redirect_to(request, "home")


@page
def show_names(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        names.show(request)
    wanted = request.POST.get("next", "")
    is_ours = url_has_allowed_host_and_scheme(wanted, request.get_host(), request.is_secure())
    return HttpResponseRedirect(wanted) if is_ours else redirect_to(request, "home")


@course_page
def export(request: HttpRequest, course: Course, kind: str) -> HttpResponseBase:
    if kind not in EXPORTS:
        raise Http404
    at = dates.cutoff(request)
    return listing.download(course, kind, EXPORTS[kind](course, at), at=at)


@course_page
def download_gradebook(request: HttpRequest, course: Course) -> HttpResponseBase:
    by, layout = listing.chosen(request, "by", gradebook.COLUMNS), listing.chosen(request, "layout", gradebook.LAYOUTS)
    try:
        rows = gradebook.gradebook_rows(course, dates.cutoff(request), by, layout)
    except InvalidInput as refusal:
        messages.error(request, str(refusal))
        return redirect_to(request, "settings", course.pk)
    return listing.download(course, f"gradebook-by-{by}", rows, at=dates.cutoff(request))
