"""Applies a table of problems and their skills to a course's curriculum."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from typing import Any

from django.utils.translation import gettext as _

from kt_plugin.access import changeable_problems
from kt_plugin.errors import InvalidInput
from kt_plugin.formats.files import Source
from kt_plugin.formats.headers import listed, quoted
from kt_plugin.formats.keys import compose, is_question_number
from kt_plugin.formats.qmatrix import QMatrix, read_qmatrix
from kt_plugin.formats.report import tally
from kt_plugin.models import Course, ImportKind, Problem, sql
from kt_plugin.models.fields import clean_skill_keys
from kt_plugin.models.host import managed
from kt_plugin.reports.mastery import skill_finder, skill_names
from kt_plugin.services import content
from kt_plugin.services.content import ProblemKey
from kt_plugin.services.courses import ensure_course
from kt_plugin.services.edits import read_texts
from kt_plugin.services.history import Aspect, note_existence
from kt_plugin.sources.files import history, placing, tagging
from kt_plugin.sources.files.choices import Choices
from kt_plugin.sources.files.outcomes import CHANGES_SHOWN, EXAMPLES_KEPT, SAMPLE_ROWS, Outcome
from kt_plugin.sources.files.quizzes import questions_by_quiz

NUMBER = re.compile(r"[0-9]{1,15}([.][0-9]{1,9})?")
Tags = dict[str, tuple[str, ...]]


def import_qmatrix(
    source: Source, course: Any, choices: Choices, *, user: Any = None, dry_run: bool = False
) -> Outcome:
    """Give each problem of the file the skills that it lists, creating what is new."""
    sql.lock_if_sqlite()
    preview = placing.course_to_preview(course, None)
    read = read_qmatrix(source, choices.reading_for(preview))
    if dry_run:
        outcome, tags = _plan(preview, _in_stored_terms(preview, read, choices), choices, user)
        outcome.dry_run = True
        outcome.sample = [[problem, ", ".join(tags[problem])] for problem in list(tags)[:SAMPLE_ROWS]]
        return outcome

    def store() -> Outcome:
        target = ensure_course(course)
        history.take_turn(target)
        matrix = _in_stored_terms(target, read, choices)
        outcome, tags = _plan(target, matrix, choices, user)
        record = history.begin(target, outcome, source, user)
        problems = content.ensure_problems(target.curriculum_id, ((ProblemKey(key), ()) for key in tags))
        ids = {problem.key: pk for problem, pk in problems.ids.items()}
        note_existence(record, Aspect.PROBLEM, ids.values(), problems.created)
        tagging.set_tags(record, target, {ids[problem]: skills for problem, skills in tags.items()})
        titles = {ids[problem]: title for problem, title in matrix.titles.items() if problem in ids}
        history.set_texts(record, Aspect.TITLE, titles, lambda problem, title: True)
        return history.finish(record, outcome)

    return history.all_or_nothing(store)


def _in_stored_terms(course: Course, matrix: QMatrix, choices: Choices) -> QMatrix:
    """With the keys that the file's problems and skills stand for."""
    keys = _questions(course, matrix, choices) if matrix.by_position else _retyped_numbers(course, matrix)
    find = skill_finder(course)
    # Two spellings on one problem are two skills.
    apart = {
        skill for skills in matrix.tags.values() if len({*map(str.casefold, skills)}) < len(skills) for skill in skills
    }

    def key_for(skill: str) -> str:
        return skill if skill in apart else find(skill)

    return replace(
        matrix,
        tags={keys.get(problem, problem): tuple(map(key_for, skills)) for problem, skills in matrix.tags.items()},
        titles={keys.get(problem, problem): title for problem, title in matrix.titles.items()},
        columns=None if matrix.columns is None else frozenset(map(key_for, sorted(matrix.columns))),
    )


def _questions(course: Course, matrix: QMatrix, choices: Choices) -> dict[str, str]:
    """A table with no header has a row for each question of a quiz."""
    wanted = [f"Q. {number + 1}" for number in range(len(matrix.tags))]
    quizzes = [name for name, questions in questions_by_quiz(course).items() if questions == set(wanted)]
    chosen = [name for name in quizzes if (choices.reading.quiz or name).casefold() == name.casefold()]
    if len(chosen) != 1:
        message = _(
            "The file has no header, so each of its %(rows)d rows is taken to be a question of a quiz. Name that quiz "
            "(--quiz). Those with so many questions are: %(quizzes)s."
        )
        if not quizzes:
            message = _(
                "The file has no header, so each of its %(rows)d rows is taken to be a question, but no quiz has so "
                "many. Import the answers first, or add a header with a problem column."
            )
        raise InvalidInput(message % {"rows": len(wanted), "quizzes": listed(quizzes)}, "quiz")
    return {problem: compose(chosen[0], question) for problem, question in zip(matrix.tags, wanted, strict=True)}


