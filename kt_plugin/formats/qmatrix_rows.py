"""The rows of a Q-matrix file. Standard library only, so that a web process can serve the download."""

from collections.abc import Iterator, Mapping, Sequence

from kt_plugin.formats.cells import escape

Tags = Mapping[str, Sequence[str]]


def long_rows(tags: Tags, titles: Mapping[str, str]) -> Iterator[list[str]]:
    """A header, then a row for each skill of each problem. An untagged problem has one row, ready to fill in."""
    yield ["problem", "problem_title", "skill"]
    for problem, skills in tags.items():
        for skill in skills or [""]:
            yield [escape(problem), escape(titles.get(problem, "")), escape(skill)]


def wide_rows(tags: Tags, titles: Mapping[str, str]) -> Iterator[list[str]]:
    """A header, then a row for each problem, with 1 or 0 under each skill."""
    columns = sorted({skill for skills in tags.values() for skill in skills})
    yield ["problem", "problem_title", *map(escape, columns)]
    places = {skill: place for place, skill in enumerate(columns)}
    for problem, skills in tags.items():
        marks = ["0"] * len(columns)
        for skill in skills:
            marks[places[skill]] = "1"
        yield [escape(problem), escape(titles.get(problem, "")), *marks]
