"""Moving a student to another course, and merging two records of one student."""

from typing import Any

from django.db.models import Exists, OuterRef, QuerySet
from django.utils.translation import gettext as _

from kt_plugin.errors import Conflict, InvalidInput, NotFound
from kt_plugin.formats.keys import name_words
from kt_plugin.models import Attempt, Course, FormerKey, HostFact, Listing, Student, Withdrawal, locks, sql
from kt_plugin.models.changes import log_changed
from kt_plugin.models.host import Account
from kt_plugin.models.lookups import student_with_key
from kt_plugin.models.lti import LtiRole
from kt_plugin.services.carrying import carry_over
from kt_plugin.services.people import erased, repeats, twins
from kt_plugin.services.people.finding import key_of
from kt_plugin.services.people.students import lock_students


@locks.giving_way
def move_student(student: Student, course: Course, *, merge: bool = False, undated: str | None = None) -> Student:
    """Move the student with their history. If the course already has them, the two records are merged.

    `merge` says that the course's student with the same key is this one, where nothing else shows it.
    """
    with sql.writing():
        (student,) = _locked([student], course.pk)
        if student.course_id == course.pk:
            return student
        course.refresh_from_db()
        _take_keys_along(student, course, twin := _other_record(student, course, merge))
        if twin:
            return _absorb(student, _locked([twin])[0], undated)
        _transfer_attempts(student, student, course)
        _remember_key(student, student)
        FormerKey.objects.filter(course=course, key=student.key).update(forwards=False)
        if student.former_keys.filter(course=course, key=student.key).delete()[0]:
            # They are back where they came from, so the other course's keys are free again.
            student.former_keys.filter(course=student.course_id).update(forwards=False)
        student.course = course
        student.save(update_fields=["course"])
    return student


@locks.giving_way
def merge_students(duplicate: Student, into: Student, *, undated: str | None = None) -> Student:
    """Give a duplicate's history to the student whom it really is. The duplicate's key goes on finding them."""
    with sql.writing():
        duplicate, into = _locked([duplicate, into])
        if duplicate.pk == into.pk or duplicate.course_id != into.course_id:
            raise InvalidInput(_("Choose two different students of one course."), "into")
        return _absorb(duplicate, into, undated)


def _locked(students: list[Student], *courses: int) -> list[Student]:
    found = lock_students((student.pk for student in students), *courses)
    if any(student.pk not in found for student in students):
        raise NotFound(_("That student has just been merged or erased."))
    return [found[student.pk] for student in students]


def _keys(student: Student) -> set[str]:
    """Those by which their present course knows them."""
    return {student.key, *student.former_keys.filter(course=student.course_id).values_list("key", flat=True)}


def _other_record(student: Student, course: Course, merge: bool) -> Student | None:
    """The course's own record of the student. A merge cannot be undone, and two classes may both have a "1"."""
    keyed = student_with_key(Student.objects.all(), course, student.key)
    linked = None if student.user_id is None else course.students.filter(user=student.user_id).first()
    if keyed and linked and keyed != linked:
        message = _('The course has "%(keyed)s" under their key and "%(linked)s" under their account. Merge the two.')
        raise Conflict(message % {"keyed": keyed, "linked": linked}, "course")
    if keyed and not (linked or merge or _look_alike(student, keyed)):
        message = _(
            'The course already has a student with the key "%(key)s" (%(name)s). '
            "If that is the same person, choose to merge the two."
        )
        raise Conflict(message % {"name": keyed.name or _("no name"), "key": student.key}, "merge")
    return keyed or linked


def _look_alike(student: Student, other: Student) -> bool:
    """Their names agree, order, case and a third name aside. Under an email address, they need only not differ."""
    one, two = (name_words(each.name) for each in (student, other))
    shorter, longer = sorted((one, two), key=len)
    if "@" in student.key:
        return shorter <= longer
    return bool(shorter) and (shorter == longer or (len(shorter) > 1 and shorter < longer))


def _take_keys_along(student: Student, course: Course, twin: Student | None) -> None:
    """A key that stands for someone else there stays theirs."""
    keys, present = _keys(student), Student.objects.all()
    free = {key for key in keys if student_with_key(present, course, key) in (None, twin)}
    forwarded = FormerKey.objects.filter(course=course, key__in=free, forwards=True).exclude(
        student__in=[student, twin or student]
    )
    free -= set(forwarded.values_list("key", flat=True)) - {student.key}
    for key in free - {student.key, twin and twin.key}:
        FormerKey.objects.update_or_create(course=course, key=key, defaults={"student": student, "forwards": True})
    accounts = [] if student.user_id is None else [key_of(Account(student.user_id))]
    erased.carry(student.course, course, [*free, *accounts])


def _have_different_accounts(one: Student, other: Student) -> bool:
    """On the host, or side by side on an LMS's roster."""
    if None not in (one.user_id, other.user_id) and one.user_id != other.user_id:
        return True
    theirs = other.lti_members.filter(role=LtiRole.STUDENT).values("course")
    return one.lti_members.filter(role=LtiRole.STUDENT, course__in=theirs).exists()


def _absorb(duplicate: Student, into: Student, undated: str | None) -> Student:
    if _have_different_accounts(duplicate, into):
        raise Conflict(_("These students are linked to different accounts, so they cannot be merged."), "into")
    twins.drop(twins.find(duplicate, into, undated), into)
    repeats.drop_repeats(duplicate, into)
    _transfer_attempts(duplicate, into, into.course)
    duplicate.former_keys.update(student=into)
    FormerKey.objects.filter(course=into.course_id, student=into).update(forwards=True)
    Listing.objects.filter(student=duplicate).update(student=into)
    duplicate.lti_members.update(student=into)
    if HostFact.objects.filter(fact="student.name", record=duplicate.pk).update(record=into.pk):
        into.name = duplicate.name
    _remember_key(duplicate, into)
    into.user_id, into.name = into.user_id or duplicate.user_id, into.name or duplicate.name
    into.active = into.active or duplicate.active
    duplicate.delete()
    into.save(update_fields=["user", "name", "active"])
    return into


def _remember_key(former: Student, student: Student) -> None:
    facts = {"student": student, "forwards": True, "name": former.name}
    FormerKey.objects.update_or_create(course_id=former.course_id, key=former.key, defaults=facts)


def _transfer_attempts(source: Student, target: Student, course: Course) -> None:
    attempts = Attempt.objects.filter(student=source)
    moved: dict[str, Any] = {"student": target, "course": course}
    if source.course_id != course.pk:
        taken = Attempt.objects.filter(course=course, event_id=OuterRef("event_id"))
        if clash := attempts.filter(Exists(taken)).first():
            message = _('The course already has another answer with the event id "%s".')
            raise Conflict(message % clash.event_id, "course")
        carry_over(attempts, course.curriculum_id)
        # Undoing an import of the course that they left must not reach into the one that they joined.
        moved["imported_by"] = None
        Withdrawal.objects.filter(student=source).delete()
    Withdrawal.objects.filter(student=source).update(student=target)
    QuerySet.update(attempts, **moved)
    log_changed.send(Attempt, students={target.pk})
