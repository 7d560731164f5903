"""Attribute paths into the host's models, such as "quiz.course.slug"."""

import re
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import Any, NamedTuple

from django.contrib.auth import get_user_model
from django.db.models import JSONField, Model

from kt_plugin.errors import InvalidInput


class Path(NamedTuple):
    fields: tuple[Any, ...]
    # What follows the fields: keys into a JSON field, or a property or method and its attributes.
    rest: tuple[str, ...]

    @property
    def is_column(self) -> bool:
        """Whether the database can give the value with no model instance, which is several times as fast."""
        return not self.rest or (bool(self.fields) and isinstance(self.fields[-1], JSONField))

    @property
    def is_many(self) -> bool:
        return any(field.one_to_many or field.many_to_many for field in self.fields)

    @property
    def ends_in_user(self) -> bool:
        model = None if self.rest else self.fields[-1].related_model
        return model is not None and issubclass(model, get_user_model())

    @property
    def lookup(self) -> str:
        # A foreign key's own column may hold another field than the primary key.
        return "__".join(field.name for field in self.fields) + ("__pk" if self.fields[-1].is_relation else "")

    @property
    def attributes(self) -> list[str]:
        return [_attribute(field) for field in self.fields]


def _attribute(field: Any) -> str:
    return str(field.get_accessor_name() if hasattr(field, "get_accessor_name") else field.name)


def _fields_by_name(model: Any) -> dict[str, Any]:
    # A generic foreign key is no column, and is read as any other attribute.
    fields = [field for field in model._meta.get_fields() if field.related_model or not field.is_relation]
    names = ((field, (field.name, getattr(field, "attname", field.name), _attribute(field))) for field in fields)
    return {"pk": model._meta.pk} | {name: field for field, theirs in names for name in theirs}


def follow_fields(model: Any, text: str) -> Path:
    """Follow the path, or the lookup of a filter, for as long as it names fields."""
    names, fields = re.split(r"\.|__", text), []
    while names and model and (field := _fields_by_name(model).get(names[0])):
        fields.append(field)
        names, model = names[1:], field.related_model
    return Path(tuple(fields), tuple(names))


def parse(model: type[Model], text: str) -> Path:
    path = follow_fields(model, text)
    if path.is_column:
        return path
    owner = path.fields[-1].related_model if path.fields else model
    if owner is None:
        raise InvalidInput(f"{path.fields[-1].name!r} is not a relation or a JSON field, so nothing can follow it")
    if not hasattr(owner, path.rest[0]):
        nearest = get_close_matches(path.rest[0], _fields_by_name(owner), 1)
        guess = f" (did you mean {nearest[0]!r}?)" if nearest else ""
        raise InvalidInput(f"{owner._meta.label} has no field or attribute {path.rest[0]!r}{guess}")
    if path.is_many:
        raise InvalidInput("a path through a to-many relation must end in a field; use a function")
    return path


def walk(value: Any, names: Sequence[str]) -> Any:
    """Read attributes in turn, calling methods. A null relation gives None."""
    for name in names:
        if value is None:
            break
        value = value.get(name) if isinstance(value, Mapping) else getattr(value, name)
        if callable(value) and not hasattr(value, "get_queryset"):
            value = value()
    return value


def dig(document: Any, keys: Sequence[str]) -> Any:
    """A key that a JSON document lacks gives None."""
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document
