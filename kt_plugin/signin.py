"""Where a visitor can sign in: on the host's login page or, on a site that has none and asks for it, on ours."""

from typing import Any

from django.conf import global_settings, settings
from django.contrib.auth.views import redirect_to_login
from django.http import HttpResponseRedirect
from django.urls import NoReverseMatch, is_valid_path, reverse

from kt_plugin.conf import options


def host_has_login(request: Any) -> bool:
    is_set = settings.LOGIN_URL != global_settings.LOGIN_URL
    return is_set or bool(is_valid_path(str(settings.LOGIN_URL), getattr(request, "urlconf", None)))


def redirect_to_sign_in(request: Any, then: str) -> HttpResponseRedirect | None:
    """None if there is nowhere to sign in."""
    if host_has_login(request):
        return redirect_to_login(then)
    # The pages are mounted beside whatever was asked for.
    namespace = ":".join([*request.resolver_match.namespaces[:-1], "kt_pages"])
    try:
        return redirect_to_login(then, reverse(f"{namespace}:sign_in")) if options().SIGN_IN_FORM else None
    except NoReverseMatch:
        return None
