"""Makes one student of a person whom an outside site knows by several keys, and never one of two people."""

import math
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from kt_plugin.errors import KTError
from kt_plugin.formats.keys import account_key, name_words, site_key
from kt_plugin.models import Course, FormerKey, Student, sql
from kt_plugin.services.courses import lock_courses
from kt_plugin.services.people import erased, finding
from kt_plugin.services.people.moving import merge_students

# A shorter number may be anyone's: a place on a register, or an id on another system.
DISTINCTIVE_DIGITS = 5


class Identity(NamedTuple):
    """A person, as their site describes them. Only `account` is sure to be theirs alone."""

    account: str
    name: str = ""
    email: str = ""
    username: str = ""
    id_number: str = ""


class Joined(NamedTuple):
    # The student's id, by account. Those who were erased are left out.
    students: dict[str, int]
    # The accounts that share a key with a record which was left apart.
    unsure: set[str]


def _further_keys(site: str, person: Identity) -> set[str]:
    keys = {person.email if "@" in person.email else "", person.username, person.id_number}
    # Accounts are named by the site alone, except that Moodle's logstore can name one by its username.
    keys = {key for key in keys if key and not key.startswith(f"{site_key(site)}#")}
    return keys | ({account_key(site, person.username)} if person.username and not person.username.isdigit() else set())


def _is_distinctive(key: str) -> bool:
    return not key.isdigit() or len(key) >= DISTINCTIVE_DIGITS


def _folded(key: str) -> str:
    return key.casefold() if "@" in key else key


def _may_be(person: Identity, key: str, record: Student) -> bool:
    """Brothers and sisters may share an address, and two lists may both have a 12."""
    names = person.name, "" if record.name == record.key and " " not in record.key else record.name
    shorter, longer = sorted(map(name_words, names), key=len)
    if _is_distinctive(key):
        return shorter <= longer
    return len(shorter) > 1 and shorter <= longer


class _Records:
    """The course's students by each of their keys, and whose account each record is known to be."""

    def __init__(self, course: Course, site: str) -> None:
        former = FormerKey.objects.filter(course=course, forwards=True)
        self.students = Student.objects.filter(course=course).in_bulk()
        self.exact = dict(former.values_list("key", "student")) | {each.key: pk for pk, each in self.students.items()}
        self.by_key: dict[str, set[int]] = defaultdict(set)
        self.accounts: dict[int, set[str]] = defaultdict(set)
        prefix = f"{site_key(site)}#"
        for key, pk in self.exact.items():
            self.by_key[_folded(key)].add(pk)
            if key.startswith(prefix):
                self.accounts[pk].add(key)


def join(
    course: Course,
    site: str,
    people: Sequence[Identity],
    others: Sequence[Identity] = (),
    *,
    merge_until: float = math.inf,
) -> Joined:
    """Find or enrol each person, merge their records, and let all their keys find them from now on.

    Give further keys only with the whole class, and its `others`, such as teachers: a key that two have is nobody's.
    Merges that are not begun by `merge_until`, on the monotonic clock, are left for the next time.
    """
    own = {person.account: account_key(site, person.account) for person in people}
    given = {person.account: _further_keys(site, person) for person in (*people, *others)}
    holders = Counter(
        key for account, keys in given.items() for key in set(map(str.casefold, (*keys, account_key(site, account))))
    )
    further = {each: {key for key in given[each] if holders[key.casefold()] == 1} - {own[each]} for each in own}
    with sql.writing():
        lock_courses([course.pk])
        records = _Records(course, site)
        found, unsure = _match(people, own, further, records)
        _stop_contested(course, {account: given[account] for account in own}, found, records)
        gone = _erased(course, {account: {own[account], *further[account]} for account in own}, found)
        new: dict[finding.Person, str] = {
            (course.pk, own[each.account]): each.name
            for each in people
            if not found[each.account] and each.account not in gone
        }
        enrolled = finding.enrol(new) if new else {}
        students = {
            account: theirs[0] if theirs else enrolled[course.pk, own[account]].student
            for account, theirs in found.items()
            if theirs or account not in gone
        }
        aliases = (
            FormerKey(course=course, key=key, student_id=pk)
            for account, pk in students.items()
            for key in sorted({own[account], *filter(_is_distinctive, further[account])})
            if not records.by_key.get(_folded(key)) and (course.pk, key) not in enrolled
        )
        FormerKey.objects.bulk_create(aliases, 2000, ignore_conflicts=True)
    # Each in a transaction of its own, since a merge takes its locks in another order, and may be refused.
    for account, theirs in found.items():
        for duplicate in theirs[1:] if time.monotonic() < merge_until else ():
            try:
                merge_students(Student(pk=duplicate), Student(pk=theirs[0]))
            except KTError:
                unsure.add(account)
    return Joined(students, unsure)


def _match(
    people: Sequence[Identity], own: dict[str, str], further: dict[str, set[str]], records: _Records
) -> tuple[dict[str, list[int]], set[str]]:
    """Each person's records, first the one that stays; and who has a key of a record that may be another's."""
    wanted = {
        person.account: [
            (key, pk)
            for key in further[person.account]
            for pk in records.by_key.get(_folded(key), ())
            if pk != records.exact.get(own[person.account])
        ]
        for person in people
    }
    claims = Counter(pk for pairs in wanted.values() for pk in {pk for _key, pk in pairs})
    found, unsure = {}, set()
    for person in people:
        account, first = person.account, records.exact.get(own[person.account])
        theirs = {
            pk
            for key, pk in wanted[account]
            if claims[pk] == 1
            and records.accounts[pk] <= further[account]
            # One who was moved is not here to be compared.
            and (_may_be(person, key, records.students[pk]) if pk in records.students else "@" in key and not first)
        }
        if first and first not in records.students:
            theirs = set()
        if any(pk not in theirs and _is_distinctive(key) for key, pk in wanted[account]):
            unsure.add(account)
        found[account] = [*([first] if first else []), *sorted(theirs, key=lambda pk: (pk in records.students, pk))]
    return found, unsure


def _stop_contested(course: Course, given: dict[str, set[str]], found: dict[str, list[int]], records: _Records) -> None:
    """A further key that has since been given to someone else would send that person's answers to its first holder."""
    contested = {
        (_folded(key), pk)
        for account, keys in given.items()
        for key in keys
        for pk in records.by_key.get(_folded(key), ())
        if pk not in found[account] and records.accounts[pk] - keys and key not in records.accounts[pk]
    }
    for batch in sql.batches(key for key, pk in records.exact.items() if (_folded(key), pk) in contested):
        FormerKey.objects.filter(course=course, key__in=batch).update(forwards=False)


def _erased(course: Course, keys: dict[str, set[str]], found: dict[str, list[int]]) -> set[str]:
    """Those with no record who were erased under any key. Their other keys cannot bring old answers back either."""
    if not erased.anyone():
        return set()
    names = {
        account: {name for key in theirs if _is_distinctive(key) for name in (key, erased.in_any_case(key))}
        for account, theirs in keys.items()
        if not found[account]
    }
    times = erased.erased_at((course.lasting_key, name) for theirs in names.values() for name in theirs)
    gone, more = set(), dict[erased.Named, datetime]()
    for account, theirs in names.items():
        people = {(course.lasting_key, name) for name in theirs}
        if known := [times[each] for each in people if each in times]:
            gone.add(account)
            more |= {each: max(known) for each in people if each not in times}
    erased.remember_at(more)
    return gone
