"""Courses, their instructors and their problems."""

from collections.abc import Iterable
from typing import Any

from kt_plugin.api.arguments import clean_user
from kt_plugin.models import Course, Problem, locks, sql
from kt_plugin.models.fields import clean_count, clean_key, clean_skill_keys, clean_text
from kt_plugin.models.lookups import find_course, find_curriculum, find_problem
from kt_plugin.reports import suggestions
from kt_plugin.reports.suggestions import Suggestion
from kt_plugin.services import claims, content, courses, edits


@sql.writing()
def create_course(*, course: Any, title: str = "", curriculum: Any = None) -> Course:
    """Create a course, on the `curriculum` that it shares with others or else on one of its own."""
    shared = None if curriculum is None else courses.ensure_curriculum(curriculum)
    if made := claims.claim(course, curriculum=shared):
        edits.edit(made, {"title": title})
    return made or courses.create_course(course, title=title, curriculum=shared)


@sql.writing()
def archive_course(*, course: Any, archived: bool = True) -> None:
    edits.edit(find_course(course), {"archived": archived})


@sql.writing()
def set_criterion(*, course: Any, mastered_from: float | None, close_from: float | None = None) -> None:
    """Set the proficiencies from which a skill is mastered, and close, in this course. None restores the site's."""
    courses.set_criterion(find_course(course), mastered_from, close_from)


@sql.writing()
def move_course(*, course: Any, curriculum: Any) -> None:
    """Put the course on another curriculum. Problems and skills with the same key become one, under its tags."""
    courses.move_course(find_course(course), find_curriculum(curriculum))


@sql.writing()
def add_instructor(*, course: Any, user: Any) -> None:
    """Let the user see and manage the course, which is created if it is new."""
    user = clean_user(user)
    (claims.claim(course, instructor=user) or courses.ensure_course(course)).instructors.add(user)


@sql.writing()
def remove_instructor(*, course: Any, user: Any) -> None:
    find_course(course).instructors.remove(clean_user(user))


def tag_problem(*, course: Any, problem: Any, skills: Iterable[str] | str, title: str | None = None) -> None:
    """Give the problem exactly these skills, in every course of the curriculum, and replay those who answered it.

    A key that is new registers the problem, which can then be recommended before anyone has answered it.
    """
    tags, key = clean_skill_keys(skills), clean_key(problem, "problem")
    titled = {} if title is None else {"title": clean_text(title, "title")}

    def tag() -> None:
        found = find_course(course)
        locks.lock_curricula([found.curriculum_id])
        if not isinstance(problem, Problem):
            content.ensure_problems(found.curriculum_id, [(content.ProblemKey(key), ())])
        record = find_problem(found, problem)
        edits.edit(record, titled)
        content.set_tags(found.curriculum_id, {record.pk: tags}, by_host=True)

    locks.now_or_after_commit(tag)


def suggest_skills(course: Any, problem: Any, *, count: int = suggestions.SUGGESTED) -> list[Suggestion]:
    """The skills that the problem's text points to, best first. Its own tags play no part, and nothing is stored."""
    count = clean_count(count, "count", 1, suggestions.MOST_SUGGESTED)
    found = find_problem(find_course(course), problem)
    return suggestions.suggest_skills([found], count).get(found.pk, [])
