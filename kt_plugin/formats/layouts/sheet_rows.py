"""The rows of a mark sheet that are not students: maxima, skills, an answer key, totals and averages."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kt_plugin.formats import numbers
from kt_plugin.formats.headers import Header, plain
from kt_plugin.formats.layouts.own import MAXIMA, SKILLS
from kt_plugin.formats.layouts.quizzes import grid
from kt_plugin.formats.rows import Rows

_LABELS = {
    **dict.fromkeys(map(plain, (*MAXIMA, "marks", "points", "worth", "barème")), "maxima"),
    **dict.fromkeys(map(plain, (*SKILLS, "standards", "objectives", "strand", "concept")), "skills"),
    **dict.fromkeys(map(plain, ("key", "answer key", "answer", "answers", "correct answer", "correct answers")), "key"),
}
_MAXIMA = re.compile(
    r"(full|max|maximum|maximale|possible|available|totalpossible)(marks?|points?|pts|score|punkte|punktzahl)?"
    r"|(total)?(marks?|points?|pts|score)(possible|available|outof)"
)
_REASONS = {"maxima": "maximum marks", "skills": "skills", "key": "answer key"}
_SUMMARY = re.compile(
    r"(.*\W)?(average|averages|avg|median|totals?|subtotal)(\W.*)?|(class |question |overall )?mean( score| mark)?"
    r"|(%|percent|percentage|number|no\.?|#) ?(correct|right|wrong)?|highest.*|lowest.*|minimum|count|mode"
    r"|st(andar)?d\.? ?dev.*|facility|difficulty|most common.*|moyenne|durchschnitt|mittelwert|promedio|gemiddelde",
    re.I,
)
_BARE_MAXIMUM = re.compile(r"(?:/ ?|out of |\()(\d+(?:[.,]\d+)?)\)?", re.I)


class Legend(NamedTuple):
    """By column, what the rows about the questions say."""

    maxima: dict[int, float]
    skills: dict[int, str]
    key: dict[int, str]


def take_legend(rows: Rows, above: Sequence[Header], columns: Sequence[int], people: Sequence[int]) -> Legend:
    """Leave out the rows that are not students. `columns` may hold marks, and `people` say who a row is about."""
    found: dict[str, dict[int, str]] = {kind: {} for kind in _REASONS}
    for header in above:
        label = next(filter(None, header.names), "")
        if kind := _kind(label) or ("maxima" if plain(label) in ("max", "total", "totalmarks") else ""):
            cells = {at: header.names[at] if header.names.index(label) < at < len(header) else "" for at in columns}
            found[kind] = _across_merged_cells(cells) if kind == "skills" else cells

    who = grid(rows.text(at).texts() for at in people)
    rows.leave_out((who == [rows.header.names[at] for at in people]).all(axis=1), "the header again")
    # A row about the questions has at most a label where a student's name would be.
    labels = {row: "".join(who[row]) for row in np.flatnonzero(rows.kept & ((who != "").sum(axis=1) <= 1)).tolist()}
    texts, marks = {at: rows.text(at) for at in columns}, grid(rows.try_parse(at, numbers.points) for at in columns)

    def take(row: int, kind: str) -> None:
        cells = {at: column.text(row) for at, column in texts.items()}
        if found[kind] and found[kind] != cells and kind != "skills":
            message = f"this is a second row of {_REASONS[kind]}. Put each quiz in a file or sheet of its own"
            raise rows.refusal(row, None, message)
        found[kind] = cells
        rows.leave_out(np.arange(len(rows)) == row, _REASONS[kind])

    for row, label in labels.items():
        if kind := _kind(label):
            take(row, kind)
        elif not label and any(_BARE_MAXIMUM.fullmatch(column.text(row)) for column in texts.values()):
            take(row, "maxima")
        elif not label and row == rows.kept.argmax() and np.isnan(marks[row]).all():
            rows.leave_out(np.arange(len(rows)) == row, "a second line of headings")
    unsure = [row for row in np.flatnonzero(rows.kept)[[0, -1]] if row in labels] if rows.kept.any() else []
    summaries = _summaries(rows, labels, marks)
    for place, row in enumerate(unsure):
        # Max is also a name, and Total a sum. A row of maxima is the first or the last, and nobody has more.
        is_first, word = row == rows.kept.argmax(), plain(labels[row])
        others = marks[rows.kept & ~summaries & (np.arange(len(rows)) != row)]
        fits = (
            len(others) and (marks[row] > 0).any() and not (marks[row] == 0).any() and not (others > marks[row]).any()
        )
        is_highest = summaries[row] and ((others == marks[row]).any(axis=0) | np.isnan(marks[row])).all()
        named = word == "max" or (is_first and not place and (not word or word.startswith("total")))
        if named and fits and not found["maxima"] and (is_first or not is_highest):
            take(row, "maxima")
    rows.leave_out(summaries, "averages and totals")
    maxima = {at: re.search(r"\d+(?:[.,]\d+)?", text) for at, text in found["maxima"].items()}
    return Legend(
        {at: numbers.number(number[0]) for at, number in maxima.items() if number},
        *({at: text for at, text in found[kind].items() if text} for kind in ("skills", "key")),
    )


def _kind(label: str) -> str:
    word = plain(label)
    return "" if word == "max" else _LABELS.get(word) or ("maxima" if _MAXIMA.fullmatch(word) else "")


def _across_merged_cells(texts: dict[int, str]) -> dict[int, str]:
    """A band above the header has each skill over the first of its questions."""
    last = ""
    return {at: (last := text or last) for at, text in texts.items()}


def _summaries(rows: Rows, labels: dict[int, str], marks: np.ndarray) -> np.ndarray:
    """The rows of averages and totals."""
    found, extreme = np.zeros((2, len(rows)), bool)
    for row, label in labels.items():
        found[row], extreme[row] = bool(_SUMMARY.fullmatch(label.rstrip(": "))), plain(label) in ("min", "max")
    # These two are also names, except at the foot and beside another such row.
    foot = np.cumsum((rows.kept & ~found & ~extreme)[::-1])[::-1] == 0
    if (foot & rows.kept).sum() > 1 and (rows.kept & ~foot).any():
        found |= foot & extreme
    # Whatever they are called, the last rows may begin with one that only sums up those above it.
    kept = np.flatnonzero(rows.kept & ~found)
    for count in range(min(4, len(kept) - 2), 0, -1):
        closing = kept[-count:]
        if all(row in labels for row in closing) and _sums_up(marks[closing[0]], marks[kept[:-count]]):
            # After it, only what no student could have is a figure too.
            return found | np.isin(
                np.arange(len(rows)), [closing[0], *closing[(marks[closing] % 0.25 > 0).any(axis=1)]]
            )
    return found


def _sums_up(row: np.ndarray, students: np.ndarray) -> bool:
    """With figures that no student could have: sums above every mark, or means that are nobody's mark."""
    filled = ~np.isnan(row) & ~np.isnan(students).all(axis=0)
    row, students = row[filled], students[:, filled]
    sums, means = np.nansum(students, axis=0), np.nanmean(students, axis=0)
    if not (row % 0.5).any() and not (row > np.nanmax(students, axis=0)).any():
        return False
    figures = [sums] if (sums > np.nanmax(students, axis=0)).sum() > 1 else []
    figures += [means, 100 * means] if (~(np.abs(students - means) <= 0.051).any(axis=0)).sum() > 1 else []
    return any((np.abs(row - each) <= np.where(row > 10, 0.51, 0.051)).all() for each in figures)
