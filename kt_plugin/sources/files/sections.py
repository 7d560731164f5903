"""Sends each student of a file to their own section's course: by the rosters, or else by the file's section."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from django.utils.translation import gettext as _

from kt_plugin import access
from kt_plugin.errors import InvalidInput
from kt_plugin.formats.keys import name_words
from kt_plugin.formats.people import Person
from kt_plugin.models import Course, Student, sql
from kt_plugin.sources.files import identities, placing
from kt_plugin.sources.files.choices import Choices

# A few students on another roster may only share a key or a name with someone there.
FEWEST_ELSEWHERE = 3


class Split(NamedTuple):
    """`keys` has each course's students. Those in `unplaced` belong to none."""

    keys: dict[Course, list[str]]
    unplaced: list[str]
    # Whether the file seems to be for several courses.
    is_likely: bool


def split(course: Course, people: Mapping[str, Person], choices: Choices, user: Any) -> Split | None:
    """Among the courses on the curriculum that the user teaches. None if all that can be placed belong here."""
    courses = Course.objects.all() if user is None else access.visible(Course, user)
    others = list(courses.filter(curriculum=course.curriculum_id, archived=False).exclude(pk=course.pk).order_by("-pk"))
    if not others:
        return None
    here = _enrolled(course, people, choices)
    named = _named_sections({person.section for person in people.values()}, [course, *others])
    strangers = {
        key: person
        for key, person in people.items()
        if not here.get(key) or named.get(person.section, course) != course
    }
    rosters = {course: here} | {each: _enrolled(each, strangers, choices) for each in others if strangers}

    homes: dict[str, Course] = {}
    for key, person in people.items():
        # A student who is on several rosters belongs to their section's, or else to the first where they are active.
        if theirs := [each for each, roster in rosters.items() if key in roster]:
            homes[key] = max(theirs, key=lambda each: (each == named.get(person.section), rosters[each][key]))
        # Only an email address shows that one on another section's roster is the same child.
        if person.section in named and "@" not in key + person.email:
            homes[key] = named[person.section]
    votes = Counter((people[key].section, home) for key, home in homes.items() if people[key].section)
    by_section = {section: home for (section, home), _count in reversed(votes.most_common())} | named

    keys, unplaced = defaultdict[Course, list[str]](list), list[str]()
    for key, person in people.items():
        home = homes.get(key) or by_section.get(person.section)
        (keys[home] if home else unplaced).append(key)
    elsewhere = sum(len(placed) for home, placed in keys.items() if home != course)
    if not elsewhere:
        return None
    is_likely = len(keys) > 1 and (
        len(set(by_section.values())) > 1 or elsewhere >= min(FEWEST_ELSEWHERE, len(people) / 3)
    )
    return Split(dict(sorted(keys.items(), key=lambda each: (each[0] != course, str(each[0])))), unplaced, is_likely)


def chosen(course: Course, people: Mapping[str, Person], choices: Choices, user: Any) -> tuple[Split | None, bool]:
    """The split that there could be, and whether to make it."""
    found = split(course, people, choices, user)
    if choices.split and not found and len({person.section for person in people.values()} - {""}) > 1:
        raise InvalidInput(
            _(
                "No other course on this curriculum has these students, or is named after one of the file's sections. "
                "Create a course for each section, with the same content and the section's name in its title."
            ),
            "split",
        )
    return found, bool(found and (found.is_likely and choices.ask if choices.split is None else choices.split))


def _enrolled(course: Course, people: Mapping[str, Person], choices: Choices) -> dict[str, bool]:
    """Those who are the course's, and whether they are active. An erased student counts, to be left out there."""
    renames = identities.identify(course, people, replace(choices, match=None)).renames
    emails = {renames.get(key, key): person.email for key, person in people.items()}
    found = placing.find_people(course, list(emails), emails)
    students = Student.objects.filter(active=True).values_list("pk", flat=True)
    active = {pk for batch in sql.batches(found.ids.values()) for pk in students.filter(pk__in=batch)}
    known = {key: key in found.ids and found.ids[key] in active for key in (*found.erased, *found.ids)}
    return {key: known[renames.get(key, key)] for key in people if renames.get(key, key) in known}


def _named_sections(sections: set[str], courses: list[Course]) -> dict[str, Course]:
    """The course whose key or title is the section's name, or else the only one that has it in them."""
    names = {course: (name_words(course.key), name_words(course.title)) for course in courses}
    found = {}
    for section in sections:
        words = name_words(section)
        exact = [course for course, both in names.items() if words in both]
        # A bare number is in too many titles, as in "Year 7, set 1".
        within = [
            course for course, both in names.items() if not section.isdigit() and any(words <= each for each in both)
        ]
        if words and len(exact or within) == 1:
            found[section] = (exact or within)[0]
    return found
