"""Brings courses, instructors, rosters and problems into step with the host's: all rows, or those just saved."""

from collections.abc import Callable, Collection, Iterator
from itertools import product
from typing import Any, TypeVar

from kt_plugin.errors import InvalidInput
from kt_plugin.models import Course, HostFact, sql
from kt_plugin.models.fields import clean_key
from kt_plugin.models.host import Account
from kt_plugin.services.people.finding import clean_who
from kt_plugin.sources.orm import describing, identity, listings
from kt_plugin.sources.orm import rows as host
from kt_plugin.sources.orm.comparing import skill_keys, trial
from kt_plugin.sources.orm.describing import HostCourse, HostProblem
from kt_plugin.sources.orm.listings import HostInstructor, HostStudent, Listed
from kt_plugin.sources.orm.mappings import HostMapping, configuration
from kt_plugin.sources.orm.rows import Entries, Scope, Tally

T = TypeVar("T")
# Entries written in one transaction.
WRITE_SIZE = 5000


def reconcile(mapping: HostMapping, scope: Scope, keys: Collection[str] | None = None) -> Tally:
    reading = _Reading(mapping, keys)
    {"COURSES": _courses, "PROBLEMS": _problems, "INSTRUCTORS": _instructors, "ROSTER": _roster}[mapping.kind](
        reading, scope
    )
    if not scope.dry_run and mapping.kind != "INSTRUCTORS":
        reading.keep_facts(scope)
    return reading.tally


class _Reading:
    """One pass over a mapping's rows. What a row that fails had listed is left as it is."""

    def __init__(self, mapping: HostMapping, keys: Collection[str] | None) -> None:
        self.mapping, self.keys = mapping, keys
        self.tally = Tally()
        self.failed: set[str] = set()
        self.facts: set[describing.Fact] = set()

    def chunks(self) -> Iterator[Any]:
        if self.keys is not None:
            yield from (self.mapping.rows().filter(pk__in=batch) for batch in sql.batches(self.keys))
            return
        chunk, last = host.next_chunk(self.mapping.rows(), None)
        yield chunk
        while last is not None:
            chunk, last = host.next_chunk(self.mapping.rows(), last)
            yield chunk

    def batches(self, check: Callable[[str, Entries], Iterator[T]], wanted: Callable[[T], bool]) -> Iterator[list[T]]:
        for chunk in self.chunks():
            found: list[T] = []
            for key, entries in host.read(self.mapping, chunk).items():
                self.tally.rows += 1
                try:
                    if isinstance(entries, Exception):
                        raise entries
                    found += list(filter(wanted, check(key, entries)))
                except Exception as error:
                    self.tally.fail(key, error)
                    self.failed.add(key)
            yield from sql.batches(found, WRITE_SIZE)

    def count(self, added: int, changed: int) -> None:
        self.tally.add(Tally(added=added, changed=changed))

    def ended(self, known: dict[int, Listed], wanted: set[Listed]) -> dict[int, Listed]:
        return {pk: each for pk, each in known.items() if each not in wanted and each.row not in self.failed}

    def keep_facts(self, scope: Scope) -> None:
        rows = {row for row, *_fact in self.facts} if scope.course else self.keys
        describing.keep_facts(str(self.mapping), self.facts, rows, self.failed)
        if rows is None:
            of_kind = HostFact.objects.filter(mapping__startswith=self.mapping.kind)
            of_kind.exclude(mapping__in=self.siblings()).delete()

    def siblings(self) -> list[str]:
        return [str(each) for each in configuration().mappings if each.kind == self.mapping.kind]


def _keys(entry: dict[str, Any], name: str) -> list[str]:
    return [clean_key(key, name) for key in host.several(entry.get(name))]


def _account(value: Any) -> Account:
    if not isinstance(value, Account):
        raise InvalidInput('"user" must give instances of the user model.')
    return value


def _host_courses(row: str, entries: Entries) -> Iterator[HostCourse]:
    entry = entries[0]
    title, shared_title = (host.title(entry.get(name), name) for name in ("title", "curriculum_title"))
    for key in _keys(entry, "course"):
        yield HostCourse(row, key, title, next(iter(_keys(entry, "curriculum")), None), shared_title)


