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
    **dict.fromkeys(map(plain, (*MAXIMA, "marks", "points", "full marks", "total possible", "worth")), "maxima"),
    **dict.fromkeys(map(plain, (*SKILLS, "standards", "objectives", "strand", "concept")), "skills"),
    **dict.fromkeys(map(plain, ("key", "answer key", "answer", "answers", "correct answer", "correct answers")), "key"),
}
_REASONS = {"maxima": "maximum marks", "skills": "skills", "key": "answer key"}
_SUMMARY = re.compile(
    r"(.*\W)?(average|averages|avg|median|totals?|subtotal)(\W.*)?|(class |question |overall )?mean( score| mark)?"
    r"|(%|percent|percentage|number|no\.?|#) ?(correct|right|wrong)?|highest.*|lowest.*|minimum|count"
    r"|st(andar)?d\.? ?dev.*|facility",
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
        if kind := _LABELS.get(plain(label)):
            cells = {at: header.names[at] if header.names.index(label) < at < len(header) else "" for at in columns}
            found[kind] = _across_merged_cells(cells) if kind == "skills" else cells

    who = grid(rows.text(at).texts() for at in people)
    labelled = rows.kept & ((who != "").sum(axis=1) <= 1)
    labels = np.array(["".join(row) for row in who], object)
    marks = grid(rows.try_parse(at, numbers.points) for at in columns)
    texts = {at: rows.text(at) for at in columns}
    is_summary = np.fromiter((bool(_SUMMARY.fullmatch(label.rstrip(": "))) for label in labels), bool, len(labels))
    is_summary &= np.array([plain(label) not in _LABELS for label in labels], bool)
    # These two are also names, except under an average or side by side.
    is_extreme = np.array([plain(label) in ("min", "max") for label in labels], bool)
    for row in np.flatnonzero(is_extreme & (np.cumsum(rows.kept & ~is_summary & ~is_extreme) > 0)):
        closing = (is_summary | is_extreme | ~rows.kept)[row:].all()
        is_summary[row] = closing and (is_summary | is_extreme)[max(row - 1, 0) :].sum() > 1
    rows.leave_out(labelled & is_summary, "averages and totals")
    rows.leave_out((who == [rows.header.names[at] for at in people]).all(axis=1), "the header again")
    for row in np.flatnonzero(labelled & rows.kept):
        word = plain(labels[row])
        kind = _LABELS.get(word) if word != "max" else None
        if not word and any(_BARE_MAXIMUM.fullmatch(texts[at].text(row)) for at in columns):
            kind = "maxima"
        if not (word or kind) and row == np.flatnonzero(rows.kept)[0] and np.isnan(marks[row]).all():
            rows.leave_out(np.arange(len(rows)) == row, "a second line of headings")
        if kind:
            found[kind] = {at: texts[at].text(row) for at in columns}
            rows.leave_out(np.arange(len(rows)) == row, _REASONS[kind])

    _leave_out_closing_rows(rows, marks, labelled)
    # Max is also a name. The row of maxima is the first or the last, and nobody has more.
    for row in {*np.flatnonzero(rows.kept)[:1], *np.flatnonzero(rows.kept)[-1:]}:
        is_max = labelled[row] and plain(labels[row]) == "max" and not found["maxima"] and rows.kept.sum() > 1
        if (
            is_max
            and (marks[row] > 0).any()
            and not (marks[row] == 0).any()
            and not (marks[rows.kept] > marks[row]).any()
        ):
            found["maxima"] = {at: texts[at].text(row) for at in columns}
            rows.leave_out(np.arange(len(rows)) == row, _REASONS["maxima"])
    maxima = {at: re.search(r"\d+(?:[.,]\d+)?", text) for at, text in found["maxima"].items()}
    return Legend(
        {at: numbers.number(number[0]) for at, number in maxima.items() if number},
        *({at: text for at, text in found[kind].items() if text} for kind in ("skills", "key")),
    )


def _across_merged_cells(texts: dict[int, str]) -> dict[int, str]:
    """A band above the header has each skill over the first of its questions."""
    last = ""
    return {at: (last := text or last) for at, text in texts.items()}


def _leave_out_closing_rows(rows: Rows, marks: np.ndarray, labelled: np.ndarray) -> None:
    """Whatever they are called, the last rows may only sum up those above them."""
    kept = np.flatnonzero(rows.kept)
    for count in range(min(3, len(kept) - 2), 0, -1):
        closing = kept[-count:]
        if labelled[closing].all() and all(_sums_up(marks[row], marks[kept[:-count]]) for row in closing):
            rows.leave_out(np.isin(np.arange(len(rows)), closing), "averages and totals")
            return


def _sums_up(row: np.ndarray, students: np.ndarray) -> bool:
    """With figures that no student could have: sums above every mark, or means that are nobody's mark."""
    filled = ~np.isnan(row) & ~np.isnan(students).all(axis=0)
    row, students = row[filled], students[:, filled]
    sums, means = np.nansum(students, axis=0), np.nanmean(students, axis=0)
    figures = [sums] if (sums > np.nanmax(students, axis=0)).sum() > 1 else []
    figures += [means, 100 * means] if (~(np.abs(students - means) <= 0.051).any(axis=0)).sum() > 1 else []
    return any((np.abs(row - each) <= np.where(row > 10, 0.51, 0.051)).all() for each in figures)
