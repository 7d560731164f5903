"""Which of a file's students the course has under another key: by email address, or because they look alike."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import NamedTuple

from django.utils.translation import gettext as _

from kt_plugin.formats.headers import quoted
from kt_plugin.formats.keys import name_words
from kt_plugin.formats.people import Person
from kt_plugin.models import Course, FormerKey, Student
from kt_plugin.services.edits import read_texts
from kt_plugin.sources.files import placing
from kt_plugin.sources.files.choices import Choices
from kt_plugin.sources.files.outcomes import LookAlike, Undecided
from kt_plugin.sources.files.streamed import Streamed

# Misspellings are looked for only among so many pairs of names.
PAIRS_COMPARED = 20_000
SIMILARITY = 0.85


class _Stored(NamedTuple):
    pk: int
    key: str
    name: str


@dataclass
class Identities:
    # For a key of the file, the one by which the course knows that student.
    renames: dict[str, str] = field(default_factory=dict)
    # Further keys that should find a student from now on, each with their key after the renaming.
    aliases: dict[str, str] = field(default_factory=dict)
    look_alikes: list[LookAlike] = field(default_factory=list)
    # Keys that the file gives to another child than the course does: the key, the file's name and the stored one.
    other_names: list[tuple[str, str, str]] = field(default_factory=list)


def identify(
    course: Course, people: Mapping[str, Person], choices: Choices, streamed: Streamed | None = None
) -> Identities:
    # Brothers and sisters may share a parent's address.
    shared = Counter(person.email.casefold() for person in people.values())
    emails = {key: each.email for key, each in people.items() if each.email and shared[each.email.casefold()] == 1}
    found = Identities(aliases={email: key for key, email in emails.items() if email.casefold() != key.casefold()})
    known = placing.find_people(course, list(people), emails)
    unknown = {
        key: people[key]
        for key in people
        if key not in known.ids and key not in known.moved and key not in known.erased
    }
    found.other_names = _other_names(course, people, known.ids)
    if not unknown:
        return found
    rows = Student.objects.filter(course=course.pk).order_by("pk").values_list("pk", "key", "name")
    listed = set(known.ids.values())
    others = {row[0]: _Stored(*row) for row in rows if row[0] not in listed}
    _by_address(course, unknown, emails, others, choices, found)
    spelled = {each.key.casefold(): pk for pk, each in others.items()}
    for key in [key for key in unknown if " " not in key and key.casefold() in spelled]:
        if stored := others.pop(spelled[key.casefold()], None):
            _offer(key, unknown.pop(key), stored, choices, found, by_default=False)
    _by_name(unknown, list(others.values()), choices, found, streamed)
    found.aliases = {alias: found.renames.get(key, key) for alias, key in found.aliases.items()}
    return found


def _other_names(course: Course, people: Mapping[str, Person], ids: Mapping[str, int]) -> list[tuple[str, str, str]]:
    """Names with nothing in common, or of which one is another child's. A changed surname alone is neither."""
    named = {key: pk for key, pk in ids.items() if people[key].name not in ("", key) and "@" not in key}
    names = read_texts(Student, "name", named.values())
    changed = [
        (key, people[key].name, names[pk])
        for key, pk in named.items()
        if names.get(pk) not in ("", None, people[key].name)
    ]
    if not changed:
        return []
    in_course = set(map(name_words, Student.objects.filter(course=course.pk).values_list("name", flat=True)))
    in_file = {name_words(person.name) for person in people.values()}

    def is_another(new: frozenset[str], old: frozenset[str]) -> bool:
        return new.isdisjoint(old) or (not (new <= old or old <= new) and (new in in_course or old in in_file))

    return [each for each in changed if is_another(*map(name_words, each[1:]))]


def refuse_other_names(found: Iterable[Identities]) -> None:
    """A teacher's own numbers may shift when a child joins the list."""
    for key, name, stored in (clash for each in found for clash in each.other_names):
        message = _(
            "The file has %(key)s as %(name)s, but the course has that id as %(stored)s. Take the students from the "
            "column of names (--map student=Name), or correct the id. If the name has changed, rename them first."
        )
        raise Undecided(message % {"key": quoted(key), "name": quoted(name), "stored": quoted(stored)}, "mapping")