def _host_problems(row: str, entries: Entries) -> Iterator[HostProblem]:
    skills: dict[str, str] = {}
    for entry in entries:
        keys = skill_keys(host.several(entry.get("skills")))
        skills |= dict.fromkeys(keys, host.title(entry.get("skill_title"), "skill_title") if len(keys) == 1 else "")
    skill_keys(skills)  # Refuses too many.
    homes: set[tuple[Any, Any]] = {(None, key) for entry in entries for key in _keys(entry, "curriculum")}
    homes = homes or {(key, None) for entry in entries for key in _keys(entry, "course")}
    for (course, curriculum), key in product(homes, _keys(entries[0], "problem")):
        yield HostProblem(row, course, curriculum, key, host.title(entries[0].get("title"), "title"), skills)


def _host_instructors(row: str, entries: Entries) -> Iterator[HostInstructor]:
    for entry in entries:
        for course, user in product(_keys(entry, "course"), host.several(entry["user"])):
            yield HostInstructor(row, course, _account(user))


def _host_students(row: str, entries: Entries) -> Iterator[HostStudent]:
    for entry in entries:
        name = host.title(entry.get("student_name"), "student_name")
        for course, student in product(_keys(entry, "course"), host.several(entry["student"])):
            user = student if isinstance(student, Account) else entry.get("user")
            yield HostStudent(row, course, clean_who(student), name, None if user is None else _account(user))


def _courses(reading: _Reading, scope: Scope) -> None:
    for batch in reading.batches(_host_courses, lambda each: scope.covers(each.key)):
        owners = identity.row_owners(reading.mapping, ((each.row, each.key) for each in batch))
        with trial(scope), identity.claiming(owners, owners):
            reading.count(*describing.describe_courses(batch, reading.facts))


def _problems(reading: _Reading, scope: Scope) -> None:
    curricula = set(Course.objects.filter(key=scope.course).values_list("curriculum__key", flat=True))
    for batch in reading.batches(_host_problems, lambda p: scope.covers(p.course) or p.curriculum in curricula):
        with trial(scope), identity.claiming(each.course for each in batch if each.course):
            reading.count(*describing.describe_problems(batch, reading.facts))


def _instructors(reading: _Reading, scope: Scope) -> None:
    """No number of removals is held back: access that was wrongly taken is easily given again."""
    name = str(reading.mapping)
    known = listings.stored(name, reading.keys, scope.course)
    before, wanted = set(known.values()), set()
    for batch in reading.batches(_host_instructors, lambda each: scope.covers(each.course)):
        with trial(scope), identity.claiming(each.course for each in batch):
            wanted |= listings.list_instructors(name, batch, before)
    if ended := reading.ended(known, wanted):
        with trial(scope):
            listings.unlist_instructors(ended, reading.siblings())
    reading.tally.add(Tally(added=len(wanted - before), removed=len(ended)))


def _roster(reading: _Reading, scope: Scope) -> None:
    name, link = str(reading.mapping), "user" in reading.mapping.values
    if link and reading.keys is not None:
        saved = _Reading(reading.mapping, reading.keys).batches(_host_students, bool)
        reading.keys = {*reading.keys, *(row for batch in saved for row in listings.rows_of_same_students(name, batch))}
    known = listings.stored(name, reading.keys, scope.course)
    before, wanted = set(known.values()), set()
    for batch in reading.batches(_host_students, lambda each: scope.covers(each.course)):
        with trial(scope), identity.claiming(each.course for each in batch):
            enrolled = listings.list_students(name, batch, before, reading.facts, link=link)
        wanted |= enrolled.listings
        reading.count(len(enrolled.listings - before), len(enrolled.changed))
        for row, refusal in enrolled.refusals.items():
            reading.tally.fail(row, refusal)
    ended = reading.ended(known, wanted)
    leaving = {each.student for each in ended.values()} - {each.student for each in wanted}
    unannounced = reading.keys is None and not scope.allow_removals
    if unannounced and host.looks_like_a_fault(len(leaving), len({each.student for each in before})):
        reading.tally.held = len(ended)
    elif ended:
        with trial(scope):
            listings.unlist_students(ended, reading.siblings())
        reading.tally.removed = len(ended)
