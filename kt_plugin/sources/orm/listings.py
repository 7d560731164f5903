"""Instructors and rosters as the host lists them. Only those whom it once listed are ever removed."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef

from kt_plugin.errors import Conflict
from kt_plugin.models import Course, FormerKey, Listing, Student, sql
from kt_plugin.models.host import Account
from kt_plugin.models.sql import rows_for_pairs
from kt_plugin.services.courses import ensure_courses, find_courses, lock_courses, unguessable
from kt_plugin.services.people import erased, finding, students
from kt_plugin.services.people.finding import Person, Place, Who
from kt_plugin.sources.orm.describing import Fact, set_texts


class Listed(NamedTuple):
    """A `Listing` without its mapping."""

    row: str
    course: int
    user: Any = None
    student: int | None = None


class HostInstructor(NamedTuple):
    row: str
    course: str
    user: Account


class HostStudent(NamedTuple):
    row: str
    course: str
    who: Who
    name: str
    user: Account | None


def stored(mapping: str, rows: Collection[str] | None, course: str | None) -> dict[int, Listed]:
    """The mapping's listings by id: all, or those of these rows, or of this course."""
    listings = Listing.objects.filter(mapping=mapping)
    if course is not None:
        listings = listings.filter(course__key=course)
    parts = [listings] if rows is None else [listings.filter(row__in=batch) for batch in sql.batches(rows)]
    columns = ("pk", "row", "course", "user__pk", "student")
    return {pk: Listed(*rest) for part in parts for pk, *rest in part.values_list(*columns)}


def _remember(mapping: str, new: Iterable[Listed]) -> None:
    records = (Listing(mapping=mapping, row=r, course_id=c, user_id=u, student_id=s) for r, c, u, s in new)
    Listing.objects.bulk_create(records, batch_size=2000)


def _forget(ids: Iterable[int]) -> None:
    sql.delete_among(Listing.objects, "pk", ids)


def list_instructors(mapping: str, entries: Sequence[HostInstructor], known: Collection[Listed]) -> set[Listed]:
    """Give access to those who lack it, and return the entries as listings."""
    courses = ensure_courses(each.course for each in entries)
    users = finding.existing_users(each.user for each in entries)
    wanted = {Listed(row, courses[course].pk, user.pk) for row, course, user in entries if user in users}
    _remember(mapping, wanted.difference(known))
    # Read again, so that access which was taken away since the host was read is not given back.
    listed = stored(mapping, {each.row for each in wanted}, None).values()
    pairs = {(each.course, each.user) for each in wanted.intersection(listed)}
    for course, user in pairs - set(rows_for_pairs(Course.objects.all(), "pk", "instructors__pk", pairs)):
        Course(pk=course).instructors.add(user)
    return wanted


def unlist_instructors(ended: dict[int, Listed], mappings: Collection[str]) -> None:
    """Take access from those whom no row of these mappings lists any more."""
    _forget(ended)
    pairs = {(each.course, each.user) for each in ended.values()}
    others = Listing.objects.filter(mapping__in=mappings)
    for course, user in pairs - set(rows_for_pairs(others, "course", "user__pk", pairs)):
        Course(pk=course).instructors.remove(user)


class Enrolled(NamedTuple):
    listings: set[Listed]
    # Students whose name or link changed.
    changed: set[int]
    # By row.
    refusals: dict[str, Conflict]


def rows_of_same_students(mapping: str, entries: Sequence[HostStudent]) -> set[str]:
    """After a merge several rows name one student, and only all of them together say whose account that is."""
    courses = find_courses(each.course for each in entries)
    places = finding.find((courses[each.course].pk, each.who) for each in entries if each.course in courses)
    listings = Listing.objects.filter(mapping=mapping).values_list("row", flat=True)
    return {
        row for batch in sql.batches(at.student for at in places.values()) for row in listings.filter(student__in=batch)
    }


