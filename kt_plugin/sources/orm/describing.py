"""Courses, curricula, problems and tags as the host describes them. What it leaves empty is left to instructors."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from kt_plugin.models import Course, Curriculum, HostFact, Problem, Skill, locks, sql
from kt_plugin.services import content, courses
from kt_plugin.services.edits import write_texts

# A `HostFact`'s row, fact and record.
Fact = tuple[str, str, int]


class HostCourse(NamedTuple):
    row: str
    key: str
    title: str
    curriculum: str | None
    curriculum_title: str


class HostProblem(NamedTuple):
    """It names its `course` or its `curriculum`."""

    row: str
    course: str | None
    curriculum: str | None
    key: str
    title: str
    # Titles by key.
    skills: Mapping[str, str]


def set_texts(model: Any, field: str, texts: Iterable[tuple[str, int, str]], facts: set[Fact]) -> set[int]:
    """From each row, a record's id and its text. Returns the ids of those that changed."""
    given = [(row, pk, text) for row, pk, text in texts if text]
    facts.update((row, f"{model._meta.model_name}.{field}", pk) for row, pk, _text in given)
    return write_texts(model, field, {pk: text for _row, pk, text in given})


def keep_facts(mapping: str, facts: set[Fact], rows: Collection[str] | None, failed: Collection[str]) -> None:
    """These are all that the rows, or with None the whole mapping, now manage."""
    stored = HostFact.objects.filter(mapping=mapping)
    parts = [stored] if rows is None else [stored.filter(row__in=batch) for batch in sql.batches(rows)]
    known = {
        pk: (row, fact, record)
        for part in parts
        for pk, row, fact, record in part.values_list("pk", "row", "fact", "record")
    }
    sql.delete_among(
        HostFact.objects, "pk", (pk for pk, fact in known.items() if fact not in facts and fact[0] not in failed)
    )
    sql.insert(HostFact, ["mapping", "row", "fact", "record"], [(mapping, *each) for each in facts - {*known.values()}])


def describe_courses(described: Sequence[HostCourse], facts: set[Fact]) -> tuple[int, int]:
    """Returns how many courses were added, and how many changed."""
    by_key = {each.key: each for each in described}
    found = courses.find_courses(by_key)
    known, changed = {course.pk for course in found.values()}, set()
    named = {
        key: courses.ensure_curriculum(key)
        for key in sorted({each.curriculum for each in described if each.curriculum})
    }
    for key, each in sorted(by_key.items()):
        if key not in found:
            found[key] = courses.ensure_course(key, each.curriculum)
        elif each.curriculum and named[each.curriculum].pk != found[key].curriculum_id:
            courses.move_course(found[key], named[each.curriculum])
            changed.add(found[key].pk)
    pairs = [(each, found[each.key]) for each in described]
    facts.update((each.row, "course.key", course.pk) for each, course in pairs)
    facts.update((each.row, "course.curriculum", course.pk) for each, course in pairs if each.curriculum)
    changed |= set_texts(Course, "title", ((each.row, course.pk, each.title) for each, course in pairs), facts)
    set_texts(
        Curriculum, "title", ((each.row, course.curriculum_id, each.curriculum_title) for each, course in pairs), facts
    )
    return len(found) - len(known), len(changed & known)


def describe_problems(described: Sequence[HostProblem], facts: set[Fact]) -> tuple[int, int]:
    """Returns how many problems were added, and how many changed. Skills from the host replace those set here."""
    of_course = courses.ensure_courses(each.course for each in described if each.course)
    named = {key: courses.ensure_curriculum(key).pk for key in {each.curriculum for each in described} if key}
    by_curriculum = defaultdict(list)
    for each in described:
        by_curriculum[of_course[each.course].curriculum_id if each.course else named[each.curriculum or ""]].append(
            each
        )
    locks.lock_curricula(by_curriculum)
    added, changed = set(), set()
    for curriculum, theirs in sorted(by_curriculum.items()):
        problems = content.ensure(Problem, {"curriculum_id": curriculum, "hidden": False}, (p.key for p in theirs))
        added |= set(problems.created)
        changed |= set_texts(Problem, "title", ((p.row, problems.ids[p.key], p.title) for p in theirs), facts)
        skills = content.ensure_skills(curriculum, (key for each in theirs for key in each.skills)).ids
        set_texts(
            Skill, "title", ((p.row, skills[key], title) for p in theirs for key, title in p.skills.items()), facts
        )
        facts.update((each.row, "problem.skills", problems.ids[each.key]) for each in theirs if each.skills)
        tags = {problems.ids[each.key]: tuple(sorted(each.skills)) for each in theirs if each.skills}
        current = content.read_tags(tags)
        if retagged := {problem: keys for problem, keys in tags.items() if keys != current.get(problem)}:
            content.set_tags(curriculum, retagged, by_host=True)
            changed |= retagged.keys()
    return len(added), len(changed - added)
