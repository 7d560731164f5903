"""Finds and enrols the students whom the host names."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from django.contrib.auth import get_user_model

from kt_plugin.models import Course, Erasure, FormerKey, Student, sql
from kt_plugin.models.host import Account
from kt_plugin.services.people.erasure import erased_at
from kt_plugin.services.people.students import display_name, ensure_linked_student, user_key
from kt_plugin.sources.orm.keys import CourseIds, rows_for_pairs

# The key of the host's course, and a user or a student's key.
Person = tuple[str, Account | str]
Courses = Mapping[str, CourseIds]


class Place(NamedTuple):
    """Where a person's answers go. It is another course than the host's if they were moved here."""

    student: int
    course: int
    curriculum: int


def _key(who: Account | str) -> str:
    return user_key(who.pk) if isinstance(who, Account) else who


def erasures(people: Iterable[Person]) -> dict[Person, datetime]:
    """When each erased person among these was erased."""
    if not Erasure.objects.exists():
        return {}
    by_course: dict[str, set[Account | str]] = defaultdict(set)
    for course, who in people:
        by_course[course].add(who)
    times = {course: erased_at(course, map(_key, theirs)) for course, theirs in by_course.items()}
    return {
        (course, who): times[course][_key(who)]
        for course, theirs in by_course.items()
        for who in theirs
        if _key(who) in times[course]
    }


def find(people: Iterable[Person], courses: Courses) -> dict[Person, Place]:
    """A user is found only through the link. Failing a student of the course, one who was moved or merged will do."""
    linked: dict[tuple[int, Any], Person] = {}
    keyed: dict[tuple[int, Any], Person] = {}
    for person in people:
        course, who = person
        if isinstance(who, Account):
            linked[courses[course].course, who.pk] = person
        else:
            keyed[courses[course].course, who] = person
    found = {}
    curricula = dict(courses.values())
    former = ("student", "student__course", "student__course__curriculum")
    for wanted, field, former_field in ((linked, "user__pk", "student__user__pk"), (keyed, "key", "key")):
        for course_id, value, student in rows_for_pairs(Student.objects.all(), "course", field, wanted, "pk"):
            found[wanted.pop((course_id, value))] = Place(student, course_id, curricula[course_id])
        for course_id, value, *ids in rows_for_pairs(FormerKey.objects.all(), "course", former_field, wanted, *former):
            found[wanted[course_id, value]] = Place(*ids)
    return found


def enrol(names: Mapping[Person, str], courses: Courses, inactive_in: Collection[int] = ()) -> dict[Person, Place]:
    """Create students whom `find` did not find. A user who has since been deleted is left out."""
    users = existing_users(who for _course, who in names if isinstance(who, Account))
    new = {}
    for (course, who), name in names.items():
        user = users.get(who) if isinstance(who, Account) else None
        if user is not None or not isinstance(who, Account):
            course_id = courses[course].course
            facts = {"name": name or (display_name(user) if user else ""), "active": course_id not in inactive_in}
            new[course, who] = Student(course_id=course_id, key=_key(who), user_id=user and user.pk, **facts)
    # Sorted, so that two transactions take the index's locks in one order.
    in_order = sorted(new.values(), key=lambda student: (student.course_id, student.key))
    Student.objects.bulk_create(in_order, batch_size=2000, ignore_conflicts=True)
    found = find(new, courses)
    for course, who in new.keys() - found.keys():
        # Somebody else has the key that this user would have had.
        if isinstance(who, Account):
            student = ensure_linked_student(Course.objects.using(sql.alias()).get(key=course), users[who])
            found[course, who] = Place(student.pk, *courses[course])
    return found


def existing_users(accounts: Iterable[Account]) -> dict[Account, Any]:
    users = get_user_model()._base_manager.using(sql.alias())
    batches = sql.batches({account.pk for account in accounts})
    return {Account(user.pk): user for batch in batches for user in users.filter(pk__in=batch)}