def _by_address(
    course: Course,
    unknown: dict[str, Person],
    emails: dict[str, str],
    others: dict[int, _Stored],
    choices: Choices,
    found: Identities,
) -> None:
    former = FormerKey.objects.filter(course=course.pk, forwards=True, key__contains="@")
    addresses = {
        key.casefold(): (key, pk, there) for key, pk, there in former.values_list("key", "student", "student__course")
    }
    addresses |= {each.key.casefold(): (each.key, each.pk, course.pk) for each in others.values() if "@" in each.key}
    for key, person in list(unknown.items()):
        address = key if "@" in key else emails.get(key, "")
        spelling, pk, there = addresses.get(address.casefold(), ("", 0, course.pk))
        if there != course.pk:
            found.renames[key] = spelling
        elif pk not in others:
            continue
        elif (
            address == key
            or spelling == others[pk].key
            or not _differ(_words(key, person.name), _words(*others[pk][1:]))
        ):
            found.renames[key] = others.pop(pk).key
            found.aliases |= {} if address == key else {key: key}
        else:
            # Under another name, it may be a brother's or a sister's.
            _offer(key, person, others.pop(pk), choices, found, by_default=False)
        del unknown[key]


def _offer(key: str, person: Person, stored: _Stored, choices: Choices, found: Identities, *, by_default: bool) -> None:
    chosen = choices.match
    matched = by_default if chosen is None else chosen == "all" if isinstance(chosen, str) else key in chosen
    found.look_alikes.append(LookAlike(key, _label(key, person.name), _label(stored.key, stored.name), matched))
    if matched:
        found.renames[key], found.aliases[key] = stored.key, key


def _by_name(
    unknown: dict[str, Person], others: list[_Stored], choices: Choices, found: Identities, streamed: Streamed | None
) -> None:
    ours, theirs = defaultdict(list), defaultdict(list)
    for each in others:
        ours[_words(each.key, each.name)].append(each)
    for key, person in unknown.items():
        theirs[_words(key, person.name)].append(key)
    spare = {" ".join(sorted(words)): words for words in ours.keys() - theirs.keys()}
    namesakes = {keys[0]: ours[words][0].pk for words, keys in theirs.items() if len(words) > 1 and words in ours}
    same_sitters = streamed.same_sitters(namesakes) if streamed else set()
    for words, keys in theirs.items():
        alike = (
            words if words in ours else _misspelt(words, spare) if len(theirs) * len(spare) <= PAIRS_COMPARED else None
        )
        if not (words and alike and len(keys) == len(ours[alike]) == 1):
            continue
        (key,), (stored,) = keys, ours[alike]
        spare.pop(" ".join(sorted(alike)), None)
        # Where a full name is all that one side has, it is the student's identity.
        is_same = alike == words and len(words) > 1 and (_is_name(key, words) or _is_name(stored.key, words))
        _offer(key, unknown[key], stored, choices, found, by_default=is_same or key in same_sitters)


def _words(key: str, name: str) -> frozenset[str]:
    return name_words(name or key.partition("@")[0])


def _is_name(key: str, words: frozenset[str]) -> bool:
    return " " in key and name_words(key) == words


def _differ(one: frozenset[str], other: frozenset[str]) -> bool:
    """Two full names, as opposed to a name and an id."""
    are_names = all(len(words) > 1 and "".join(words).isalpha() for words in (one, other))
    return are_names and not (one <= other or other <= one) and not _misspelt(one, {" ".join(sorted(other)): other})


def _misspelt(words: frozenset[str], spare: Mapping[str, frozenset[str]]) -> frozenset[str] | None:
    """The name that is nearly this one, or has a middle name more or less. Student 1 is not nearly Student 2."""
    if re.search(r"\d", text := " ".join(sorted(words))):
        return None
    within = [other for other in spare.values() if min(len(words), len(other)) > 1 and (words < other or other < words)]
    near = within or [spare[each] for each in get_close_matches(text, spare, 2, SIMILARITY)]
    return near[0] if len(near) == 1 else None


def _label(key: str, name: str) -> str:
    return f"{name} ({key})" if name and name != key else key
