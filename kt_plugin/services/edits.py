"""Plain changes to a record's own columns, such as its title."""

from collections.abc import Mapping
from typing import Any

from django.db.models import Model


def edit(record: Model, values: Mapping[str, Any]) -> None:
    """Save these columns alone, so that what another process changed meanwhile stays."""
    for name, value in values.items():
        setattr(record, name, value)
    if values:
        record.save(update_fields=list(values))