def _retyped_numbers(course: Course, matrix: QMatrix) -> dict[str, str]:
    """A spreadsheet makes 7 of a typed 007, and 1.1 of 1.10. Such a key that is new stands for the stored one."""
    numbers = {key for key in matrix.tags if NUMBER.fullmatch(key)}
    problems = Problem.objects.filter(curriculum=course.curriculum_id, hidden=False).values_list("key", flat=True)
    stored = set(problems.filter(key__regex=f"^{NUMBER.pattern}$")) if numbers else set()
    spellings = defaultdict(list)
    for key in stored - numbers:
        spellings[f"{Decimal(key).normalize():f}"].append(key)
    keys = {key: spellings[key][0] for key in sorted(numbers - stored) if len(spellings[key]) == 1}
    for key, meant in list(keys.items())[:EXAMPLES_KEPT]:
        message = _("%(key)s is taken to be the problem %(meant)s, as a spreadsheet would shorten it.")
        matrix.report.note(message % {"key": quoted(key), "meant": quoted(meant)})
    return keys


def _plan(course: Course, matrix: QMatrix, choices: Choices, user: Any) -> tuple[Outcome, Tags]:
    outcome, tags, differing = Outcome(ImportKind.QMATRIX.value, matrix.report), {}, []
    found = content.find_problems(course.curriculum_id, [*map(ProblemKey, matrix.tags)])
    ids = {problem.key: pk for problem, pk in found.items()}
    stored, titles = content.read_tags(ids.values()), read_texts(Problem, "title", ids.values())
    hosts_tags, hosts_titles = (managed(fact, ids.values()) for fact in ("problem.skills", "problem.title"))
    own = (
        ()
        if choices.may_tag or not user
        else {*changeable_problems(user, course.curriculum_id).values_list("pk", flat=True)}
    )
    names = dict(skill_names(course).values())
    for problem in matrix.tags:
        current, title = stored.get(ids.get(problem, 0), ()), titles.get(ids.get(problem, 0), "")
        skills = _updated(matrix, problem, current, choices)
        if ids.get(problem) in hosts_titles:
            matrix.titles.pop(problem, None)
        if problem not in ids:
            outcome.stored += 1
        elif skills != current and ids[problem] in hosts_tags:
            tally(outcome.left_out, "managed", 1)
            continue
        elif skills == current and matrix.titles.get(problem, title) == title:
            outcome.already_there += 1
        elif choices.may_tag or ids[problem] in own:
            outcome.changed += 1
            if outcome.changed <= CHANGES_SHOWN:
                before, after = ([names.get(key, key) for key in keys] for keys in (current, skills))
                outcome.changes += _changes(title or problem, before, after, matrix.titles.get(problem, title), title)
        else:
            tally(outcome.left_out, "shared", 1)
            continue
        tags[problem] = skills
        if set(skills) != set(matrix.tags[problem]):
            differing.append(problem)
    new_skills = sorted({skill for skills in tags.values() for skill in skills} - names.keys())
    outcome.new_skills, outcome.new_skill_names = len(new_skills), new_skills[:CHANGES_SHOWN]
    outcome.untagged = sum(not skills for skills in tags.values())
    outcome.differing_skills, outcome.differing_examples = len(differing), [*map(quoted, differing[:EXAMPLES_KEPT])]
    outcome.may_be_quiz = not ids and all(map(is_question_number, matrix.tags)) and bool(questions_by_quiz(course))
    if outcome.may_be_quiz:
        matrix.report.note(_("These problems are new. If they are the questions of a quiz, name it (--quiz)."))
    return outcome, tags


def _changes(problem: str, before: list[str], after: list[str], title: str, former_title: str) -> Iterator[str]:
    if before != after:
        sides = {"before": listed(before) or _("no skill"), "after": listed(after) or _("no skill")}
        yield _("%(problem)s goes from %(before)s to %(after)s.") % {"problem": quoted(problem), **sides}
    if title != former_title:
        yield _("%(problem)s gets the title %(title)s.") % {"problem": quoted(problem), "title": quoted(title)}


def _updated(matrix: QMatrix, problem: str, current: tuple[str, ...], choices: Choices) -> tuple[str, ...]:
    skills = matrix.tags[problem] if choices.replace else matrix.updated(problem, current)
    try:
        return clean_skill_keys((*current, *skills) if choices.add else skills)
    except InvalidInput as error:
        raise InvalidInput(_("Problem %(key)s: %(cause)s") % {"key": quoted(problem), "cause": error}) from None
