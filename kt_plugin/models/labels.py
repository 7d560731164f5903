"""What a record is called on a page, where its name alone is not enough."""

from collections import Counter
from collections.abc import Sequence

# In the session of a user who has hidden students' names.
HIDDEN_NAMES = "kt_hidden_names"


def with_key(name: str, key: str) -> str:
    return name if name == key else f"{name} ({key})"


def told_apart(named: Sequence[tuple[str, str]]) -> list[str]:
    """From names and keys: each name, with its key if another has that name too."""
    counts = Counter(name.casefold() for name, _key in named)
    return [with_key(name, key) if counts[name.casefold()] > 1 else name for name, key in named]
