"""What responses hold. A host's REST_FRAMEWORK formats do not reach these."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import cached_property, partial
from typing import Any

from django.utils import timezone
from rest_framework import serializers
from rest_framework.serializers import CharField, IntegerField


class Shape(serializers.Serializer):
    """Shows a dict or an object. A `source` is one key or attribute, such as the "course__key" of `values()`."""

    @classmethod
    def columns(cls) -> list[str]:
        return [str(field.source or name) for name, field in cls._declared_fields.items()]

    @cached_property
    def _plan(self) -> list[tuple[str, Any, Callable[[Any], Any]]]:
        return [(name, field.source, field.to_representation) for name, field in self.fields.items()]

    def to_representation(self, instance: Any) -> dict[str, Any]:
        # DRF's own loop costs several times as much for each value.
        read = instance.__getitem__ if isinstance(instance, dict) else partial(getattr, instance)
        return {name: None if (value := read(source)) is None else show(value) for name, source, show in self._plan}


class Time(serializers.DateTimeField):
    def to_representation(self, value: datetime) -> str:
        moment = value if value.tzinfo else value.replace(tzinfo=timezone.get_default_timezone())
        return moment.astimezone(UTC).isoformat().replace("+00:00", "Z")


class Fault(Shape):
    index = IntegerField(allow_null=True, help_text="The item of a batch, counted from 0.")
    field = CharField(allow_null=True)
    message = CharField()


class Error(Shape):
    detail = CharField()
    errors = Fault(many=True)  # type: ignore[assignment]


def code_field() -> CharField:
    return CharField(source="code", allow_null=True, help_text="Null if it is someone else's to give out.")
