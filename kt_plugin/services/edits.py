"""Plain changes to a record's own columns, such as its title."""

from collections.abc import Mapping
from typing import Any

from django.db.models import Model

from kt_plugin.models.fields import clean_text


def edit(record: Model, values: Mapping[str, Any]) -> None:
    """Save these columns alone, so that what another process changed meanwhile stays."""
    for name, value in values.items():
        setattr(record, name, clean_text(value, name).strip() if name in ("title", "name") else value)
    if values:
        record.save(update_fields=list(values))
