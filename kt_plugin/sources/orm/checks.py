"""System checks of the mappings. docs/integration.md lists each id."""

from typing import Any

from django.core import checks
from django.core.checks import CheckMessage, Error
from django.db.models import IntegerField

from kt_plugin.sources.orm.mappings import configuration


def register() -> None:
    checks.register(check_mappings)


def _has_counted_keys(model: Any) -> bool:
    key = model._meta.pk
    while key.is_relation:
        key = key.target_field
    return isinstance(key, IntegerField)


def check_mappings(**kwargs: Any) -> list[CheckMessage]:
    mappings, faults = configuration()
    hint = "This mapping is not followed until it is mended. See the integration guide."
    messages: list[CheckMessage] = [Error(fault, hint=hint, id="kt_plugin.E101") for fault in faults]
    for source in mappings:
        if source.kind == "SOURCES" and "timestamp" not in source.values and not _has_counted_keys(source.model):
            message = f"{source} has no timestamp and no counting primary key, so past answers have no order."
            messages.append(Error(message, hint='Map "timestamp".', id="kt_plugin.E102"))
    return messages
