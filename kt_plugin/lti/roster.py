"""The roster, by Names and Role Provisioning. It is applied only once every page has come."""

import time

from django.utils.translation import gettext as _

from kt_plugin.lti import claims, members
from kt_plugin.lti.client import Client, PlatformError, unreadable
from kt_plugin.models import Student, sql
from kt_plugin.models.lti import LtiCourse, LtiMember, LtiRole
from kt_plugin.services.courses import lock_courses
from kt_plugin.services.edits import write_columns
from kt_plugin.services.people.joining import Identity, join

MEDIA_TYPE = "application/vnd.ims.lti-nrps.v2.membershipcontainer+json"


def _fetch(client: Client, course: LtiCourse) -> tuple[dict[str, Identity], dict[str, LtiRole]]:
    client.authorise(claims.ROSTER_SCOPE)
    people: dict[str, Identity] = {}
    roles: dict[str, list[str]] = {}
    for page in client.pages(course.roster_url, MEDIA_TYPE, dict):
        if claims.identifier(claims.part(page, "context").get("id", course.context_id)) != course.context_id:
            raise PlatformError(_("The platform sent the roster of another course."))
        if not isinstance(listed := page.get("members"), list):
            raise unreadable()
        for member in listed:
            if isinstance(member, dict) and (person := claims.identity_of(member)).account.strip():
                # Someone who is enrolled in two ways may be listed twice.
                people.setdefault(person.account, person)
                is_active = (claims.text(member, "status") or "active").lower() == "active"
                roles.setdefault(person.account, []).extend(claims.part(member, "roles", list) if is_active else ())
    if not people:
        raise PlatformError(_("The platform sent an empty roster."))
    return people, {subject: claims.role_among(theirs) for subject, theirs in roles.items()}


def update(client: Client, course: LtiCourse) -> None:
    began = time.time()
    people, roles = _fetch(client, course)
    learners = [person for subject, person in people.items() if roles[subject] == LtiRole.STUDENT]
    others = [person for subject, person in people.items() if roles[subject] != LtiRole.STUDENT]
    joined = join(course.outside.course, course.platform.issuer, learners, others, merge_until=client.until)
    with sql.writing():
        lock_courses([course.outside.course_id])
        if not LtiCourse.objects.filter(pk=course.pk, roster_at__lte=began).update(
            roster_at=began, roster_error="", unsure=len(joined.unsure)
        ):
            return
        # A student may have been erased or merged since.
        present = Student.objects.only("pk").in_bulk(joined.students.values())
        students = {subject: pk for subject, pk in joined.students.items() if pk in present}
        known = set(course.members.values_list("subject", flat=True))
        new = (
            LtiMember(course=course, subject=each, student_id=pk) for each, pk in students.items() if each not in known
        )
        LtiMember.objects.bulk_create(new, 2000)
        # A launch since the roster was asked for is the later word.
        due = list(course.members.filter(launched_at__lt=began).order_by("pk"))
        relinked = [each for each in due if students.get(each.subject, each.student_id) != each.student_id]
        for member in relinked:
            member.student_id = students[member.subject]
        write_columns(LtiMember, ["student_id"], {each.pk: [each.student_id] for each in relinked})
        held = {member.subject: _possible(member, roles.get(member.subject, LtiRole.NONE)) for member in due}
        members.apply(course, due, held, {subject: person.name for subject, person in people.items()})


def _possible(member: LtiMember, role: LtiRole) -> LtiRole:
    """A student who is made a teacher gets their account when they next launch."""
    has_record = member.user_id is not None if role == LtiRole.TEACHER else member.student_id is not None
    return role if has_record else LtiRole.NONE
