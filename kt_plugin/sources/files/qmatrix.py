"""Applies a table of problems and their skills to a course's curriculum."""

from typing import Any

from django.utils.translation import gettext as _

from kt_plugin.errors import InvalidInput
from kt_plugin.formats.headers import quoted
from kt_plugin.formats.qmatrix import QMatrix, read_qmatrix
from kt_plugin.formats.report import tally
from kt_plugin.formats.sources import Source
from kt_plugin.models import Course, ImportKind, Problem, sql
from kt_plugin.models.fields import clean_skill_keys
from kt_plugin.models.host import managed
from kt_plugin.services import content
from kt_plugin.services.content import ProblemKey
from kt_plugin.services.courses import ensure_course
from kt_plugin.services.edits import read_texts
from kt_plugin.services.history import Aspect, note_existence
from kt_plugin.sources.files import history, placing, tagging
from kt_plugin.sources.files.choices import Choices
from kt_plugin.sources.files.outcomes import EXAMPLES_KEPT, SAMPLE_ROWS, Outcome

Tags = dict[str, tuple[str, ...]]


def import_qmatrix(
    source: Source, course: Any, choices: Choices, *, user: Any = None, dry_run: bool = False
) -> Outcome:
    """Add the file's tags, creating what is new. A tag goes only for a 0 in a wide file, or with `choices.replace`."""
    sql.lock_if_sqlite()
    preview = placing.course_to_preview(course, None)
    matrix = read_qmatrix(source, choices.reading)
    if dry_run:
        outcome, tags = _plan(preview, matrix, choices)
        outcome.dry_run = True
        outcome.sample = [[problem, ", ".join(tags[problem])] for problem in list(tags)[:SAMPLE_ROWS]]
        return outcome

    def store() -> Outcome:
        target = ensure_course(course)
        history.take_turn(target)
        outcome, tags = _plan(target, matrix, choices)
        record = history.begin(target, outcome, source, user)
        problems = content.ensure_problems(target.curriculum_id, ((ProblemKey(key), ()) for key in tags))
        ids = {problem.key: pk for problem, pk in problems.ids.items()}
        note_existence(record, Aspect.PROBLEM, ids.values(), problems.created)
        tagging.set_tags(record, target, {ids[problem]: skills for problem, skills in tags.items()})
        titles = {ids[problem]: title for problem, title in matrix.titles.items() if problem in ids}
        history.set_texts(record, Aspect.TITLE, titles, lambda problem, title: True)
        return history.finish(record, outcome)

    return history.all_or_nothing(store)


def _plan(course: Course, matrix: QMatrix, choices: Choices) -> tuple[Outcome, Tags]:
    outcome, tags, differing = Outcome(ImportKind.QMATRIX.value, matrix.report), {}, []
    ids = {
        problem.key: pk
        for problem, pk in content.find_problems(course.curriculum_id, [*map(ProblemKey, matrix.tags)]).items()
    }
    stored, titles = content.read_tags(ids.values()), read_texts(Problem, "title", ids.values())
    hosts_tags, hosts_titles = (managed(fact, ids.values()) for fact in ("problem.skills", "problem.title"))
    for problem in matrix.tags:
        current, title = stored.get(ids.get(problem, 0), ()), titles.get(ids.get(problem, 0), "")
        skills = _updated(matrix, problem, current, choices.replace)
        if ids.get(problem) in hosts_titles:
            matrix.titles.pop(problem, None)
        if problem not in ids:
            outcome.stored += 1
        elif skills != current and ids[problem] in hosts_tags:
            tally(outcome.left_out, "managed", 1)
            continue
        elif skills == current and matrix.titles.get(problem, title) == title:
            outcome.already_there += 1
        elif choices.may_tag:
            outcome.changed += 1
        else:
            tally(outcome.left_out, "shared", 1)
            continue
        tags[problem] = skills
        if set(skills) != set(matrix.tags[problem]):
            differing.append(problem)
    named = {skill for skills in tags.values() for skill in skills}
    outcome.new_skills = len(named) - len(placing.find_skills(course, named))
    outcome.untagged = sum(not skills for skills in tags.values())
    outcome.differing_skills, outcome.differing_examples = len(differing), [*map(quoted, differing[:EXAMPLES_KEPT])]
    return outcome, tags


def _updated(matrix: QMatrix, problem: str, current: tuple[str, ...], replace: bool) -> tuple[str, ...]:
    try:
        return clean_skill_keys(matrix.tags[problem] if replace else matrix.updated(problem, current))
    except InvalidInput as error:
        raise InvalidInput(_("Problem %(key)s: %(cause)s") % {"key": quoted(problem), "cause": error}) from None
