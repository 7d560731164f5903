"""One form for every error: a `detail`, and `errors` by field and by place in a batch."""

from collections.abc import Sequence
from typing import Any

from django.core.exceptions import PermissionDenied, TooManyFieldsSent
from django.utils.translation import gettext as _
from rest_framework import exceptions
from rest_framework.response import Response

from kt_plugin.errors import Conflict, KTError, NotFound, TooOften


class Refusal(KTError):
    """Each of the `causes` comes with its place in a batch, or None. The first decides the status."""

    def __init__(self, causes: Sequence[tuple[int | None, KTError]]) -> None:
        index, cause = causes[0]
        super().__init__(cause if index is None else _("Item %(index)d: %(cause)s") % {"index": index, "cause": cause})
        self.causes = causes


class Missing(NotFound):
    """The record does not exist, or is not the caller's to see. The two must look the same."""

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class TooLarge(exceptions.APIException):
    status_code = 413


def respond_to(error: Exception, context: Any) -> Response | None:
    """DRF's exception handler for our views. None lets a fault through as a 500."""
    if isinstance(error, TooOften):
        return Response({"detail": str(error), "errors": []}, 429, headers={"Retry-After": str(error.wait)})
    if isinstance(error, KTError):
        causes = error.causes if isinstance(error, Refusal) else [(None, error)]
        errors = [{"index": i, "field": getattr(cause, "field", None), "message": str(cause)} for i, cause in causes]
        first = causes[0][1]
        status = 404 if isinstance(first, NotFound) else 409 if isinstance(first, Conflict) else 400
        return Response({"detail": str(error), "errors": errors}, status)
    if isinstance(error, TooManyFieldsSent):
        error = exceptions.ParseError(_("There are too many filters."))
    elif isinstance(error, PermissionDenied):
        error = exceptions.PermissionDenied()
    if not isinstance(error, exceptions.APIException):
        return None
    headers = {"WWW-Authenticate": getattr(error, "auth_header", None), "Retry-After": getattr(error, "wait", None)}
    sent = {name: str(value) for name, value in headers.items() if value}
    return Response({"detail": str(error.detail), "errors": []}, error.status_code, headers=sent)
