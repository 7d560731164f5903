"""A curriculum's problems and their skills, as a table that imports again."""

import csv
import io
from collections.abc import Iterator
from itertools import islice

from django.utils.translation import gettext as _

from kt_plugin.errors import InvalidInput
from kt_plugin.formats import bounds
from kt_plugin.formats.qmatrix_rows import long_rows, wide_rows
from kt_plugin.models import Course, Problem

ROWS_AT_ONCE = 200


def qmatrix_text(course: Course, *, wide: bool = False) -> Iterator[str]:
    """In pieces. A grid that would be too large to import again is refused before the first."""
    tags: dict[str, list[str]] = {}
    titles = {}
    problems = Problem.objects.filter(curriculum=course.curriculum_id, hidden=False)
    for key, title, skill in sorted(problems.values_list("key", "title", "skills__key")):
        tags.setdefault(key, []).extend([skill] if skill else [])
        titles[key] = title
    columns = 2 + len({skill for skills in tags.values() for skill in skills})
    if wide and (columns > bounds.COLUMNS or columns * (1 + len(tags)) > bounds.SMALL_TABLE_CELLS):
        message = _(
            "A grid is limited to {:,} columns and {:,} cells. Take the list, with a row for each tag, instead."
        )
        raise InvalidInput(message.format(bounds.COLUMNS, bounds.SMALL_TABLE_CELLS))
    return _as_text((wide_rows if wide else long_rows)(tags, titles))


def _as_text(rows: Iterator[list[str]]) -> Iterator[str]:
    while batch := list(islice(rows, ROWS_AT_ONCE)):
        text = io.StringIO()
        csv.writer(text).writerows(batch)
        yield text.getvalue()
