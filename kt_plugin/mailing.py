"""Sends the weekly email: the nightly job's last step."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date
from typing import Any

from django.conf import settings
from django.core.mail import EmailMessage, get_connection
from django.db.models import Exists, OuterRef, QuerySet
from django.template.loader import render_to_string
from django.utils import translation
from django.utils.formats import date_format
from django.utils.translation import gettext as _

from kt_plugin import access
from kt_plugin.models import Course, RunStatus, TrainingRun, WeeklyEmail
from kt_plugin.models.fields import from_epoch
from kt_plugin.models.routing import on_primary
from kt_plugin.reports.classroom import still_updating
from kt_plugin.reports.weekly import nameless_title, weekly_counts
from kt_plugin.services.subscriptions import address_of, week_due

logger = logging.getLogger("kt_plugin")

# In seconds. Django's own default is to wait for a silent mail server for ever.
MAIL_TIMEOUT = 30
MOST_TIME_LOST = 600
LONGEST_WAIT, BETWEEN_LOOKS = 2 * 3600, 120


class StillTraining(Exception):
    """Some mail was held back for tonight's training."""


def due(week: date) -> QuerySet[WeeklyEmail]:
    taught = Course.objects.filter(weekly_emails=OuterRef("pk"), instructors=OuterRef("user"), archived=False)
    return WeeklyEmail.objects.filter(Exists(taught), week__lt=week).order_by("pk")


def _courses(email: WeeklyEmail) -> QuerySet[Course]:
    chosen = access.visible(Course, email.user).filter(weekly_emails=email, archived=False)
    return chosen.filter(instructors=email.user.pk).order_by("title", "key")


def _awaits_training(email: WeeklyEmail, night_began: float) -> bool:
    """Whether one of its curricula has been neither trained tonight, nor found up to date, nor given up on."""
    since = from_epoch(night_began)
    failed = TrainingRun.objects.filter(status=RunStatus.FAILED, finished_at__gte=since).values("curriculum")
    return _courses(email).exclude(curriculum__checked_at__gte=since).exclude(curriculum__in=failed).exists()


def _message(email: WeeklyEmail, week: date) -> EmailMessage | None:
    if not ((address := address_of(email.user)) and (courses := list(_courses(email)))):
        return None
    with translation.override(email.language or settings.LANGUAGE_CODE):
        sections = [
            {
                "title": nameless_title(course),
                "url": f"{email.courses_url}{course.pk}/",
                "counts": weekly_counts(course),
                "updating": still_updating(course),
            }
            for course in courses
        ]
        subject = _("Your classes, for the week of %s") % date_format(week, "MONTH_DAY_FORMAT")
        body = render_to_string("kt_plugin/weekly_email.txt", {"courses": sections})
    return EmailMessage(subject, body.strip() + "\n", to=[address], headers={"Auto-Submitted": "auto-generated"})


@contextmanager
def _connection() -> Iterator[Any]:
    """Closed apart from sending, so that a failure to close is not taken for a mail that did not go."""
    # A site that sets MAILERS has no EMAIL_TIMEOUT.
    connection = get_connection(timeout=getattr(settings, "EMAIL_TIMEOUT", None) or MAIL_TIMEOUT)
    try:
        connection.open()
        yield connection
    finally:
        with suppress(Exception):
            connection.close()


def _send_once(email: WeeklyEmail, week: date, message: EmailMessage) -> bool:
    """The week is claimed just before sending, and given back if that fails."""
    row, sent = WeeklyEmail.objects.filter(pk=email.pk), False
    if row.filter(week=email.week).update(week=week):
        try:
            if not (sent := bool(message.send())):
                logger.error("The mail backend did not take weekly email %s. The next night tries again.", email.pk)
        finally:
            if not sent:
                row.filter(week=week).update(week=email.week)
    return sent


@on_primary()
def send_weekly_emails(night_began: float | None = None) -> int:
    """Send what is due, and return how many went. Given the night's start, mail waits a while for its training."""
    week, sent, held_back, lost = week_due(), 0, False, 0.0
    for email in due(week):
        if night_began and time.time() < night_began + LONGEST_WAIT and _awaits_training(email, night_began):
            held_back = True
            continue
        began = time.monotonic()
        try:
            if message := _message(email, week):
                with _connection() as message.connection:
                    sent += _send_once(email, week, message)
        except Exception:
            logger.exception("Could not send weekly email %s. The next night tries again.", email.pk)
            if (lost := lost + time.monotonic() - began) > MOST_TIME_LOST:
                logger.error("The mail server is not answering, so the other weekly emails wait for the next night.")
                return sent
    if held_back:
        raise StillTraining
    return sent
