"""What every page shares: signing in, finding the course, links and rendering, on either mount."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any

from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.shortcuts import get_object_or_404
from django.shortcuts import render as render_template
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme, urlencode
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt, csrf_protect

from kt_plugin import access
from kt_plugin.errors import InvalidInput, KTError
from kt_plugin.models import Course, sql
from kt_plugin.models.routing import on_primary
from kt_plugin.pages import dates, launched
from kt_plugin.pages.names import are_hidden, hide
from kt_plugin.pages.navigation import current_tab
from kt_plugin.pages.signin import ask_to_sign_in
from kt_plugin.pages.submissions import once

View = Callable[..., HttpResponseBase]


def page_url(request: Any, name: str, *args: Any) -> str:
    return reverse(f"{request.resolver_match.namespace}:{name}", args=args)


def link_to(request: HttpRequest, name: str, *args: Any, **query: Any) -> str:
    """`page_url` with a query, which keeps the date that this page is as of."""
    query = dates.kept_for(request, name) | query
    return page_url(request, name, *args) + (f"?{urlencode(query)}" if query else "")


def redirect_to(request: HttpRequest, name: str, *args: Any) -> HttpResponseRedirect:
    return HttpResponseRedirect(page_url(request, name, *args))


def _origin(request: HttpRequest) -> str:
    """The page that the request came from, if it is one of this site's."""
    origin = request.headers.get("Referer", "")
    return origin if url_has_allowed_host_and_scheme(origin, request.get_host(), request.is_secure()) else ""


def redirect_back(request: HttpRequest, name: str, *args: Any) -> HttpResponseRedirect:
    """To the page that sent the form, with its filters, or else to the named one."""
    return HttpResponseRedirect(_origin(request) or page_url(request, name, *args))


def render(request: Any, template: str, context: dict[str, Any] | None = None, status: int = 200) -> HttpResponse:
    """Adds `course`, on a course's page, and what the base template of this mount needs."""
    site = request.kt_site
    shell = {"kt_base": "kt_plugin/base.html"}
    if site is not None:
        request.current_app = site.name
        shell = site.each_context(request) | {"kt_base": "kt_plugin/admin_base.html", "is_nav_sidebar_enabled": False}
    shared = {"course": getattr(request, "kt_course", None), "names_hidden": are_hidden(request)}
    shared |= dates.context(request)
    return render_template(request, template, {**shell, **shared, **(context or {})}, status=status)


def _notice(request: HttpRequest, heading: str, reason: str, status: int) -> HttpResponse:
    """A refusal, with its reason and a way on."""
    context = {"heading": heading, "reason": reason, "back": _origin(request) if status != 404 else ""}
    return render(request, "kt_plugin/notice.html", context, status)


def page(view: View) -> View:
    """For any signed-in user. The admin's mount passes its `site`, whose own rule of entry then holds as well."""

    def answer(request: Any, **kwargs: Any) -> HttpResponseBase:
        request.kt_is_trusted = True
        try:
            if request.method != "POST":
                return view(request, **kwargs)
            with on_primary():
                return once(request, partial(view, request, **kwargs), _origin(request) or page_url(request, "home"))
        except PermissionDenied as refusal:
            return _notice(request, _("You cannot do that"), str(refusal), 403)
        except Http404:
            reason = _("It may have been moved, merged or deleted, or be in a course that you do not teach.")
            return _notice(request, _("That is not here"), reason, 404)

    @csrf_exempt  # The token is checked below, where an outdated page can be told what to do.
    @login_not_required  # The host's middleware would send visitors to a login page that may not exist.
    @never_cache
    @wraps(view)
    def serve(request: Any, site: Any = None, **kwargs: Any) -> HttpResponseBase:
        request.kt_site, request.kt_is_trusted = site, False
        if site is None and (lapsed := launched.resume(request)):
            return lapsed
        if site is None and not access.is_signed_in(request.user):
            return ask_to_sign_in(request)
        if site is not None and not site.has_permission(request):
            return site.admin_view(csrf_exempt(view))(request, **kwargs)
        if request.method == "POST":
            sql.lock_if_sqlite()
        response = (csrf_protect(answer) if site is None else site.admin_view(answer))(request, **kwargs)
        if response.status_code == 403 and not request.kt_is_trusted:
            reason = _("Nothing was changed. You may have signed in again since it was opened. Go back, and try again.")
            return _notice(request, _("That page was out of date"), reason, 403)
        return response

    return serve


def course_page(view: View) -> View:
    """For the course's instructors. To anyone else, the course does not exist."""

    @wraps(view)
    def serve(request: Any, course: int, **kwargs: Any) -> HttpResponseBase:
        courses = access.visible(Course, request.user).select_related("curriculum")
        request.kt_course = get_object_or_404(courses, pk=course)
        if "hide" in request.GET:
            hide(request)
        if are_hidden(request) and not getattr(view, "can_hide_names", False):
            return render(request, "kt_plugin/names_hidden.html")
        try:
            dates.read_cutoff(request, request.kt_course)
        except InvalidInput as refusal:
            return _notice(request, _("That date cannot be used"), str(refusal), 400)
        try:
            return view(request, request.kt_course, **kwargs)
        except (KTError, Http404) as refusal:
            if request.method != "POST":
                raise
            request.kt_refused, tab = True, current_tab(request.resolver_match.route)
            if isinstance(refusal, KTError):
                messages.error(request, str(refusal))
                return redirect_back(request, tab, course)
            messages.warning(
                request, _("That had been moved, merged or deleted since the page was loaded. Nothing was changed.")
            )
            return redirect_to(request, tab, course)

    return page(serve)


def can_hide_names(view: View) -> View:
    """Marks a course's page that shows no student's name while names are hidden. Any other is then not shown."""
    view.can_hide_names = True  # type: ignore[attr-defined]
    return view


def form_of(name: str, *, of_record: bool = False) -> Callable[[View], View]:
    """For an address that only takes the named page's form. Signing in leads back to it, and so on to that page."""

    def decorate(view: View) -> View:
        @wraps(view)
        def serve(request: HttpRequest, course: Course, **kwargs: Any) -> HttpResponseBase:
            if request.method == "POST":
                return view(request, course, **kwargs)
            messages.warning(request, _("Nothing was changed. If you had to sign in again, please repeat that step."))
            url = page_url(request, name, course.pk, *([kwargs["pk"]] if of_record else []))
            return HttpResponseRedirect(f"{url}?{request.GET.urlencode()}".removesuffix("?"))

        serve.form_page = name  # type: ignore[attr-defined]
        return serve

    return decorate


def require_confirmation(request: HttpRequest) -> None:
    if not request.POST.get("sure"):
        raise InvalidInput(_("Nothing was changed. Tick the box to confirm."), "sure")


def posted_title(request: HttpRequest) -> str:
    if not (title := request.POST.get("title", "").strip()):
        raise InvalidInput(_("Type a title. It cannot be empty."), "title")
    return title


def require_curriculum_change(request: HttpRequest, course: Course) -> None:
    if not access.may_change_curriculum(request.user, course.curriculum_id):
        raise PermissionDenied(access.SHARED_CONTENT)
