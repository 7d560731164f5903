"""Makes, revokes and checks the keys with which statements are sent. The receiver is off until there is one."""

import hashlib
import re
import secrets
from typing import Any

from django.db.models import Q, QuerySet
from django.utils.crypto import constant_time_compare
from django.utils.translation import gettext as _

from kt_plugin import access
from kt_plugin.conf import options
from kt_plugin.errors import Conflict, InvalidInput, NotFound
from kt_plugin.formats.keys import site_key
from kt_plugin.models import Course, XapiKey
from kt_plugin.models.fields import clean_text
from kt_plugin.models.outside import PART_LENGTH

KEYS_PER_COURSE = 10


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def new_secret() -> str:
    return secrets.token_hex(32)


def _make(secret: str, **scope: Any) -> XapiKey:
    return XapiKey.objects.create(name=f"kt{secrets.token_hex(8)}", digest=_digest(secret), **scope)


def make_for_course(course: Course, secret: str, teacher: Any = None) -> XapiKey:
    if obstacle := obstacle_to_making(course, by_teacher=teacher is not None):
        raise Conflict(obstacle)
    return _make(secret, course=course, made_by=teacher)


def obstacle_to_making(course: Course, *, by_teacher: bool) -> str:
    if by_teacher and not options().XAPI_TEACHER_KEYS:
        return _("On this site, your administrator makes the keys.")
    if XapiKey.objects.filter(course=course, revoked=False).count() >= KEYS_PER_COURSE:
        return _("A course can have %d keys. Revoke one to make another.") % KEYS_PER_COURSE
    return ""


def make_for_site(address: str, secret: str) -> XapiKey:
    if not re.fullmatch(r"https?://[^\s/?#@]+(/[^\s?#]*)?", clean_text(address, "site", PART_LENGTH), re.I):
        raise InvalidInput(_("Give the site's address, such as https://moodle.example.org."), "site")
    return _make(secret, site=site_key(address))


def revoke(name: str, among: QuerySet[XapiKey]) -> None:
    if not among.filter(name=clean_text(name, "key")).update(revoked=True):
        raise NotFound(_("There is no such key."))


def reaching(course: Course) -> QuerySet[XapiKey]:
    """Those that are not revoked, of the course and of the sites whose courses lead to it."""
    sites = course.outside_courses.values("site")
    return XapiKey.objects.filter(Q(course=course) | Q(course=None, site__in=sites), revoked=False)


def has_lapsed(key: XapiKey) -> bool:
    """A teacher's key works only while they could make it again."""
    if key.made_by_id is None or key.course_id is None:
        return False
    return not (options().XAPI_TEACHER_KEYS and access.visible(Course, key.made_by).filter(pk=key.course_id).exists())


def is_secret_of(key: XapiKey, secret: str) -> bool:
    return constant_time_compare(key.digest, _digest(secret))


def authenticate(name: str, secret: str) -> XapiKey | None:
    usable = XapiKey.objects.filter(revoked=False).select_related("course", "made_by")
    key = usable.filter(name=name).first() if name.isascii() and name.isalnum() else None
    return key if key and is_secret_of(key, secret) and not has_lapsed(key) else None
