"""Who a key or an account stands for in a course. Every way in asks here."""

from collections.abc import Collection, Iterable, Mapping
from itertools import count
from typing import Any, NamedTuple

from django.contrib.auth import get_user_model

from kt_plugin import limits
from kt_plugin.errors import NotFound
from kt_plugin.models import Attempt, Course, FormerKey, Student, sql
from kt_plugin.models.fields import clean_key
from kt_plugin.models.host import Account
from kt_plugin.models.lookups import find_student, is_user

Who = Account | str
# With the id of the course in which they are named.
Person = tuple[int, Who]


class Place(NamedTuple):
    """Where a person's answers go. It is another course than the one that named them if they were moved."""

    student: int
    course: int
    curriculum: int
    name: str


_COLUMNS = ("pk", "course", "course__curriculum", "name")
_FORMER_COLUMNS = tuple(f"student__{column}" for column in _COLUMNS)


def clean_who(value: Any) -> Who:
    if isinstance(value, Account):
        return value
    return Account(value.pk) if not isinstance(value, str) and is_user(value) else clean_key(value, "student")


def key_of(who: Who) -> str:
    """An account's is the key of a student who is first met as that user."""
    return f"user:{who.pk}" if isinstance(who, Account) else who


def display_name(user: Any) -> str:
    name = user.get_full_name() if hasattr(user, "get_full_name") else ""
    return str(name or user.get_username())[: limits.TITLE_LENGTH]


def moved_to(course: int, user: Any) -> int | None:
    """The course to which the user, as a student of this one, has been moved."""
    person = course, Account(user.pk)
    place = find([person]).get(person)
    return place.course if place and place.course != course else None


def find(people: Iterable[Person]) -> dict[Person, Place]:
    """A user is found only through the link. Failing a student of the course, one who was moved or merged will do."""
    linked: dict[tuple[int, Any], Person] = {}
    keyed: dict[tuple[int, Any], Person] = {}
    for course, who in people:
        if isinstance(who, Account):
            linked[course, who.pk] = course, who
        else:
            keyed[course, who] = course, who
    found = {}
    students, former = Student.objects.all(), FormerKey.objects.filter(forwards=True)
    for wanted, field, former_field in ((linked, "user__pk", "student__user__pk"), (keyed, "key", "key")):
        for course, value, *place in sql.rows_for_pairs(students, "course_id", field, wanted, *_COLUMNS):
            found[wanted.pop((course, value))] = Place(*place)
        for course, value, *place in sql.rows_for_pairs(former, "course", former_field, wanted, *_FORMER_COLUMNS):
            found[wanted[course, value]] = Place(*place)
    return found


class Departed:
    """Students who left with these people's keys or accounts, and no longer get their new answers."""

    def __init__(self, people: Collection[Person]) -> None:
        stopped = FormerKey.objects.filter(forwards=False, course__in={course for course, _who in people})
        self.places: dict[Person, Place] = {}
        for course, key, user, *place in stopped.values_list("course", "key", "student__user__pk", *_FORMER_COLUMNS):
            self.places |= {
                person: Place(*place) for person in ((course, key), (course, Account(user))) if person in people
            }
        self._held: set[tuple[Any, ...]] = set()
        if self.places:
            self._read_answers()

    def _read_answers(self) -> None:
        attempts = Attempt.objects.filter(student__in={place.student for place in self.places.values()})
        columns = ("student", "problem__key", "timestamp", "event_id", "aliases__event_id")
        for student, problem, time, *events in attempts.values_list(*columns):
            self._held |= {(student, problem, time and time.timestamp()), *((student, each) for each in events if each)}

    def __bool__(self) -> bool:
        return bool(self.places)

    def holder(self, person: Person, problem: str, time: float | None, event_id: str | None) -> Place | None:
        """The one who took this very answer along, if anyone did."""
        place = self.places.get(person)
        return place if place and self._held & {(place.student, event_id), (place.student, problem, time)} else None


def mark_as_hosts(students: Iterable[int]) -> None:
    """In a course whose key a teacher chose, those whom the host has named go to its course if it claims the key."""
    for batch in sql.batches(students):
        Student.objects.filter(pk__in=batch, from_host=False).update(from_host=True)


def follow(course: Course, student: Any, *, anywhere: bool = False) -> Student:
    """The student whom this key, user or record stands for in the course, wherever they have been moved since.

    `anywhere` also finds one who no longer gets the course's answers.
    """
    try:
        return find_student(course, student)
    except NotFound:
        person = course.pk, clean_who(student)
        place = find([person]).get(person) or (Departed([person]).places.get(person) if anywhere else None)
        if place is None or (isinstance(student, Student) and not is_same(student, course, place)):
            raise
        return Student.objects.select_related("course__curriculum").get(pk=place.student)


def is_same(record: Student, course: Course, place: Place) -> bool:
    """Whether what its key finds in the course is this record, or what it became. Other courses reuse keys."""
    return record.pk == place.student or record.course_id == course.pk


def enrol(
    names: Mapping[Person, str], *, from_host: bool = True, inactive_in: Collection[int] = ()
) -> dict[Person, Place]:
    """Under the curriculum's lock, create those whom `find` did not find. A user who has been deleted is left out."""
    users = existing_users(who for _course, who in names if isinstance(who, Account))
    accounts = [(course, key_of(who)) for course, who in names if who in users]
    # A user never takes over a record that merely has a matching key.
    taken = {*find(accounts), *names}
    new = []
    for (course, who), name in sorted(names.items(), key=lambda each: (each[0][0], key_of(each[0][1]))):
        facts = {"course_id": course, "active": course not in inactive_in, "from_host": from_host}
        if not isinstance(who, Account):
            new.append(Student(key=who, name=name, **facts))
        elif who in users:
            key = key_of(who)
            if (course, key) in taken:
                key = next(other for n in count(2) if not find([(course, other := f"{key}-{n}")]))
            new.append(Student(key=key, user_id=who.pk, name=name or display_name(users[who]), **facts))
    Student.objects.bulk_create(new, batch_size=2000, ignore_conflicts=True)
    return find(names)


def existing_users(accounts: Iterable[Account]) -> dict[Account, Any]:
    users, batches = get_user_model()._base_manager, sql.batches({account.pk for account in accounts})
    return {Account(user.pk): user for batch in batches for user in users.filter(pk__in=batch)}
