"""The rows of a Q-matrix file. Standard library only, so that a web process can serve the download."""

import re
from collections.abc import Iterator, Mapping, Sequence

from kt_plugin.formats.cells import escape

Tags = Mapping[str, Sequence[str]]
# What a spreadsheet would rewrite as a number or a date: 007, 1.10, 1e5, 3/4, 1-2, a long id.
_FRAGILE = re.compile(r"'*(?![1-9]\d{0,9}$|0$)(\d[\d.,:/ %-]*(e\+?\d+)?|true|false)", re.I)


def guarded(text: str) -> str:
    """With an apostrophe before it, where a spreadsheet would not save it as it is."""
    return f"'{text}" if _FRAGILE.fullmatch(text) and escape(text) == text else escape(text)


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and _FRAGILE.fullmatch(text) else text


def long_rows(tags: Tags, titles: Mapping[str, str]) -> Iterator[list[str]]:
    """A header, then a row for each skill of each problem. An untagged problem has one row, ready to fill in."""
    yield ["problem", "problem_title", "skill"]
    for problem, skills in tags.items():
        for skill in skills or [""]:
            yield [guarded(problem), guarded(titles.get(problem, "")), guarded(skill)]


def wide_rows(tags: Tags, titles: Mapping[str, str]) -> Iterator[list[str]]:
    """A header, then a row for each problem, with 1 or 0 under each skill."""
    columns = sorted({skill for skills in tags.values() for skill in skills})
    yield ["problem", "problem_title", *map(guarded, columns)]
    places = {skill: place for place, skill in enumerate(columns)}
    for problem, skills in tags.items():
        marks = ["0"] * len(columns)
        for skill in skills:
            marks[places[skill]] = "1"
        yield [guarded(problem), guarded(titles.get(problem, "")), *marks]
