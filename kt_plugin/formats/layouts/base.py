"""What the layouts share."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from kt_plugin import limits
from kt_plugin.formats.batches import Column, Table
from kt_plugin.formats.headers import Header, Names
from kt_plugin.formats.options import ReadOptions
from kt_plugin.formats.rows import Rows

BLANK = "no answer"


@dataclass(frozen=True)
class Answers:
    """The columns of the log that a layout knows, with NaN for an unknown number. `order` replaces file order.

    There is an entry for each row of the batch, unless `rows` says which row each entry came from.
    """

    texts: dict[str, Column]
    numbers: dict[str, np.ndarray]
    rows: np.ndarray | None = field(default=None)


class Layout:
    """`NAMES` gives the usual names of the column for each role. `at` holds the positions of those found."""

    FORMAT: ClassVar[str]
    NAMES: ClassVar[Names]
    # Whether `event_id` may turn out to be only a counter, which each student or skill starts anew.
    IDS_MAY_REPEAT: ClassVar[bool] = False
    quiz: str | None = None
    needs_quiz = False

    def __init__(self, table: Table, options: ReadOptions) -> None:
        self.table, self.options = table, options
        self.at = table.header.locate(self.NAMES, options.mapping)
        self.columns = set(self.at.values())

    @classmethod
    def fits(cls, header: Header, options: ReadOptions) -> bool:
        raise NotImplementedError

    def read(self, rows: Rows) -> Answers:
        raise NotImplementedError

    @classmethod
    def has(cls, header: Header, options: ReadOptions, *roles: str) -> bool:
        """Whether the header has a column for any of these roles."""
        mapped = options.mapping
        return any(
            mapped[role] and header.has(mapped[role]) if role in mapped else header.has(*cls.NAMES[role])
            for role in roles
        )

    def settle_blanks(self, rows: Rows, scores: np.ndarray) -> np.ndarray:
        """Count the rows with no answer, and leave them out or mark them wrong."""
        blank = np.isnan(scores)
        rows.report.blank_answers += int((blank & rows.kept).sum())
        if not self.options.blanks_wrong:
            rows.leave_out(blank, BLANK)
        return np.nan_to_num(scores)


def join_skills(cells: Iterable[str]) -> str:
    """Each skill that the cells name, once, in order."""
    skills = (skill for cell in cells for skill in cell.split(limits.SKILL_SEPARATOR) if skill)
    return limits.SKILL_SEPARATOR.join(dict.fromkeys(skills))


def skills_fault(cell: str) -> str:
    """Why a list of skills cannot be stored, if it cannot."""
    skills = cell.split(limits.SKILL_SEPARATOR)
    if len(skills) > limits.SKILLS_PER_PROBLEM:
        return f"a problem can have at most {limits.SKILLS_PER_PROBLEM} skills"
    if any(skill.isspace() or skill.strip("~") != skill for skill in skills):
        return "a skill cannot be blank, or start or end with “~”"
    return f"a skill is longer than {limits.KEY_LENGTH} characters" if max(map(len, skills)) > limits.KEY_LENGTH else ""


def checked_skills(rows: Rows, column: Column, at: int | None) -> Column:
    skills = column.map(lambda cell: join_skills([cell]) if limits.SKILL_SEPARATOR in cell else cell)
    faults = skills.map(skills_fault)
    rows.reject(faults.where(bool), at, faults.text)
    return skills


def help_first(scores: np.ndarray, hints_in_all: np.ndarray, rows: Rows) -> np.ndarray:
    """Hints before the answer, where a file gives only the total for the problem.

    A right answer came first. A wrong one with hints may have been a request for help, and is taken as one, because
    calling such a request a rushed answer is the worse mistake.
    """
    doubtful = (scores < 1) & (hints_in_all > 0)
    if (doubtful & rows.kept).any():
        rows.report.note(
            "The file does not say what came first, so a wrong answer with hints counts as asking for help."
        )
    return np.where(scores == 1, 0, np.minimum(hints_in_all, 1))
