"""The session of someone who came by an LTI launch.

It is never a Django sign-in: only our pages know it, so the host's views, its admin and the REST API see a visitor.
"""

import time
from typing import Any

from django.contrib import auth
from django.contrib.auth.models import AnonymousUser
from django.db.models import QuerySet
from django.http import HttpResponse
from django.middleware.csrf import rotate_token
from django.template.loader import render_to_string
from django.utils.translation import gettext as _

from kt_plugin import access
from kt_plugin.conf import options
from kt_plugin.models.lti import LtiMember, LtiRole
from kt_plugin.models.routing import on_primary

SESSION_KEY = "kt_plugin.launches"
SECONDS = 8 * 3600


class LaunchedStudent(AnonymousUser):
    """A student needs no row among the host's users."""

    # Not None, by which a filter would find every record that has no user.
    id = pk = "launched student"  # type: ignore[assignment]
    is_active: Any = True
    is_anonymous: Any = False
    is_authenticated: Any = True


def _members(launches: dict[str, Any]) -> QuerySet[LtiMember]:
    return LtiMember.objects.filter(pk__in=map(int, launches)).select_related("course__outside").order_by("pk")


def start(request: Any, member: LtiMember) -> None:
    """Whoever else was signed in on this browser is signed out. The person's own other launches stay open."""
    launches = request.session.get(SESSION_KEY, {})
    people = {(each.course.outside.site, each.subject) for each in _members(launches)}
    if request.user.is_authenticated or people != {(member.course.outside.site, member.subject)}:
        auth.logout(request)
        rotate_token(request)
        launches = {}
    request.session.cycle_key()
    request.session[SESSION_KEY] = launches | {str(member.pk): [str(member.role), time.time() + SECONDS]}
    request.session.set_expiry(0)


def resume(request: Any) -> HttpResponse | None:
    """Make `request.user` the person who launched, with the roles that they still hold. If none, returns a refusal."""
    if not (options().LTI_KEY_FILE and (launches := request.session.get(SESSION_KEY))):
        return None
    if request.user.is_authenticated:
        del request.session[SESSION_KEY]
        return None
    now = time.time()
    roles = {int(pk): role for pk, (role, until) in launches.items() if until > now}
    with on_primary():
        held = [member for member in _members(launches) if member.role == roles.get(member.pk)]
        teachers = [member for member in held if member.role == LtiRole.TEACHER]
        user: Any = teachers[0].user if teachers else LaunchedStudent()
    if not (held and user.is_active):
        request.session.flush()
        return notice(_("Open this again from your course"), _("Your visit has ended, or your role has changed."), 403)
    user.kt_launched = access.Launched(
        held[0].name or _("Signed in from your course"),
        frozenset(member.course.outside.course_id for member in teachers),
        frozenset(member.student_id for member in held if member.role == LtiRole.STUDENT and member.student_id),
    )
    request.user = user
    return None


def notice(heading: str, reason: str = "", status: int = 200, **context: Any) -> HttpResponse:
    """Outside the host's shell, which would show, or replace, whoever is signed in."""
    context |= {"heading": heading, "reason": reason}
    return HttpResponse(render_to_string("kt_plugin/lti/notice.html", context), status=status)
