"""What every page shares: signing in, finding the course, links and rendering, on either mount."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.shortcuts import get_object_or_404
from django.shortcuts import render as render_template
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_protect

from kt_plugin import access
from kt_plugin.errors import KTError
from kt_plugin.models import Course, sql
from kt_plugin.models.routing import on_primary
from kt_plugin.pages.signin import ask_to_sign_in

View = Callable[..., HttpResponseBase]


def page_url(request: Any, name: str, *args: Any) -> str:
    return reverse(f"{request.resolver_match.namespace}:{name}", args=args)


def redirect_to(request: HttpRequest, name: str, *args: Any) -> HttpResponseRedirect:
    return HttpResponseRedirect(page_url(request, name, *args))


def redirect_back(request: HttpRequest, name: str, *args: Any) -> HttpResponseRedirect:
    """To the page that sent the form, with its filters, or else to the named one."""
    origin = request.headers.get("Referer", "")
    if url_has_allowed_host_and_scheme(origin, request.get_host(), request.is_secure()):
        return HttpResponseRedirect(origin)
    return redirect_to(request, name, *args)


def render(request: Any, template: str, context: dict[str, Any] | None = None, status: int = 200) -> HttpResponse:
    """Adds `course`, on a course's page, and what the base template of this mount needs."""
    site = request.kt_site
    shell = {"kt_base": "kt_plugin/base.html"}
    if site is not None:
        request.current_app = site.name
        shell = site.each_context(request) | {"kt_base": "kt_plugin/admin_base.html", "is_nav_sidebar_enabled": False}
    course = getattr(request, "kt_course", None)
    return render_template(request, template, {**shell, "course": course, **(context or {})}, status=status)


def page(view: View) -> View:
    """For any signed-in user. The admin's mount passes its `site`, whose own rule of entry then holds as well."""

    @login_not_required  # The host's middleware would send visitors to a login page that may not exist.
    @never_cache
    @wraps(view)
    def serve(request: Any, site: Any = None, **kwargs: Any) -> HttpResponseBase:
        request.kt_site, wanted = site, view
        if request.method == "POST":
            sql.lock_if_sqlite()
            wanted = on_primary()(view)
        if site is not None:
            return site.admin_view(wanted)(request, **kwargs)
        if not access.is_signed_in(request.user):
            return ask_to_sign_in(request)
        return csrf_protect(wanted)(request, **kwargs)

    return serve


def course_page(view: View) -> View:
    """For the course's instructors. To anyone else, the course does not exist."""

    @wraps(view)
    def serve(request: Any, course: int, **kwargs: Any) -> HttpResponseBase:
        courses = access.visible(Course, request.user).select_related("curriculum")
        request.kt_course = get_object_or_404(courses, pk=course)
        try:
            return view(request, request.kt_course, **kwargs)
        except KTError as refusal:
            if request.method != "POST":
                raise
            messages.error(request, str(refusal))
            return redirect_back(request, "overview", course)

    return page(serve)


def require_curriculum_change(request: HttpRequest, course: Course) -> None:
    if not access.may_change_curriculum(request.user, course.curriculum_id):
        raise PermissionDenied(_("Other people's courses use this content, so changing it takes a further permission."))
