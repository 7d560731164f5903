"""What each cell of a mark sheet is worth."""

import re
from collections.abc import Mapping

import numpy as np

from kt_plugin.errors import InvalidInput
from kt_plugin.formats import numbers
from kt_plugin.formats.headers import listed
from kt_plugin.formats.layouts.base import MOST_CREDIT, shares
from kt_plugin.formats.layouts.quizzes import Gap, gaps_where, grid
from kt_plugin.formats.options import ReadOptions
from kt_plugin.formats.rows import Rows

_SHORT_FORMS = {"true": "t", "false": "f", "yes": "y", "no": "n"}


def read_marks(
    rows: Rows,
    maxima: Mapping[int, float],
    key: Mapping[int, str],
    options: ReadOptions,
    out_of: np.ndarray,
    empty_is: Gap,
) -> tuple[np.ndarray, np.ndarray]:
    """Shares and gaps for the columns in `maxima`, where NaN is unknown. `out_of` has each row's own maximum."""
    asked = list(maxima)
    texts = [rows.text(at) for at in asked]
    has_ticks = any(text in numbers.TICKS for column in texts for text in column.values)
    earned, stated = map(grid, zip(*(_column(rows, at, key.get(at), has_ticks) for at in asked), strict=True))
    stated = np.where(np.isnan(stated), out_of[:, None], stated)
    known = _maxima(rows, maxima, np.where(np.isnan(stated), earned, np.nan), options.maxima())
    possible = np.where(np.isnan(stated), known, stated)
    _refuse_impossible(rows, asked, earned, possible)
    found = shares(earned, possible, rows.kept, rows.report)

    empty = grid(column.among("") for column in texts)
    absent = grid(_absent(rows, at, key.get(at)) for at in asked)
    # One "absent" stands for the student's whole row.
    absent |= (absent.any(axis=1) & (absent | empty).all(axis=1))[:, None]
    absent |= np.isnan(earned).all(axis=1)[:, None] & ~empty
    # Where only right answers are marked, an empty column is a question that nobody got right.
    only_ticks = not (found[rows.kept] < 1).any()
    gaps = gaps_where(
        (empty.all(axis=1, keepdims=True), Gap.SILENT),
        (absent, Gap.ABSENT),
        (possible <= 0, Gap.WORTHLESS),
        (empty[rows.kept].all(axis=0) & (not only_ticks), Gap.NOT_ASKED),
        (empty, empty_is),
    )
    if only_ticks and not options.blanks_wrong and (count := (empty & (gaps == Gap.BLANK))[rows.kept].sum()) > 2:
        raise InvalidInput(
            f"Every mark is full marks, and {count:,} cells are empty. If those are the wrong answers, "
            "count blanks as wrong (--blanks-wrong). If they were not answered, put - in them.",
            "blanks_wrong",
        )
    return found, gaps


def _is_absent(text: str, key: str | None) -> bool:
    """Among marks, A is a register's sign for absent."""
    return numbers.is_absent(text) or (key is None and text.casefold() in ("a", "n/a", "na"))


def _absent(rows: Rows, at: int, key: str | None) -> np.ndarray:
    return rows.text(at).where(lambda text: _is_absent(text, key))


def _column(rows: Rows, at: int, key: str | None, has_ticks: bool) -> tuple[np.ndarray, np.ndarray]:
    """The points earned, and what they are out of where the cell says so."""

    def as_mark(text: str) -> str:
        if _is_absent(text, key) or text in ("", "-"):
            return ""
        if key is not None:
            return "right" if _as_answer(text) == _as_answer(key) else "wrong"
        return "wrong" if has_ticks and text.casefold() == "x" else text

    earned = rows.parse(at, lambda text: numbers.points(as_mark(text)))
    return earned, rows.try_parse(at, lambda text: numbers.out_of(as_mark(text)))


def _as_answer(text: str) -> str | float:
    text = "".join(text.casefold().split())
    if re.fullmatch(r"[+-]?\d{0,15}[.,]?\d{1,15}", text):
        return float(text.replace(",", "."))
    return _SHORT_FORMS.get(text, text)


def _maxima(rows: Rows, stated: Mapping[int, float], plain_marks: np.ndarray, given: list[float]) -> np.ndarray:
    """Those that the file lacks are `given` by the user. Marks that are all from 0 to 1 need none."""
    maxima = np.array(list(stated.values()))
    highest = np.nan_to_num(plain_marks[rows.kept], nan=-np.inf).max(axis=0, initial=-np.inf)
    unknown = np.isnan(maxima) & (highest > -np.inf)
    if len(given) == len(maxima):
        return np.where(np.isnan(maxima), given, maxima)
    if len(given) in (1, unknown.sum()):
        maxima[unknown] = given
    elif (highest[unknown] > 1).any() or (given and unknown.any()):
        names = listed(rows.header.names[at] for at in np.array(list(stated))[unknown])
        raise InvalidInput(
            f"The file does not say what {names} are out of. Their highest marks are "
            f"{', '.join(f'{each:g}' for each in highest[unknown][:40])}. If a row has the maxima, name it Out of. "
            "Otherwise give one maximum for all, or one for each in that order (--max-score 2,2,5).",
            "max_score",
        )
    return np.nan_to_num(maxima, nan=1)


def _refuse_impossible(rows: Rows, asked: list[int], earned: np.ndarray, possible: np.ndarray) -> None:
    above, known = (earned > possible + 1e-6) & (possible > 0), ~np.isnan(earned)
    for column, at in enumerate(asked):

        def explain(row: int, column: int = column) -> str:
            return f"{earned[row, column]:g} is not a mark out of {possible[row, column]:g}"

        if above[rows.kept, column].sum() > max(2, known[rows.kept, column].sum() / 2):
            row = int((above[:, column] & rows.kept).argmax())
            raise rows.refusal(row, at, f"{explain(row)}, nor are most others. Correct the maximum", "max_score")
        limit = MOST_CREDIT * possible[:, column]
        rows.reject((np.abs(earned[:, column]) > limit) & (limit > 0), at, explain)
