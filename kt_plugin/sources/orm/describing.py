"""Courses, curricula, problems and tags as the host describes them. What it leaves empty is left to instructors."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from kt_plugin.models import Course, Curriculum, Problem, Skill, sql
from kt_plugin.services import content, courses
from kt_plugin.sources.orm.keys import ensure_courses


class HostCourse(NamedTuple):
    key: str
    title: str
    curriculum: str | None
    curriculum_title: str


class HostProblem(NamedTuple):
    """It names its `course` or its `curriculum`."""

    course: str | None
    curriculum: str | None
    key: str
    title: str
    # Titles by key.
    skills: Mapping[str, str]


def set_text(model: Any, field: str, texts: Mapping[int, str]) -> set[int]:
    """Write the texts that are not empty on the records with those ids, and return the ids of those that changed."""
    records = model.objects.using(sql.alias())
    changed = [
        model(pk=pk, **{field: texts[pk]})
        for batch in sql.batches(pk for pk, text in texts.items() if text)
        for pk, stored in records.filter(pk__in=batch).values_list("pk", field)
        if stored != texts[pk]
    ]
    records.bulk_update(changed, [field], batch_size=200)
    return {record.pk for record in changed}


def describe_courses(described: Sequence[HostCourse]) -> tuple[int, int]:
    """Returns how many courses were added, and how many changed."""
    by_key = {each.key: each for each in described}
    stored = Course.objects.using(sql.alias()).select_related("curriculum")
    found = {course.key: course for batch in sql.batches(by_key) for course in stored.filter(key__in=batch)}
    known = {course.pk for course in found.values()}
    changed = set()
    for key, each in sorted(by_key.items()):
        if key not in found:
            found[key] = courses.ensure_course(key, each.curriculum)
        elif each.curriculum not in (None, found[key].curriculum.key):
            courses.move_course(found[key], courses.ensure_curriculum(each.curriculum))
            changed.add(found[key].pk)
    changed |= set_text(Course, "title", {found[key].pk: each.title for key, each in by_key.items()})
    set_text(Curriculum, "title", {found[key].curriculum_id: each.curriculum_title for key, each in by_key.items()})
    return len(found) - len(known), len(changed & known)


def describe_problems(described: Sequence[HostProblem]) -> tuple[int, int]:
    """Returns how many problems were added, and how many changed. Skills from the host replace those set here."""
    of_course = ensure_courses(each.course for each in described if each.course)
    named = {key: courses.ensure_curriculum(key).pk for key in {each.curriculum for each in described} if key}
    by_curriculum = defaultdict(list)
    for each in described:
        by_curriculum[of_course[each.course].curriculum if each.course else named[each.curriculum or ""]].append(each)
    added, changed = set(), set()
    for curriculum, theirs in sorted(by_curriculum.items()):
        problems = content.ensure(Problem, {"curriculum_id": curriculum, "hidden": False}, (p.key for p in theirs))
        added |= set(problems.created)
        changed |= set_text(Problem, "title", {problems.ids[each.key]: each.title for each in theirs})
        titles = {key: title for each in theirs for key, title in each.skills.items()}
        skills = content.ensure_skills(curriculum, titles).ids
        set_text(Skill, "title", {skills[key]: title for key, title in titles.items()})
        tags = {problems.ids[each.key]: tuple(sorted(each.skills)) for each in theirs if each.skills}
        current = content.read_tags(tags)
        if retagged := {problem: keys for problem, keys in tags.items() if keys != current.get(problem)}:
            content.set_tags(curriculum, retagged)
            changed |= retagged.keys()
    return len(added), len(changed - added)
