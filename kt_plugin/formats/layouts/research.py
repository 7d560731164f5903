"""Two layouts of research data, which have no header and do not name their students."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from kt_plugin.errors import InvalidInput
from kt_plugin.formats import numbers
from kt_plugin.formats.batches import Batch, Column, Table
from kt_plugin.formats.headers import Header
from kt_plugin.formats.layouts.base import Answers, Layout, name_in_file_name
from kt_plugin.formats.layouts.marksheet import MarkSheet
from kt_plugin.formats.rows import Rows

_BIT = re.compile(r"[01]([.,]0+)?")
_ANSWERS_AT_ONCE = 200_000


def matrix_header(rows: Sequence[Header]) -> Header | None:
    """For a table that is all 0, 1 and gaps."""
    filled = [row for row in rows if row.filled]
    texts = {name for row in filled for name in row.names}
    if len({len(row) for row in filled}) != 1 or not all(_BIT.fullmatch(t) or numbers.is_unknown(t) for t in texts):
        return None
    return Header.numbered(
        max(at + 1 for row in filled for at, name in enumerate(row.names) if name), filled[0].line - 1
    )


def questions_header(rows: Sequence[Header]) -> Header | None:
    header = matrix_header(rows)
    return Header([f"Q{n + 1}" for n in range(len(header))], header.line) if header and len(header) > 1 else None


def three_lines_header(rows: Sequence[Header]) -> Header | None:
    if len(top := [row for row in rows if row.filled][:3]) < 3:
        return None
    count, skills, marks = ([name for name in row.names if name] for row in top)
    are_numbers = all(map(str.isdecimal, count + skills)) and all(map(_BIT.fullmatch, marks))
    fits = are_numbers and len(count) == 1 and len(skills) == len(marks)
    return Header(list(ThreeLines.NAMES), top[0].line - 1) if fits else None


class Matrix(MarkSheet):
    """A row for each student and a column for each question."""

    FORMAT = "matrix"


class ThreeLines(Layout):
    """For each student, a line with the number of answers, one with their skills and one with their marks."""

    FORMAT = "three-line"
    NAMES = {"student": ("student",), "skills": ("skills",), "correct": ("correct",)}

    def batches(self) -> Iterator[Batch]:
        name, lines = self.options.quiz or name_in_file_name(self.table.name), _filled(self.table)
        columns: tuple[list[str], ...] = ([], [], [])
        places: list[int] = []
        for student, (line, count, done) in enumerate(lines, 1):
            (_, skills, _), (last, marks, done) = (next(lines, (line, [], done)) for _ in range(2))
            if len(count) != 1 or not skills or len(skills) != len(marks):
                raise InvalidInput(
                    f"From line {line}, there must be a line with one number, a line of skills, and a line with a "
                    f"mark for each. There are {len(count):,}, {len(skills):,} and {len(marks):,} values."
                )
            for column, cells in zip(
                columns, ([f"{name}, student {student}"] * len(marks), skills, marks), strict=True
            ):
                column += cells
            places += [last] * len(marks)
            if len(places) >= _ANSWERS_AT_ONCE:
                yield Batch(np.array(places), dict(enumerate(map(Column.of, columns))), done)
                columns, places = ([], [], []), []
        if places:
            yield Batch(np.array(places), dict(enumerate(map(Column.of, columns))), 1)

    def read(self, rows: Rows) -> Answers:
        texts = {"student": rows.keys(0), "skills": rows.keys(1, required=True).map(numbers.whole_id)}
        return Answers(texts, {"score": self.settle_blanks(rows, rows.parse(2, numbers.verdict))})


def _filled(table: Table) -> Iterator[tuple[int, list[str], float]]:
    for line, cells, done in table.ragged_rows():
        texts = [cell.strip() for cell in cells]
        while texts and not texts[-1]:
            texts.pop()
        if texts:
            yield line, texts, done
