"""Reads the mapped values of the host's rows, with a fixed number of queries."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from numbers import Number
from typing import Any, NamedTuple

from django.contrib.auth import get_user_model
from django.db.models import Manager, Model, QuerySet

from kt_plugin import limits
from kt_plugin.errors import KTError
from kt_plugin.models.fields import clean_text
from kt_plugin.models.host import Account
from kt_plugin.sources.orm import paths
from kt_plugin.sources.orm.mappings import HostMapping
from kt_plugin.sources.orm.paths import Path

logger = logging.getLogger("kt_plugin")

# Larger chunks share more lookups and index pages, and hold SQLite's one write lock for longer.
CHUNK = 25_000
EXAMPLES = 5
# Elsewhere a user, like any other record, stands for its primary key.
PERSON_KEYS = ("student", "user")

# The values of a row: one dict, or one for each record of a to-many relation.
Entries = list[dict[str, Any]]


class Scope(NamedTuple):
    """What a backfill was asked for."""

    course: str | None = None
    since: datetime | None = None
    dry_run: bool = False
    allow_removals: bool = False

    def covers(self, course: str | None) -> bool:
        return self.course in (None, course)


@dataclass
class Tally:
    """What came of reading one mapping."""

    rows: int = 0
    added: int = 0
    changed: int = 0
    removed: int = 0
    # Removals that were not made, since so many look like a fault in the mapping.
    held: int = 0
    failed: int = 0
    examples: list[str] = field(default_factory=list)

    def fail(self, row: str, error: Exception) -> None:
        self.failed += 1
        if len(self.examples) < EXAMPLES:
            cause = str(error) if isinstance(error, KTError) else f"{type(error).__name__}: {error}"
            self.examples.append(f"row {row}: {cause}")

    def add(self, other: "Tally") -> None:
        for name in ("rows", "added", "changed", "removed", "held", "failed"):
            setattr(self, name, getattr(self, name) + getattr(other, name))
        self.examples = (self.examples + other.examples)[:EXAMPLES]

    def troubles(self) -> list[str]:
        failed = f"{self.failed:,} of {self.rows:,} rows could not be used, and stay as they were: "
        held = (
            f"{self.held:,} removals were held back, since so many may be a fault in the mapping. "
            "If they are meant, run kt_backfill --allow-removals."
        )
        return [failed + "; ".join(self.examples)] * bool(self.failed) + [held] * bool(self.held)

    def log(self, mapping: HostMapping) -> None:
        for trouble in self.troubles():
            logger.error("%s: %s", mapping, trouble)


def looks_like_a_fault(removals: int, stored: int) -> bool:
    """Whether so many removals, of which no signal told, are more likely a broken mapping than the truth."""
    return removals > max(10, stored / 2) or removals == stored > 1


def next_chunk(rows: QuerySet[Any], after: str | None) -> tuple[QuerySet[Any], str | None]:
    """The next rows by primary key, and the key at which they end, which is None for the last of them."""
    if after is not None:
        rows = rows.filter(pk__gt=after)
    last = rows.values_list("pk", flat=True)[CHUNK - 1 : CHUNK].first()
    return (rows, None) if last is None else (rows.filter(pk__lte=last), str(last))


def read(mapping: HostMapping, rows: QuerySet[Any]) -> dict[str, Entries | Exception]:
    """By primary key, as text. A row on which the host's own code fails gives the error."""
    columns = {key: path for key, path in mapping.values.items() if isinstance(path, Path) and path.is_column}
    lookups = list(dict.fromkeys(["pk", *(path.lookup for path in columns.values())]))
    places = {key: lookups.index(path.lookup) for key, path in columns.items()}
    accounts = [key for key in PERSON_KEYS if key in columns and columns[key].ends_in_user]
    documents = {key: path.rest for key, path in columns.items() if path.rest}
    found: dict[str, Any] = {}
    for row in rows.values_list(*lookups):
        entry = {key: row[place] for key, place in places.items()}
        for key in accounts:
            entry[key] = None if entry[key] is None else Account(entry[key])
        for key, inner in documents.items():
            entry[key] = paths.dig(entry[key], inner)
        found.setdefault(str(row[0]), []).append(entry)
    if computed := {key: value for key, value in mapping.values.items() if key not in columns}:
        return _with_computed(found, rows.prefetch_related(*mapping.prefetch), computed)
    return found


def _with_computed(found: dict[str, Entries], rows: QuerySet[Any], computed: dict[str, Any]) -> dict[str, Any]:
    functions = {
        key: partial(paths.walk, names=[*value.attributes, *value.rest]) if isinstance(value, Path) else value
        for key, value in computed.items()
    }
    whole: dict[str, Entries | Exception] = {}
    for row in rows.iterator(chunk_size=900):
        if (pk := str(row.pk)) in found:
            try:
                values = {key: _plain(function(row), key) for key, function in functions.items()}
                whole[pk] = [entry | values for entry in found[pk]]
            except Exception as error:
                whole[pk] = error
    return whole


def _plain(value: Any, key: str) -> Any:
    """A function's result in the form that a column would have."""
    if isinstance(value, Model):
        return Account(value.pk) if key in PERSON_KEYS and isinstance(value, get_user_model()) else value.pk
    if isinstance(value, Manager):
        value = value.all()
    if isinstance(value, Iterable) and not isinstance(value, str | bytes | dict):
        return sorted((_plain(each, key) for each in value), key=str)
    return value


def several(value: Any) -> list[Any]:
    """The value as a list, without the empty ones."""
    return [each for each in (value if isinstance(value, list) else [value]) if each not in (None, "")]


def response(value: Any) -> Any:
    """Whatever the host keeps will do, since it must not cost the answer. Several choices are listed."""
    if isinstance(value, list):
        return ", ".join(map(str, several(value)))
    return value if value is None or isinstance(value, Number) else str(value)


def title(value: Any, key: str) -> str:
    """A question's whole text may serve as a title, so a long one is cut rather than refused."""
    return "" if value is None else clean_text(str(value)[: limits.TITLE_LENGTH], key)
