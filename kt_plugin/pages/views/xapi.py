"""The xAPI card in Settings."""

from collections import Counter
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.urls import NoReverseMatch, reverse
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from kt_plugin.conf import options
from kt_plugin.errors import Conflict
from kt_plugin.formats.keys import name_words
from kt_plugin.models import Course, XapiCount, XapiKey
from kt_plugin.pages.serving import can_hide_names, course_page, form_of, redirect_to
from kt_plugin.sources.xapi import keys, outcomes

SEED = "kt_xapi_seed"


def _secret(seed: str) -> str:
    """A new key's secret has to outlast one redirect. The session holds only this seed, and only until then."""
    return salted_hmac("kt_plugin.xapi", seed, algorithm="sha256").hexdigest()


def _endpoint(request: HttpRequest) -> str:
    """Empty on a site that serves the pages in its admin alone."""
    try:
        return request.build_absolute_uri(reverse("kt_xapi:statements")).removesuffix("statements")
    except NoReverseMatch:
        return ""


def card(request: HttpRequest, course: Course) -> dict[str, Any] | None:
    found = list(keys.reaching(course).select_related("made_by").order_by("pk"))
    if not (found or options().XAPI_TEACHER_KEYS) or not (endpoint := _endpoint(request)):
        return None
    secret = _secret(request.session.get(SEED, ""))
    new = next((key for key in found if keys.is_secret_of(key, secret)), None)
    if new:
        del request.session[SEED]
    totals = outcomes.totals(XapiCount.objects.filter(course=course))
    return {
        "endpoint": endpoint,
        "keys": [(key, keys.has_lapsed(key)) for key in found],
        "new": new and {"name": new.name, "secret": secret},
        "obstacle": keys.obstacle_to_making(course, by_teacher=True),
        "totals": totals,
        "last_at": max((total.last_at for total in totals), default=None),
        "namesakes": _namesakes(course) if totals else 0,
    }


def _namesakes(course: Course) -> int:
    """How many students who are known by an outside account have the name of one who is not."""
    names = course.students.exclude(name="").values_list("key", "name")
    accounts = Counter(name_words(name) for key, name in names if "#" in key)
    return sum(accounts[words] for words in {name_words(name) for key, name in names if "#" not in key})


@course_page
@can_hide_names
@form_of("settings")
def make_key(request: HttpRequest, course: Course) -> HttpResponse:
    if not _endpoint(request):
        raise Conflict(_("This site has no address for xAPI. Ask your administrator."))
    seed = keys.new_secret()
    keys.make_for_course(course, _secret(seed), request.user)
    request.session[SEED] = seed
    messages.success(request, _("The key is made. Copy its password now, from “Answers from your LMS” below."))
    return redirect_to(request, "settings", course.pk)


@course_page
@can_hide_names
@form_of("settings")
def revoke_key(request: HttpRequest, course: Course) -> HttpResponse:
    keys.revoke(request.POST.get("key", ""), XapiKey.objects.filter(course=course))
    messages.success(request, _("The key is revoked. The answers that it brought stay."))
    return redirect_to(request, "settings", course.pk)
