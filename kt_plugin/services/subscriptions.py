"""Turning the weekly email on and off."""

from datetime import date, datetime, timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from kt_plugin.errors import Conflict
from kt_plugin.models import Course, WeeklyEmail, sql

# A week's mail is due from noon on Sunday, so that a job which runs before midnight also has it ready for Monday.
AHEAD = timedelta(hours=12)


def site_time() -> datetime:
    return timezone.now().astimezone(timezone.get_default_timezone())


def monday_of(moment: datetime) -> date:
    return moment.date() - timedelta(days=moment.weekday())


def week_due() -> date:
    return monday_of(site_time() + AHEAD)


def address_of(user: Any) -> str:
    """Empty if they have none that mail could go to."""
    address = str(getattr(user, user.get_email_field_name(), "") or "").strip()
    try:
        validate_email(address)
    except ValidationError:
        return ""
    return "" if address.endswith(".invalid") else address


def obstacle(user: Any, course: Course) -> str:
    """Why the user would get no mail about the course, if they would not."""
    if not course.instructors.filter(pk=user.pk).exists():
        return _("Only the course's instructors can get it.")
    if not address_of(user):
        return _("Your account has no email address. Ask your administrator to add one.")
    return _("Nothing is sent about an archived course.") if course.archived else ""


def is_on(user: Any, course: Course) -> bool:
    return course.weekly_emails.filter(user=user.pk).exists()


def turn_on(user: Any, course: Course, courses_url: str) -> None:
    """A first mail waits for the coming Monday."""
    if reason := obstacle(user, course):
        raise Conflict(reason)
    given, this_week = (
        {"courses_url": courses_url, "language": translation.get_language() or ""},
        monday_of(site_time()),
    )
    with sql.writing():
        email, _created = WeeklyEmail.objects.update_or_create(
            user_id=user.pk, defaults=given, create_defaults=given | {"week": this_week}
        )
        if not email.courses.filter(instructors=user.pk, archived=False).exists():
            WeeklyEmail.objects.filter(pk=email.pk, week__lt=this_week).update(week=this_week)
        email.courses.add(course)


def turn_off(user: Any, course: Course) -> None:
    """The row stays, so that turning it on again cannot bring a week's mail twice."""
    with sql.writing():
        course.weekly_emails.remove(*WeeklyEmail.objects.filter(user=user.pk))
