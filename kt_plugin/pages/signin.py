"""Visitors go to the host's login page. A site that has none can turn ours on."""

from typing import Any

from django.conf import global_settings, settings
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LoginView, LogoutView, redirect_to_login
from django.http import Http404, HttpResponseBase
from django.shortcuts import render
from django.urls import is_valid_path, reverse

from kt_plugin.conf import options


def _host_has_login(request: Any) -> bool:
    is_set = settings.LOGIN_URL != global_settings.LOGIN_URL
    return is_set or bool(is_valid_path(str(settings.LOGIN_URL), getattr(request, "urlconf", None)))


def _url(request: Any, name: str) -> str:
    return reverse(f"{request.resolver_match.namespace}:{name}")


def ask_to_sign_in(request: Any) -> HttpResponseBase:
    if not (_host_has_login(request) or options().SIGN_IN_FORM):
        return render(request, "kt_plugin/sign_in.html", status=403)
    return redirect_to_login(request.get_full_path(), None if _host_has_login(request) else _url(request, "sign_in"))


@login_not_required
def sign_in(request: Any) -> HttpResponseBase:
    # A second door would get round the host's single sign-on or second factor.
    if _host_has_login(request) or not options().SIGN_IN_FORM:
        raise Http404
    return LoginView.as_view(template_name="kt_plugin/sign_in.html", next_page=_url(request, "home"))(request)


@login_not_required
def sign_out(request: Any) -> HttpResponseBase:
    return LogoutView.as_view(next_page=settings.LOGOUT_REDIRECT_URL or _url(request, "home"))(request)
