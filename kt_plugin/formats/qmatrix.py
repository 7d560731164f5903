"""Reads a Q-matrix: the table of which problem practises which skills."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from kt_plugin import limits
from kt_plugin.errors import InvalidInput
from kt_plugin.formats import cells, numbers
from kt_plugin.formats.batches import Column, combine
from kt_plugin.formats.files import Source
from kt_plugin.formats.headers import Header, first, plain, quoted
from kt_plugin.formats.keys import compose, question_key
from kt_plugin.formats.layouts.base import checked_skills, join_skills, skills_fault
from kt_plugin.formats.layouts.own import QUIZ
from kt_plugin.formats.layouts.research import matrix_header
from kt_plugin.formats.options import DEFAULTS, ReadOptions
from kt_plugin.formats.qmatrix_rows import unguarded
from kt_plugin.formats.report import Report
from kt_plugin.formats.rows import BadCell, Rows
from kt_plugin.formats.tables import open_table, refuse_bad_rows, whole

_PROBLEM = ("problem", "problem id", "question", "question id", "item", "item id")
_SKILLS = re.compile(
    r"(first|second|third|other|another|extra|additional|main|primary|secondary|2nd|3rd)?"
    r"(skills?|skillname|skillid|kc|topics?|standards?|objectives?)\d*"
)
_WANTED = "A Q-matrix needs a problem column, and either a skill column or a column of 1 and 0 for each skill."


@dataclass(frozen=True)
class QMatrix:
    """`tags` has the problems that the file speaks of. `columns` has a wide file's skills, and is None if long.

    One that is `by_position` has no header. Its problems are the numbers of its rows.
    """

    columns: frozenset[str] | None
    report: Report
    by_position: bool = False
    tags: dict[str, tuple[str, ...]] = field(default_factory=dict)
    titles: dict[str, str] = field(default_factory=dict)

    def updated(self, problem: str, current: Sequence[str]) -> tuple[str, ...]:
        """A problem's skills once the file is applied. A wide file says nothing of skills that it has no column for."""
        if problem not in self.tags:
            return tuple(current)
        unmentioned = [skill for skill in current if self.columns is not None and skill not in self.columns]
        return (*unmentioned, *self.tags[problem])


def read_qmatrix(source: Source, options: ReadOptions = DEFAULTS) -> QMatrix:
    report = Report()
    problem_names = [options.mapping["problem"]] if options.mapping.get("problem") else _PROBLEM
    finders = [first(lambda header: header.has(*problem_names) and header.filled > 1), _by_position]
    with open_table(source, options, finders, _WANTED, report) as table:
        rows = Rows(whole(table, range(len(table.header))), table.header, report)
    by_position = not table.header.has(*problem_names)
    at, listing, wide = _columns(rows, [] if by_position else problem_names, options)
    matrix = QMatrix(None if listing else frozenset(wide.values()), report, by_position)
    if by_position:
        problems = Column.of(map(str, np.cumsum(rows.kept).tolist()))
    else:
        problems = rows.keys(at["problem"], required=True).map(unguarded)
    quizzes = rows.keys(at.get("quiz")).map(options.quiz_named)
    if listing:
        listed = (rows.names(each).map(unguarded) for each in listing)
        skills = checked_skills(rows, combine(lambda *each: join_skills(each), *listed), listing[0])
    else:
        skills = _ticked(rows, wide)
    titles = rows.titles(at.get("problem_title")).map(unguarded)
    _add(matrix, rows, combine(_in_quiz, quizzes, problems), titles, skills)
    refuse_bad_rows(report, options)
    return matrix


def _in_quiz(quiz: str, problem: str) -> str:
    return compose(quiz, question_key(problem)) if quiz and not problem.startswith(compose(quiz, "")) else problem


def _by_position(rows: Sequence[Header]) -> Header | None:
    header = matrix_header(rows)
    return header and Header([f"Skill {n + 1}" for n in range(len(header))], header.line)


def _columns(
    rows: Rows, problem_names: Sequence[str], options: ReadOptions
) -> tuple[dict[str, int], list[int], dict[int, str]]:
    """The columns with a role, those that list skills, and a wide file's skills, which can have any name."""
    header = rows.header
    names = [plain(name) for name in header.names]
    at = header.locate({}, {role: name for role, name in options.mapping.items() if role != "skills"})
    for role, usual in (("problem", problem_names), ("problem_title", ("problem title",)), ("quiz", QUIZ)):
        places = [names.index(plain(name)) for name in usual if plain(name) in names]
        if places and role not in options.mapping and (role != "quiz" or not _all_ticks(rows, places[:1])):
            at[role] = places[0]
    others = {each: name for each, name in enumerate(header.names) if name and each not in at.values()}
    if options.mapping.get("skills"):
        return at, [header.require(options.mapping["skills"])], {}
    listing = [each for each in others if _SKILLS.fullmatch(names[each])]
    if (
        listing
        and problem_names
        and not (len(others) > 1 and _all_ticks(rows, list(others)) and _any_ticks(rows, others))
    ):
        # A second skill may be typed into the next column, with no heading.
        return at, listing + [each for each, name in enumerate(header.names) if not name and each > listing[-1]], {}
    wide = {each: unguarded(cells.read(name)) for each, name in others.items()}
    for skill in wide.values():
        if fault := skills_fault(skill) or (limits.SKILL_SEPARATOR in skill and "a column can name only one skill"):
            raise InvalidInput(f"Line {header.line}, column {quoted(skill)}: {fault}.")
    return at, [], wide


def _all_ticks(rows: Rows, columns: list[int]) -> bool:
    return not any(np.isnan(rows.try_parse(at, _tick)).any() for at in columns)


def _any_ticks(rows: Rows, columns: dict[int, str]) -> bool:
    return any(rows.text(at).where(bool).any() for at in columns)


def _ticked(rows: Rows, wide: dict[int, str]) -> Column:
    ticked: list[list[str]] = [[] for _ in range(len(rows))]
    for at, skill in wide.items():
        for row in np.flatnonzero(rows.parse(at, _tick) == 1):
            ticked[row].append(skill)
    return Column.of([limits.SKILL_SEPARATOR.join(skills) for skills in ticked])


def _tick(text: str) -> float:
    try:
        value = 1.0 if text in ("x", "X") else numbers.verdict(text)
    except BadCell:
        value = 0.5
    if 0 < value < 1:
        raise BadCell("is not 1, 0, x or empty. If this column lists skills, name it skill")
    return float(value == 1)


def _add(matrix: QMatrix, rows: Rows, problems: Column, titles: Column, skills: Column) -> None:
    overfull = np.zeros(len(rows), bool)
    for row in np.flatnonzero(rows.kept):
        problem, listed = problems.text(row), filter(None, skills.text(row).split(limits.SKILL_SEPARATOR))
        tags = tuple(dict.fromkeys([*matrix.tags.get(problem, ()), *listed]))
        overfull[row] = len(tags) > limits.SKILLS_PER_PROBLEM
        if not overfull[row]:
            matrix.tags[problem] = tags
            if title := titles.text(row):
                matrix.titles[problem] = title
    rows.reject(overfull, None, f"a problem can have at most {limits.SKILLS_PER_PROBLEM} skills")
    matrix.report.used += int(rows.kept.sum())
