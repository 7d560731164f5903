"""Reads a Q-matrix: the table of which problem practises which skills."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from kt_plugin import limits
from kt_plugin.errors import InvalidInput
from kt_plugin.formats import cells, numbers
from kt_plugin.formats.batches import Column, Table
from kt_plugin.formats.headers import Header, plain, quoted
from kt_plugin.formats.layouts.base import checked_skills, skills_fault
from kt_plugin.formats.options import DEFAULTS, ReadOptions
from kt_plugin.formats.report import Report
from kt_plugin.formats.rows import BadCell, Rows
from kt_plugin.formats.sources import Source
from kt_plugin.formats.tables import open_table, refuse_bad_rows, small_batches

_PROBLEM = ("problem", "problem id", "question", "question id", "item", "item id")
_SKILLS = ("skill", "skills", "skill name", "skill id", "kc")
_WANTED = "A Q-matrix needs a problem column, and either a skill column or a column of 1 and 0 for each skill."
_TICKS = frozenset("xX✓✔")


@dataclass(frozen=True)
class QMatrix:
    """`tags` has the problems that the file speaks of. `columns` has a wide file's skills, and is None if long."""

    columns: frozenset[str] | None
    report: Report
    tags: dict[str, tuple[str, ...]] = field(default_factory=dict)
    titles: dict[str, str] = field(default_factory=dict)

    def updated(self, problem: str, current: Sequence[str]) -> tuple[str, ...]:
        """A problem's skills once the file is applied. What the file does not mention stays as it is."""
        if problem not in self.tags:
            return tuple(current)
        unmentioned = [skill for skill in current if skill not in (self.columns or self.tags[problem])]
        return (*unmentioned, *self.tags[problem])


def read_qmatrix(source: Source, options: ReadOptions = DEFAULTS) -> QMatrix:
    report = Report()
    problem_names = [options.mapping["problem"]] if options.mapping.get("problem") else _PROBLEM

    def is_header(header: Header) -> bool:
        return header.has(*problem_names) and header.filled > 1

    with open_table(source, options, is_header, _WANTED, report) as table:
        at, wide = _columns(table, problem_names, options)
        matrix = QMatrix(None if "skills" in at else frozenset(wide.values()), report)
        for rows in small_batches(table, {*at.values(), *wide}, report):
            problems, titles = rows.keys(at["problem"], required=True), rows.titles(at.get("problem_title"))
            if "skills" in at:
                skills = checked_skills(rows, rows.names(at["skills"]), at["skills"])
                rows.leave_out(skills.among(""), "no skill given")
            else:
                skills = _ticked(rows, wide)
            _add(matrix, rows, problems, titles, skills)
    refuse_bad_rows(report, options)
    return matrix


def _columns(table: Table, problem_names: Sequence[str], options: ReadOptions) -> tuple[dict[str, int], dict[int, str]]:
    """The columns with a role, and a wide file's skills. Those can have any name, even one of the roles'."""
    header = table.header
    names = [plain(name) for name in header.names]
    at = {"problem": next(names.index(plain(name)) for name in problem_names if header.has(name))}
    if "problemtitle" in names:
        at["problem_title"] = names.index("problemtitle")
    others = {each: cells.read(name) for each, name in enumerate(header.names) if name and each not in at.values()}
    if "skills" in options.mapping or (header.has(*_SKILLS) and not (len(others) > 1 and _all_ticks(table, others))):
        mapping = {"skills": options.mapping["skills"]} if "skills" in options.mapping else {}
        if long := header.locate({"skills": _SKILLS}, mapping):
            return at | long, {}
    for skill in others.values():
        if fault := skills_fault(skill) or (limits.SKILL_SEPARATOR in skill and "a column can name only one skill"):
            raise InvalidInput(f"Line {header.line}, column {quoted(skill)}: {fault}.")
    return at, others


def _all_ticks(table: Table, columns: dict[int, str]) -> bool:
    rows = next(small_batches(table, columns, Report()), None)
    return rows is not None and not any(np.isnan(rows.parse(at, _tick)).any() for at in columns)


def _ticked(rows: Rows, wide: dict[int, str]) -> Column:
    ticked: list[list[str]] = [[] for _ in range(len(rows))]
    for at, skill in wide.items():
        for row in np.flatnonzero(rows.parse(at, _tick) == 1):
            ticked[row].append(skill)
    return Column.of([limits.SKILL_SEPARATOR.join(skills) for skills in ticked])


def _tick(text: str) -> float:
    try:
        value = 1.0 if text in _TICKS else numbers.verdict(text)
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
