"""A curriculum's skill map, as the table that loads it."""

import re
from collections.abc import Iterator
from itertools import count
from typing import Any

from kt_plugin.formats.cells import escape
from kt_plugin.formats.qmatrix_rows import guarded
from kt_plugin.models.skill_map import Name, Outline

HEADER = ("skill", "skill_title", "unit", "unit_title", "order", "prerequisites")
# A key that would not come back whole from a cell that lists several.
UNLISTABLE = re.compile(r"~~|[;\n]|^[\s']|\s$")


def map_rows(outline: Outline) -> Iterator[list[Any]]:
    """For `csv_text`. A unit with no skills has a row of its own, and a skill with no place has no number."""
    yield list(HEADER)
    placed, numbers = outline.places(), count(1)
    ranks = {skill: at for at, skill in enumerate(outline.order())}
    names = {text.casefold() for name in outline.skills.values() for text in name}
    for unit, skills in outline.groups().items():
        unit_cells = [*map(_kept, outline.units[unit] if unit else Name("", ""))]
        if unit and not skills:
            yield ["", "", *unit_cells, next(numbers), ""]
        for skill in skills:
            keys = [
                outline.skills[pk].key for pk in sorted(outline.prerequisites.get(skill, ()), key=ranks.__getitem__)
            ]
            joined, number = "; ".join(keys), next(numbers) if skill in placed else None
            apart = keys and (
                joined.casefold() in names or any(UNLISTABLE.search(key) or escape(key) != key for key in keys)
            )
            for cell in keys if apart else [joined]:
                yield [*map(_kept, outline.skills[skill]), *unit_cells, number, _kept(cell)]


def _kept(text: str) -> str:
    """Guards what a spreadsheet would take for a number or a date. `csv_text` sees to the rest."""
    return guarded(text) if escape(text) == text else text