def _make_room(entries: Sequence[HostStudent], courses: dict[str, Course], places: dict[Person, Place]) -> None:
    """A student who was moved here gives up their key when the host lists another account under it."""
    keyed = {
        places[person].student: (person, each.user)
        for each in entries
        if each.user and (person := (courses[each.course].pk, each.who)) in places
    }
    for batch in sql.batches(keyed):
        listed = Listing.objects.filter(student=OuterRef("pk"), course=OuterRef("course"))
        left = FormerKey.objects.filter(student=OuterRef("pk")).exclude(course=OuterRef("course"))
        for student in Student.objects.filter(Exists(left), ~Exists(listed), pk__in=batch).exclude(user=None):
            person, account = keyed[student.pk]
            if person == (student.course_id, student.key) and account.pk != student.user_id:
                Student.objects.filter(pk=student.pk).update(key=unguessable(student.key))
                del places[person]


def _place(entries: Sequence[HostStudent], courses: dict[str, Course]) -> list[tuple[HostStudent, int]]:
    """Each entry with its student, who is enrolled if new. An erased one is not brought back."""
    people = {each: (courses[each.course].pk, each.who) for each in entries}
    places = finding.find(people.values())
    _make_room(entries, courses, places)
    if newcomers := [each for each in entries if people[each] not in places]:
        lock_courses(people[each][0] for each in newcomers)
        places |= finding.find(people[each] for each in newcomers)
        names = {
            each: {(courses[each.course].lasting_key, finding.key_of(who)) for who in (each.who, each.user) if who}
            for each in newcomers
        }
        gone = erased.erased_at(name for theirs in names.values() for name in theirs)
        new = (each for each in newcomers if people[each] not in places and names[each].isdisjoint(gone))
        places |= finding.enrol({people[each]: each.name for each in new})
    return [(each, places[people[each]].student) for each in entries if people[each] in places]


def list_students(
    mapping: str, entries: Sequence[HostStudent], known: Collection[Listed], facts: set[Fact], *, link: bool
) -> Enrolled:
    """Enrol and name the students. One who is newly listed becomes active."""
    courses = ensure_courses(each.course for each in entries)
    placed = _place(entries, courses)
    wanted = {Listed(each.row, courses[each.course].pk, student=student) for each, student in placed}
    new = wanted.difference(known)
    _remember(mapping, new)
    _set_active({each.student for each in new}, True)
    changed = set_texts(Student, "name", ((each.row, student, each.name) for each, student in placed), facts)
    refusals = {}
    for each, student in _to_relink(placed) if link else ():
        try:
            students.link(Student(pk=student), each.user)
            changed.add(student)
        except Conflict as refusal:
            # The account that the host no longer names must not go on reading this student's progress.
            students.link(Student(pk=student), None)
            refusals[each.row] = refusal
    return Enrolled(wanted, changed - {each.student for each in new}, refusals)


def _to_relink(placed: Sequence[tuple[HostStudent, int]]) -> list[tuple[HostStudent, int]]:
    links = Student.objects.values_list("pk", "user__pk")
    now = {pk: user for batch in sql.batches(pk for _each, pk in placed) for pk, user in links.filter(pk__in=batch)}
    # After a merge, several rows name one student. One with no account, or another, does not undo the link.
    in_step = {student for each, student in placed if each.user and each.user.pk == now[student]}
    wrong = [(each, pk) for each, pk in placed if pk not in in_step and (each.user or now[pk] is not None)]
    return sorted(wrong, key=lambda entry: entry[0].user is not None)


def unlist_students(ended: dict[int, Listed], mappings: Collection[str]) -> None:
    """Make inactive those whom no row of these mappings lists any more. Their history stays."""
    _forget(ended)
    left = {each.student for each in ended.values()}
    others = Listing.objects.filter(mapping__in=mappings).values_list("student", flat=True)
    _set_active(left - {pk for batch in sql.batches(left) for pk in others.filter(student__in=batch)}, False)


def _set_active(ids: Iterable[Any], active: bool) -> None:
    for batch in sql.batches(ids):
        Student.objects.filter(pk__in=batch, active=not active).update(active=active)
