"""The three addresses that an LTI platform is given. They are routed only while LTI is on."""

import logging
from collections.abc import Callable
from functools import wraps
from typing import Any

from django.conf import settings
from django.contrib import auth
from django.contrib.auth.decorators import login_not_required
from django.core import signing
from django.db import transaction
from django.http import HttpResponse, HttpResponseRedirect, JsonResponse
from django.urls import path, reverse
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.clickjacking import xframe_options_exempt
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.debug import sensitive_post_parameters, sensitive_variables
from django.views.decorators.http import require_http_methods

from kt_plugin.errors import KTError
from kt_plugin.models import Student
from kt_plugin.models.lti import LtiRole
from kt_plugin.models.routing import on_primary
from kt_plugin.pages import launched

logger = logging.getLogger("kt_plugin")

COOKIE = "kt_lti_"
SALT = "kt_plugin.lti"


def _door(view: Callable[[Any], HttpResponse]) -> Any:
    """Open to anyone, and outside the host's transaction, which must not wait for a platform."""

    @wraps(view)
    def serve(request: Any) -> HttpResponse:
        try:
            with on_primary():
                return view(request)
        except KTError as refusal:
            logger.info("Refused an LTI launch: %s", refusal)
            hint = _("Go back to your course, and open the link again.")
            return launched.notice(_("This link could not be opened"), str(refusal), 403, hint=hint)

    door: Any = serve
    for decorate in (
        *(sensitive_variables(), sensitive_post_parameters(), require_http_methods(["GET", "POST"])),
        *(never_cache, xframe_options_exempt, csrf_exempt, login_not_required),
        *map(transaction.non_atomic_requests, settings.DATABASES),
    ):
        door = decorate(door)
    return door


def _url(request: Any, app: str, name: str, *args: Any) -> str:
    return reverse(":".join([*request.resolver_match.namespaces[:-1], app, name]), args=args)


@_door
def public_keys(request: Any) -> HttpResponse:
    from kt_plugin.lti import keys

    return JsonResponse({"keys": [keys.public_key()]})


@_door
def login(request: Any) -> HttpResponse:
    from kt_plugin.lti import launches

    given, launch_url = request.POST or request.GET, _url(request, "kt_lti", "launch")
    begun, onward = launches.begin(given, request.build_absolute_uri(launch_url))
    if request.headers.get("Sec-Fetch-Dest") in ("iframe", "frame"):
        return launched.notice(_("This opens in a window of its own"), link=f"{request.path}?{given.urlencode()}")
    response = HttpResponseRedirect(onward)
    flags: dict[str, Any] = {"secure": request.is_secure(), "httponly": True, "samesite": "Lax"}
    value = signing.dumps(begun, salt=SALT)
    response.set_cookie(COOKIE + begun.state, value, launches.LAUNCH_SECONDS, path=launch_url, **flags)
    return response


@_door
def launch(request: Any) -> HttpResponse:
    from kt_plugin.lti import launches, members, syncing

    state, token = request.POST.get("state", ""), request.POST.get("id_token", "")
    if not (state and token):
        raise launches.Refused(_("The platform did not sign you in."))
    if COOKIE + state not in request.COOKIES and "again" not in request.POST:
        # A form from another site comes without our cookies. Sent again from here, it has them, the session's too.
        return launched.notice(_("Opening your course"), fields={"state": state, "id_token": token, "again": "1"})
    try:
        kept = signing.loads(request.COOKIES.get(COOKIE + state, ""), salt=SALT, max_age=launches.LAUNCH_SECONDS)
    except signing.BadSignature:
        reason = _("This launch has expired or been used, or your browser did not keep its cookie.")
        raise launches.Refused(reason) from None
    checked = launches.finish(launches.Begun(*kept), token, request.get_host())
    try:
        course = members.course_of(checked)
        # First, so that a student is not enrolled beside a record that the roster shows to be theirs.
        syncing.at_launch(course, checked.role)
        member = members.admit(course, checked)
    except KTError:
        # Whoever is at this browser is not the one who was signed in on it.
        auth.logout(request)
        raise
    launched.start(request, member)
    if member.role == LtiRole.TEACHER:
        response = HttpResponseRedirect(_url(request, "kt_pages", "overview", course.outside.course_id))
    else:
        # They may have been moved to another course.
        student = Student.objects.get(lti_members=member)
        response = HttpResponseRedirect(_url(request, "kt_pages", "progress_in", student.course_id))
    response.delete_cookie(COOKIE + state, request.path)
    return response


app_name = "kt_lti"
urlpatterns = [
    path("login/", login, name="login"),
    path("launch/", launch, name="launch"),
    path("keys/", public_keys, name="keys"),
]
