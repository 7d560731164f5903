"""Visitors go to the host's login page. A site that has none can turn ours on."""

from typing import Any

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LoginView, LogoutView
from django.http import Http404, HttpResponseBase, HttpResponseRedirect
from django.shortcuts import render
from django.urls import reverse

from kt_plugin.conf import options
from kt_plugin.signin import host_has_login, redirect_to_sign_in


def _home(request: Any) -> str:
    return reverse(f"{request.resolver_match.namespace}:home")


def ask_to_sign_in(request: Any) -> HttpResponseBase:
    return redirect_to_sign_in(request, request.get_full_path()) or render(
        request, "kt_plugin/sign_in.html", status=403
    )


@login_not_required
def sign_in(request: Any) -> HttpResponseBase:
    # A second door would get round the host's single sign-on or second factor.
    if host_has_login(request) or not options().SIGN_IN_FORM:
        raise Http404
    return LoginView.as_view(template_name="kt_plugin/sign_in.html", next_page=_home(request))(request)


@login_not_required
def sign_out(request: Any) -> HttpResponseBase:
    if request.method != "POST":
        return HttpResponseRedirect(_home(request))
    return LogoutView.as_view(next_page=settings.LOGOUT_REDIRECT_URL or _home(request))(request)
