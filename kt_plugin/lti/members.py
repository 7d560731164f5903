"""Giving and taking roles, for a launch and for a roster alike."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

from django.utils.translation import gettext as _

from kt_plugin.formats.keys import site_key
from kt_plugin.lti.accounts import new_account
from kt_plugin.lti.launches import Launch, Refused
from kt_plugin.models import Course, Student, sql
from kt_plugin.models.host import Listing, managed
from kt_plugin.models.lti import LtiCourse, LtiMember, LtiRole
from kt_plugin.services import outside
from kt_plugin.services.courses import lock_courses
from kt_plugin.services.edits import read_texts, write_columns
from kt_plugin.services.people.joining import Identity, join


def course_of(launch: Launch) -> LtiCourse:
    """Find or make the launch's course, and note its services. Someone with no role there makes none."""
    issuer = launch.platform.issuer
    if launch.role == LtiRole.NONE and not outside.find_course(issuer, launch.context_id):
        raise _no_role()
    ours = outside.ensure_course(issuer, launch.context_id, launch.title)
    tie = ours.outside_courses.get(site=site_key(issuer), outside_id=launch.context_id)
    services = {name: getattr(launch, name) for name in ("roster_url", "columns_url", "column_url")}
    with sql.writing():
        lock_courses([tie.course_id])
        created = {"platform": launch.platform, "context_id": launch.context_id, **services}
        course = LtiCourse.objects.get_or_create(outside=tie, defaults=created)[0]
        stored = LtiCourse.objects.filter(pk=course.pk)
        # A student's launch may offer less than a teacher's, and takes nothing away.
        if launch.role == LtiRole.TEACHER:
            # The column of another link must not take over grades that are being sent.
            keeps = course.sends_grades and course.column_url and course.platform_id == launch.platform.pk
            stored.update(**created | ({"column_url": course.column_url} if keeps else {}))
    return stored.select_related("platform", "outside__course").get()


def _no_role() -> Refused:
    return Refused(_("You are neither a teacher nor a student of this course."))


def admit(course: LtiCourse, launch: Launch) -> LtiMember:
    """A launch is the platform's latest word on the role, also when it is refused for having none."""
    subject, role = launch.subject, launch.role
    with sql.writing():
        lock_courses([course.outside.course_id])
        member = course.members.filter(subject=subject).first() or LtiMember(course=course, subject=subject)
        if role == LtiRole.STUDENT and member.student_id is None:
            # By the account alone: only the roster can show that an address is one person's.
            joined = join(course.outside.course, launch.platform.issuer, [Identity(subject, launch.name)])
            member.student_id = joined.students.get(subject)
            role = role if member.student_id else LtiRole.NONE
        if member.pk or role != LtiRole.NONE:
            member.launched_at = time.time()
            if role == LtiRole.TEACHER and member.user_id is None:
                member.user_id = _account_of(course, launch)
            member.save()
            apply(course, [member], {subject: role}, {subject: launch.name})
    if launch.role == LtiRole.NONE:
        raise _no_role()
    if role == LtiRole.NONE:
        raise Refused(_("Your records in this course have been erased, so there is nothing to show."))
    if role == LtiRole.TEACHER and not (member.user and member.user.is_active):
        raise Refused(_("Your access to this site is switched off. Ask its administrator."))
    return member


def _account_of(course: LtiCourse, launch: Launch) -> Any:
    """By the platform's id for them, and by nothing else."""
    theirs = LtiMember.objects.filter(subject=launch.subject, course__outside__site=course.outside.site)
    known = theirs.exclude(user=None).order_by("pk").values_list("user", flat=True).first()
    return new_account(launch.name).pk if known is None else known


def apply(
    course: LtiCourse, members: Sequence[LtiMember], roles: Mapping[str, LtiRole], names: Mapping[str, str]
) -> None:
    """Under the course's lock. A student's name and state follow the platform's changes, so a teacher's edits last."""
    _rename(members, names)
    changed = [member for member in members if member.role != roles[member.subject]]
    students = {each.student_id for each in changed if LtiRole.STUDENT in (each.role, roles[each.subject])}
    for member in changed:
        member.role = roles[member.subject]
    write_columns(LtiMember, ["role"], {member.pk: [str(member.role)] for member in changed})
    ours = course.outside.course_id
    # Several outside courses can lead to this one, and a role in any of them counts.
    present = LtiMember.objects.filter(course__outside__course=ours)
    for batch in sql.batches(filter(None, students)):
        staying = set(present.filter(role=LtiRole.STUDENT, student__in=batch).values_list("student", flat=True))
        records = Student.objects.filter(course=ours, pk__in=batch)
        records.filter(pk__in=staying).update(active=True)
        records.exclude(pk__in=staying).update(active=False)
    for user in {member.user_id for member in members if member.user_id is not None}:
        if present.filter(user=user, role=LtiRole.TEACHER).exists():
            Course(pk=ours).instructors.add(user)
        elif not Listing.objects.filter(course=ours, user=user).exists():
            Course(pk=ours).instructors.remove(user)


def _rename(members: Sequence[LtiMember], names: Mapping[str, str]) -> None:
    renamed = [(member, name) for member in members if (name := names.get(member.subject)) and name != member.name]
    ids = {member.student_id for member, _name in renamed if member.student_id}
    stored = read_texts(Student, "name", ids - managed("student.name", ids))
    follows = {
        member.student_id: [name]
        for member, name in renamed
        if member.student_id and stored.get(member.student_id) in ("", member.name)
    }
    write_columns(Student, ["name"], follows)
    write_columns(LtiMember, ["name"], {member.pk: [name] for member, name in renamed})
