"""Ties our courses to those of outside sites.

Only the host, or a sender that the host trusts to speak for the whole site, may name an outside course here. A course
is found by its tie and never by its key, so typing an outside course's name gives a teacher nothing of it.
"""

from django.db import IntegrityError
from django.utils.translation import gettext as _

from kt_plugin import limits
from kt_plugin.errors import Conflict
from kt_plugin.formats.keys import shortened, site_key
from kt_plugin.models import Course, Curriculum, locks, sql
from kt_plugin.models.fields import clean_key
from kt_plugin.models.outside import PART_LENGTH, OutsideCourse
from kt_plugin.services import courses


def _named(site_url: str, outside_id: str) -> dict[str, str]:
    parts = {"site": site_key(site_url), "outside_id": outside_id}
    return {name: shortened(clean_key(shortened(part), name), PART_LENGTH) for name, part in parts.items()}


def find_course(site_url: str, outside_id: str) -> Course | None:
    ties = OutsideCourse.objects.select_related("course__curriculum").filter(**_named(site_url, outside_id))
    return found.course if (found := ties.first()) else None


def ensure_course(site_url: str, outside_id: str, title: str = "") -> Course:
    """Find it, or create it with content of its own and no instructor. `title` is only for a new one."""
    if course := find_course(site_url, outside_id):
        return course
    try:
        with sql.writing():
            locks.lock_new_courses()
            return find_course(site_url, outside_id) or _create(_named(site_url, outside_id), title)
    except (Conflict, IntegrityError):
        # A launch and a statement can come at once.
        if course := find_course(site_url, outside_id):
            return course
        raise


def _create(named: dict[str, str], title: str) -> Course:
    key = shortened("/".join(named.values()))
    if Course.objects.filter(key=key).exists() or Curriculum.objects.filter(key=key).exists():
        key = courses.unguessable(key)
    course = courses.create_course(key, title=limits.UNSTORABLE.sub("", title)[: limits.TITLE_LENGTH])
    OutsideCourse.objects.create(course=course, **named)
    return course


def tie(course: Course, site_url: str, outside_id: str) -> None:
    """Make an existing course stand for the outside one. Raises `Conflict` if another does."""
    with sql.writing():
        locks.lock_new_courses()
        found = OutsideCourse.objects.get_or_create(**_named(site_url, outside_id), defaults={"course": course})[0]
        if found.course_id != course.pk:
            raise Conflict(_('That course of the site already leads to "%s".') % found.course.key, "course")
