"""Keeps the platform's restricted tokens out of the REST API.

The platform gives them to third parties, for a few scopes of one user's data. Its authentication accepts them as that
user, and leaves the scopes to permission classes, which our endpoints do not use.
"""

import json
import re
from typing import Any

from django.http import HttpResponse, JsonResponse
from django.utils.deprecation import MiddlewareMixin
from django.utils.http import urlsafe_base64_decode
from django.utils.translation import gettext as _


def _is_restricted(token: str) -> bool:
    """The signature is left to the platform: a claim that is believed here can only refuse a request."""
    try:
        return bool(json.loads(urlsafe_base64_decode(token.split(".")[1])).get("is_restricted"))
    except (AttributeError, IndexError, RecursionError, ValueError):
        return False


class RestrictedTokenMiddleware(MiddlewareMixin):
    def process_view(self, request: Any, *args: Any) -> HttpResponse | None:
        if "kt_api" not in request.resolver_match.app_names:
            return None
        # The platform also reads a token from cookies, whole or without its signature.
        tokens = [*re.split(r"\s+", request.headers.get("Authorization", "")), *request.COOKIES.values()]
        if not any(map(_is_restricted, tokens)):
            return None
        detail = _("A restricted application's token cannot be used here.")
        return JsonResponse({"detail": detail, "errors": []}, status=403)
