"""Column names, matched without regard to case, spacing or punctuation."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property

from kt_plugin.errors import InvalidInput
from kt_plugin.formats import bounds

Names = Mapping[str, Sequence[str]]


def plain(text: str) -> str:
    """Reduce a column name or a keyword to its letters and digits."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text).casefold())


def quoted(text: str) -> str:
    """A user's text, short enough for a message and on one line."""
    shown = "".join(each if each.isprintable() else " " for each in text[:60])
    return f"“{shown}{'…' if len(text) > 60 else ''}”"


def listed(texts: Iterable[str]) -> str:
    names = [quoted(text) for text in texts if text]
    return ", ".join(names[:40]) + (", …" if len(names) > 40 else "")


class Header:
    """A row that names the columns, or might. A table that has no such row gets one before its first line."""

    def __init__(self, cells: Sequence[str], line: int, last_line: int | None = None) -> None:
        self.names = [cell.replace("\0", "").strip() for cell in cells]
        self.line, self.last_line = line, last_line or line

    @classmethod
    def numbered(cls, width: int, line: int = 0) -> "Header":
        return cls([f"Column {number}" for number in range(1, width + 1)], line)

    @cached_property
    def _plain(self) -> list[str]:
        return [plain(name) for name in self.names]

    def __len__(self) -> int:
        return len(self.names)

    @property
    def filled(self) -> int:
        return sum(map(bool, self.names))

    def has(self, *names: str) -> bool:
        """Whether any of these columns is there."""
        return any(self._positions(name) for name in names)

    def _positions(self, name: str) -> list[int]:
        """Of the columns with that name, or of the one that a name such as #3 stands for."""
        if name not in self.names and re.fullmatch(r"#[1-9]\d{0,5}", name):
            return [int(name[1:]) - 1] if int(name[1:]) <= len(self) else []
        if not (wanted := plain(name)):
            return [at for at, each in enumerate(self.names) if each == name != ""]
        return [at for at, each in enumerate(self._plain) if each == wanted] if wanted in self._plain else []

    def find(self, *names: str) -> int | None:
        """The position of the first of these columns that is there."""
        for name in names:
            found = self._positions(name)
            if len(found) > 1:
                found = [at for at in found if self.names[at] == name] or found
            if len(found) > 1:
                raise InvalidInput(f"Line {self.line} has {len(found)} columns named {quoted(name)}. Keep only one.")
            if found:
                return found[0]
        return None

    def all_named(self, *names: str) -> list[int]:
        return [at for name in names for at in self._positions(name)]

    def require(self, name: str) -> int:
        if (at := self.find(name)) is None:
            raise InvalidInput(f"There is no column {quoted(name)}. The file has {listed(self.names)}.", "mapping")
        return at

    def without(self, names: Iterable[str]) -> "Header":
        """With no name for these columns, so that nothing reads them."""
        gone = set(self.all_named(*names))
        return Header(["" if at in gone else name for at, name in enumerate(self.names)], self.line, self.last_line)

    def locate(self, names: Names, mapping: Mapping[str, str]) -> dict[str, int]:
        """The position of each role's column. The user's mapping comes first, and an empty one switches a role off."""
        mapped = {role: self.require(name) for role, name in mapping.items() if name}
        usual = {role: self.find(*names[role]) for role in names if role not in mapping}
        return {role: at for role, at in usual.items() if at is not None and at not in mapped.values()} | mapped

    def matching(self, pattern: str) -> dict[int, re.Match[str]]:
        """The columns whose whole name fits a pattern."""
        names = (unicodedata.normalize("NFKC", name) for name in self.names)
        return {at: found for at, name in enumerate(names) if (found := re.fullmatch(pattern, name, re.I | re.S))}


# Given the rows at the top of a table, finds its header.
Finder = Callable[[Sequence[Header]], Header | None]


def first(recognise: Callable[[Header], object]) -> Finder:
    return lambda rows: next(filter(recognise, rows), None)


def fullest(rows: Iterable[Header]) -> Header | None:
    return max((row for row in rows if row.filled), key=lambda row: row.filled, default=None)


class NoHeader(InvalidInput):
    """No row near the top names the columns wanted. `likeliest` is the row with the most names."""

    def __init__(self, candidates: Iterable[Header], wanted: str) -> None:
        self.likeliest = fullest(candidates) or Header([], 1)
        bounds.check_columns(len(self.likeliest), self.likeliest.line)
        if self.likeliest.filled:
            found = f"Line {self.likeliest.line} has {listed(self.likeliest.names)}."
            super().__init__(f"The columns are not recognised. {found} {wanted}", "mapping")
        else:
            super().__init__("The file is empty.")
