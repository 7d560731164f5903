"""Finds the skills and units that a table's cells mean."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping

from django.utils.translation import gettext as _

from kt_plugin import limits
from kt_plugin.errors import InvalidInput
from kt_plugin.formats.headers import listed, quoted
from kt_plugin.models.skill_map import Name, labels

# The surest first: a title may well hold a comma.
SEPARATORS = (limits.SKILL_SEPARATOR, "\n", ";", "|", ",")
NOTHING = ("", "-", "\N{EN DASH}", "\N{EM DASH}", "none", "n/a", "na")


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


class Finder:
    """From a key or a title, whatever its case and spacing, to the key."""

    def __init__(self, names: Mapping[int, Name]) -> None:
        self.keys: set[str] = set()
        self._alike: dict[str, set[str]] = defaultdict(set)
        for pk, label in labels(names).items():
            self.add(*names[pk], label)

    def add(self, key: str, *titles: str) -> None:
        self.keys.add(key)
        for text in filter(None, (key, *titles)):
            self._alike[_folded(text)].add(key)

    def find(self, typed: str) -> str | None:
        if typed in self.keys:
            return typed
        keys = sorted(self._alike.get(_folded(typed), ()))
        if len(keys) > 1:
            raise InvalidInput(
                _("%(name)s could be any of %(keys)s. Give the key") % {"name": quoted(typed), "keys": listed(keys)}
            )
        return keys[0] if keys else None

    def find_all(self, cell: str) -> Iterator[str]:
        """The skills that a cell lists. It is split only where it is not one name."""
        if key := self.find(cell):
            yield key
        elif separator := next((each for each in SEPARATORS if each in cell), None):
            for part in cell.split(separator):
                yield from self.find_all(part.strip())
        elif _folded(cell) not in NOTHING:
            message = _("there is no skill %s. Check its spelling, and put a semicolon between prerequisites")
            raise InvalidInput(message % quoted(cell))
