"""The mappings of the `KT_PLUGIN` setting, checked against the host's models."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from typing import Any, NamedTuple

from django.apps import apps
from django.conf import settings
from django.db import router
from django.db.models import Q, QuerySet

from kt_plugin.conf import options
from kt_plugin.errors import InvalidInput
from kt_plugin.sources.orm import paths
from kt_plugin.sources.orm.paths import Path


class Kind(NamedTuple):
    """Of each group in `required`, a mapping needs one key. Only the keys in `many` may give several values."""

    required: tuple[tuple[str, ...], ...]
    optional: tuple[str, ...]
    many: tuple[str, ...]

    @property
    def keys(self) -> list[str]:
        return [key for group in (*self.required, self.optional) for key in group]


# In the order in which a backfill reads them.
KINDS = {
    "COURSES": Kind((("course",),), ("title", "curriculum", "curriculum_title"), ()),
    "INSTRUCTORS": Kind((("course",), ("user",)), (), ("course", "user")),
    "ROSTER": Kind(
        (("course",), ("student",)), ("student_name", "user"), ("course", "student", "student_name", "user")
    ),
    "PROBLEMS": Kind(
        (("curriculum", "course"), ("problem",)),
        ("title", "skills", "skill_title"),
        ("curriculum", "course", "skills", "skill_title"),
    ),
    "SOURCES": Kind(
        (("course",), ("student",), ("problem", "skills"), ("correct", "score")),
        ("timestamp", "duration", "attempt_number", "hints", "response", "student_name"),
        ("skills",),
    ),
}
COMMON_KEYS = ["model", "name", "filter", "prefetch"]
# No colon, which ends the name in an attempt's origin, and no capital, which some databases would ignore.
NAME = re.compile(r"[a-z0-9_.-]{1,100}")


@dataclass(frozen=True, eq=False)
class HostMapping:
    kind: str
    name: str
    model: Any
    condition: Q
    prefetch: tuple[str, ...]
    values: dict[str, Path | Callable[[Any], Any]]

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"

    def rows(self) -> QuerySet[Any]:
        # Not from a replica, which may not have the row that was just saved.
        return self.model._default_manager.using(router.db_for_write(self.model)).filter(self.condition).order_by("pk")

    def column(self, key: str) -> str | None:
        """The lookup, if the key is mapped to a plain column of one value for each row."""
        path = self.values.get(key)
        return path.lookup if isinstance(path, Path) and not (path.rest or path.is_many) else None


class Configuration(NamedTuple):
    mappings: list[HostMapping]
    # Why each of the other mappings cannot be used.
    faults: list[str]

    @property
    def key_columns(self) -> list[Any]:
        """The unique fields that hold courses' keys. A row of theirs is a course, whatever its key becomes."""
        given = (mapping.values.get("course") for mapping in self.mappings)
        fields = (path.fields[-1] for path in given if isinstance(path, Path) and not path.rest)
        return [
            field for field in dict.fromkeys(fields) if not field.is_relation and field.unique and not field.primary_key
        ]


@cache
def configuration() -> Configuration:
    found = Configuration([], [])
    # Start-up must get as far as the check that reports this.
    if not isinstance(getattr(settings, "KT_PLUGIN", {}), Mapping):
        return found
    for kind in KINDS:
        given = getattr(options(), kind)
        if not isinstance(given, list | tuple):
            found.faults.append(f'KT_PLUGIN["{kind}"] must be a list of dicts.')
            continue
        for place, each in enumerate(given):
            try:
                mapping = _parse(kind, each)
                if str(mapping) in map(str, found.mappings):
                    raise InvalidInput(f'two mappings are called {mapping.name!r}; give one another "name"')
                found.mappings.append(mapping)
            except InvalidInput as fault:
                found.faults.append(f'KT_PLUGIN["{kind}"][{place}]: {fault}.')
    return found


def _parse(kind: str, given: Any) -> HostMapping:
    _check_keys(KINDS[kind], given)
    model = _model(given["model"])
    name = given.get("name", model._meta.label_lower)
    if not (isinstance(name, str) and NAME.fullmatch(name)):
        raise InvalidInput('"name" must be at most 100 small letters, digits, dots, dashes and underscores')
    values = {key: _value(KINDS[kind], model, key, given[key]) for key in KINDS[kind].keys if key in given}
    prefetch = given.get("prefetch", ())
    if not isinstance(prefetch, list | tuple) or not all(isinstance(each, str) for each in prefetch):
        raise InvalidInput('"prefetch" must be a list of paths')
    related = [_value(Kind((), (), ("prefetch",)), model, "prefetch", each) for each in prefetch]
    related += [path for path in values.values() if isinstance(path, Path) and not path.is_column]
    lookups = tuple(lookup for path in related if (lookup := _relations(path)))
    return HostMapping(kind, name, model, _condition(model, given.get("filter", {})), lookups, values)


def _relations(path: Any) -> str:
    return "__".join(name for field, name in zip(path.fields, path.attributes, strict=True) if field.is_relation)


def _check_keys(kind: Kind, given: Any) -> None:
    if not isinstance(given, Mapping):
        raise InvalidInput("a mapping must be a dict")
    known = COMMON_KEYS + kind.keys
    for key in given:
        if key not in known:
            nearest = get_close_matches(str(key).lower(), known) or known
            raise InvalidInput(f"there is no key {key!r} (did you mean {' or '.join(map(repr, nearest))}?)")
    for group in (("model",), *kind.required):
        if not given.keys() & group:
            raise InvalidInput(f"it needs {' or '.join(map(repr, group))}")


def _model(label: Any) -> Any:
    try:
        model = apps.get_model(str(label))
    except (LookupError, ValueError):
        raise InvalidInput(f'{label!r} is not an installed model, named as in "app_label.ModelName"') from None
    if model._meta.app_label == "kt_plugin":
        raise InvalidInput("the model must be one of the host's own")
    if model._meta.is_composite_pk:
        raise InvalidInput("a model with a composite primary key cannot be followed")
    return model


def _condition(model: Any, given: Any) -> Q:
    try:
        condition = given if isinstance(given, Q) else Q(**given)
        model._base_manager.filter(condition)
    except Exception as error:
        raise InvalidInput(f'"filter" must be a Q, or a dict of lookups, that fits the model ({error})') from None
    return condition


def _value(kind: Kind, model: Any, key: str, given: Any) -> Any:
    if callable(given):
        return given
    try:
        if not isinstance(given, str):
            raise InvalidInput("it must be an attribute path or a function")
        path = paths.parse(model, given)
        if path.is_many and key not in kind.many:
            raise InvalidInput("it gives several values for one row")
        if not path.rest:
            _check_type(key, path)
    except InvalidInput as fault:
        raise InvalidInput(f"{key!r} cannot be {given!r}: {fault}") from None
    return path


def _check_type(key: str, path: Path) -> None:
    field = path.fields[-1]
    found = (field.output_field if getattr(field, "generated", False) else field).get_internal_type()
    if key == "user" and not path.ends_in_user:
        raise InvalidInput("it must end in a relation to the user model")
    if key == "timestamp" and found != "DateTimeField":
        raise InvalidInput("it must be a DateTimeField")
    is_number = key in ("correct", "score", "duration", "attempt_number", "hints")
    if is_number and (field.is_relation or found in ("CharField", "TextField", "DateTimeField", "DateField")):
        raise InvalidInput(f"a {found} holds no mark or number; use a function")
