"""Acts once on a form that is sent twice, as by a double click. The second sending leads where the first did."""

import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.contrib import messages
from django.db import IntegrityError
from django.http import HttpResponseBase, HttpResponseRedirect
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from kt_plugin.models import Submission, sql

REMEMBERED_FOR = timedelta(minutes=5)
SECONDS_WAITED, SECONDS_BETWEEN_LOOKS = 20, 0.05


def once(request: Any, act: Callable[[], HttpResponseBase], meanwhile: str) -> HttpResponseBase:
    """`meanwhile` is where to go if the first sending takes too long. One that is refused can be sent again."""
    # Django masks this token anew for each page, so it tells one showing of a form from the next.
    if "csrfmiddlewaretoken" not in request.POST:
        return act()
    files = [(file.name, file.size) for file in request.FILES.values()]
    sent = repr((request.user.pk, request.get_full_path(), list(request.POST.lists()), files))
    digest = salted_hmac("kt_plugin.submission", sent, algorithm="sha256").hexdigest()
    own, deadline = Submission.objects.filter(pk=digest), time.monotonic() + SECONDS_WAITED
    _forget_old()
    while not _claim(digest):
        if location := own.values_list("location", flat=True).first():
            messages.info(request, _("That was sent twice, and done once."))
            return HttpResponseRedirect(location)
        if time.monotonic() > deadline:
            messages.info(request, _("That was sent twice. The first is still under way, so reload in a while."))
            return HttpResponseRedirect(meanwhile)
        time.sleep(SECONDS_BETWEEN_LOOKS)
    location = ""
    try:
        response = act()
        location = "" if getattr(request, "kt_refused", False) else response.get("Location", "")
        return response
    finally:
        if not sql.connection().needs_rollback:
            own.update(location=location) if location else own.delete()


def _claim(digest: str) -> bool:
    try:
        with sql.atomic():
            Submission.objects.create(digest=digest)
    except IntegrityError:
        return False
    return True


def _forget_old() -> None:
    """After the commit, so that no request waits for another's."""
    old = Submission.objects.filter(sent_at__lt=timezone.now() - REMEMBERED_FOR)
    sql.after_commit(old.delete)
