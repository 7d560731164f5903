"""Column names, matched without regard to case, spacing or punctuation."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence

from kt_plugin.errors import InvalidInput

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
    def __init__(self, cells: Sequence[str], line: int) -> None:
        self.names = [cell.replace("\0", "").strip() for cell in cells]
        self.line = line
        self._plain = [plain(name) for name in self.names]

    def __len__(self) -> int:
        return len(self.names)

    @property
    def filled(self) -> int:
        return sum(map(bool, self.names))

    def has(self, *names: str) -> bool:
        """Whether any of these columns is there."""
        return any(plain(name) in self._plain for name in names)

    def find(self, *names: str) -> int | None:
        """The position of the first of these columns that is there."""
        for name in names:
            found = [at for at, each in enumerate(self._plain) if each == plain(name)]
            if len(found) > 1:
                found = [at for at in found if self.names[at] == name] or found
            if len(found) > 1:
                raise InvalidInput(f"Line {self.line} has {len(found)} columns named {quoted(name)}. Keep only one.")
            if found:
                return found[0]
        return None

    def locate(self, names: Names, mapping: Mapping[str, str]) -> dict[str, int]:
        """The position of each role's column. The user's mapping comes first, and an empty one switches a role off."""
        mapped = {}
        for role, name in mapping.items():
            if name:
                if (at := self.find(name)) is None:
                    raise InvalidInput(
                        f"There is no column {quoted(name)}. The file has {listed(self.names)}.", "mapping"
                    )
                mapped[role] = at
        usual = {role: self.find(*names[role]) for role in names if role not in mapping}
        return {role: at for role, at in usual.items() if at is not None and at not in mapped.values()} | mapped

    def matching(self, pattern: str) -> dict[int, re.Match[str]]:
        """The columns whose whole name fits a pattern."""
        names = (unicodedata.normalize("NFKC", name) for name in self.names)
        return {at: found for at, name in enumerate(names) if (found := re.fullmatch(pattern, name, re.I | re.S))}


Recogniser = Callable[[Header], bool]


class NoHeader(InvalidInput):
    """No row near the top names the columns wanted. `likeliest` is the row with the most names."""

    def __init__(self, candidates: Iterable[Header], wanted: str) -> None:
        self.likeliest = max(candidates, key=lambda header: header.filled, default=Header([], 1))
        if self.likeliest.filled:
            found = f"Line {self.likeliest.line} has {listed(self.likeliest.names)}."
            super().__init__(f"The columns are not recognised. {found} {wanted}", "mapping")
        else:
            super().__init__("The file is empty.")
