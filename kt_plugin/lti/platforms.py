"""Registering and removing platforms, which only an administrator does."""

from collections.abc import Sequence

from kt_plugin.errors import Conflict, InvalidInput
from kt_plugin.formats.keys import site_key
from kt_plugin.lti import members
from kt_plugin.lti.addresses import origin
from kt_plugin.lti.claims import identifier
from kt_plugin.models import sql
from kt_plugin.models.lti import LtiPlatform, LtiRole
from kt_plugin.services.courses import lock_courses

MOODLE_PATHS = {"login_url": "/mod/lti/auth.php", "token_url": "/mod/lti/token.php", "keys_url": "/mod/lti/certs.php"}


def register(
    issuer: str, client_id: str, deployments: Sequence[str], service_origins: Sequence[str] = (), **urls: str
) -> LtiPlatform:
    """`urls` are the three that `MOODLE_PATHS` names. Registering again replaces the details, and keeps the courses."""
    for name, value in (("issuer", issuer), ("client id", client_id), *(("deployment", each) for each in deployments)):
        if not identifier(value).strip():
            raise InvalidInput(f"The {name} must be 1 to 255 printable characters.")
    for name, url in (*urls.items(), *(("service_origin", each) for each in service_origins)):
        if not origin(url):
            raise InvalidInput(f"--{name.replace('_', '-')} must be an https:// address, with no password or fragment.")
    with sql.writing():
        for other in LtiPlatform.objects.exclude(issuer=issuer, client_id=client_id):
            # People and courses are known by their issuer, so two sites that shared one could pass for each other.
            if site_key(other.issuer) == site_key(issuer) and origin(other.keys_url) != origin(urls["keys_url"]):
                raise Conflict(f"This issuer is already registered, with its keys at {origin(other.keys_url)}.")
        details = {"deployments": list(deployments), "service_origins": list(service_origins), **urls}
        forgotten = {"keys": [], "keys_at": 0, "keys_tried_at": 0}
        return LtiPlatform.objects.update_or_create(issuer=issuer, client_id=client_id, defaults=details | forgotten)[0]


def remove(platform: LtiPlatform) -> None:
    """Its teachers lose their access. Courses, students and answers stay."""
    with sql.writing():
        courses = list(platform.courses.select_related("outside"))
        lock_courses(course.outside.course_id for course in courses)
        for course in courses:
            teachers = list(course.members.filter(role=LtiRole.TEACHER))
            members.apply(course, teachers, {each.subject: LtiRole.NONE for each in teachers}, {})
        platform.delete()
