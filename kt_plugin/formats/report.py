"""The account of what became of every row of a file."""

from dataclasses import asdict, dataclass, field
from typing import Any, SupportsInt

from kt_plugin.errors import InvalidInput
from kt_plugin.formats.headers import quoted

ERRORS_KEPT = 100
_ERRORS_IN_MESSAGE = 10


@dataclass(frozen=True, order=True)
class RowError:
    """`column` is the name in the file's header, or empty where the whole row is at fault."""

    line: int
    column: str
    message: str

    def __str__(self) -> str:
        return f"Line {self.line}{f', column {quoted(self.column)}' if self.column else ''}: {self.message}."


@dataclass
class Report:
    """`rows` is `used + merged + sum(left_out.values()) + bad`. Empty rows and the header are not counted.

    A used row is one attempt, except in a quiz, where it holds an answer to each question. There,
    `answers_left_out` counts those that are not attempts. `blank_answers` is counted whether or not they are marked
    wrong. `errors` holds the first bad rows only.
    """

    header_line: int = 0
    rows: int = 0
    attempts: int = 0
    used: int = 0
    merged: int = 0
    left_out: dict[str, int] = field(default_factory=dict)
    bad: int = 0
    errors: list[RowError] = field(default_factory=list)
    blank_answers: int = 0
    answers_left_out: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def add_errors(self, count: int, first: list[RowError]) -> None:
        self.bad += count
        self.errors = sorted(self.errors + first)[:ERRORS_KEPT]

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    def lines(self) -> list[str]:
        """The report in sentences."""
        return [
            f"Rows read: {self.rows:,}." + (f" Attempts found: {self.attempts:,}." if self.attempts else ""),
            *([f"Rows merged into another row of the same answer: {self.merged:,}."] if self.merged else []),
            *(f"Rows left out ({reason}): {count:,}." for reason, count in self.left_out.items()),
            *(f"Answers left out ({reason}): {count:,}." for reason, count in self.answers_left_out.items()),
            *([f"Bad rows: {self.bad:,}.", *self.error_lines(ERRORS_KEPT)] if self.bad else []),
            *self.notes,
        ]

    def error_lines(self, most: int) -> list[str]:
        shown = [str(error) for error in self.errors[:most]]
        return shown + ([f"And {self.bad - len(shown):,} more."] if self.bad > len(shown) else [])


def tally(counts: dict[str, int], reason: str, count: SupportsInt) -> None:
    if count:
        counts[reason] = counts.get(reason, 0) + int(count)


class BadRows(InvalidInput):
    """Some rows cannot be read, and the user has not chosen to skip them."""

    def __init__(self, report: Report, can_skip: bool = True) -> None:
        them = "it" if report.bad == 1 else "them"
        can_skip = can_skip and report.used > 0
        way_out = f"Correct {them}, or choose to skip bad rows (--skip-bad-rows)." if can_skip else f"Correct {them}."
        summary = f"{report.bad:,} {'row' if report.bad == 1 else 'rows'} cannot be read. {way_out}"
        super().__init__("\n".join([summary, *report.error_lines(_ERRORS_IN_MESSAGE)]))
        self.report = report
