"""Which columns of a mark sheet hold a question's marks, and which name the students."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from kt_plugin.errors import InvalidInput
from kt_plugin.formats import numbers
from kt_plugin.formats.headers import quoted
from kt_plugin.formats.layouts.headings import Heading
from kt_plugin.formats.layouts.sheet_rows import Legend
from kt_plugin.formats.rows import Rows

NO_MARKS = (
    "No column holds marks. Say which columns are questions (--question), or add a row named Key if they hold "
    "the students' answers."
)


def choose_questions(rows: Rows, headings: Mapping[int, Heading], legend: Legend, chosen: set[int]) -> list[int]:
    """Among the columns with `headings`. The user has `chosen` some."""
    marks = {at: rows.try_parse(at, numbers.points)[rows.kept] for at in headings}
    filled = {at: int((~rows.text(at).where(_is_a_gap)[rows.kept]).sum()) for at in headings}
    of_marks = {at for at in headings if 0 < filled[at] <= 2 * (~np.isnan(marks[at])).sum()}
    stated = {at for at, each in headings.items() if legend.maxima.get(at, each.maximum) >= 0} | legend.key.keys()
    numbered = {at for at, each in headings.items() if each.numbered}
    summaries = {at for at, each in headings.items() if each.is_summary}
    found = (stated | numbered | of_marks) - summaries
    sure = (stated | numbered) - summaries
    likely = sure | {at for at in found if not headings[at].may_be_of_student}
    # What comes before the first question or after the last is about the student.
    ends = sure if stated & sure or len(sure) >= max(2, len(likely) / 2) else likely
    found = {at for at in found if ends and min(ends) <= at <= max(ends)}
    for reverse in (False, True):
        found -= _subtotals({at: marks[at] for at in sorted(found, reverse=reverse)}, numbered)
    # A sheet of totals alone has one question, which is the whole quiz.
    if not (asked := sorted(found | chosen) or sorted(summaries & stated or summaries & of_marks)[:1]):
        raise InvalidInput(NO_MARKS, "mapping")
    for at in asked:
        is_true_or_false = rows.words(at)[rows.kept].among("t", "f").any()
        if at not in legend.key and (is_true_or_false or (filled[at] > 1 and np.isnan(marks[at]).all())):
            message = f"Column {quoted(rows.header.names[at])} holds answers, and not marks."
            raise InvalidInput(f"{message} Add a row named Key with the right answers, or leave it out (--ignore).")
    return asked


def students_by_content(rows: Rows, columns: Sequence[int]) -> dict[str, int]:
    """Which of these columns say who a row is about, whatever they are called. A row's number is the last resort."""
    cells = {at: [text for text in rows.text(at)[rows.kept].texts() if text] for at in columns}
    varied = [at for at, texts in cells.items() if 2 * len({*texts}) > len(texts)]
    if emails := [at for at in varied if 2 * sum("@" in text for text in cells[at]) > len(cells[at])]:
        return {"student": emails[0]}
    words = [at for at in varied if not re.search(r"\d", "".join(cells[at])) and max(map(len, cells[at])) > 1]
    if len(words) > 1:
        return {"first_name": words[0], "last_name": words[1]}
    ids = sorted(varied, key=lambda at: (cells[at][:2] == ["1", "2"], -len({*cells[at]})))
    return {"student": (words or ids)[0]} if varied else {}


def _is_a_gap(text: str) -> bool:
    return numbers.is_unknown(text) or numbers.is_absent(text) or text.casefold() == "x"


def _subtotals(marks: dict[int, np.ndarray], numbered: set[int]) -> set[int]:
    """Whatever they are called, the columns that only sum or average those before them."""
    found: set[int] = set()
    # A few rows are enough to tell.
    sample, parts, start = np.array([column[:100] for column in marks.values()]), list[int](), 0
    for place, at in enumerate(marks):
        known = ~np.isnan(sample[place])
        spans = () if at in numbered or known.sum() < 2 else (parts[start:], parts)
        if any(_sums_up(sample[place, known], np.nan_to_num(sample[span][:, known])) for span in spans):
            found.add(at)
            start = len(parts)
        else:
            parts.append(place)
    return found


def _sums_up(column: np.ndarray, parts: np.ndarray) -> bool:
    if len(parts) < 2:
        return False
    total = parts.sum(axis=0)
    if np.allclose(column, total, atol=0.011) and column.max() > parts.max():
        return True
    # A mean or a percentage is the sum on another scale.
    scale = column.sum() / total.sum() if total.sum() else 0
    is_no_mark = column.max() > parts.max() or not np.isin(column, parts).all()
    return len({*total}) > 2 and is_no_mark and np.allclose(column, scale * total, atol=max(0.006, column.max() / 150))
