"""System checks on Open edX. docs/operations.md lists each id."""

from collections.abc import Mapping
from typing import Any

from django.conf import settings
from django.core import checks

from kt_plugin.sources.openedx.settings import MAPPINGS, MIDDLEWARE, NAME


def register() -> None:
    checks.register(check_settings_were_kept)


def _is_mapped(kind: str) -> bool:
    given = getattr(settings, "KT_PLUGIN", {})
    mappings = given.get(kind, ()) if isinstance(given, Mapping) else ()
    return any(isinstance(each, Mapping) and each.get("name") == NAME for each in mappings)


def check_settings_were_kept(**kwargs: Any) -> list[checks.CheckMessage]:
    """Without them, someone who left a course's staff would go on seeing its learners."""
    lost = [f'KT_PLUGIN["{kind}"]' for kind in MAPPINGS if not _is_mapped(kind)]
    lost += ["MIDDLEWARE"] * (MIDDLEWARE not in settings.MIDDLEWARE)
    message = f"A later setting replaced what the Open edX plugin put in {', '.join(lost)}."
    hint = 'Add to the setting instead, as in KT_PLUGIN["MASTERED_FROM"] = 0.85.'
    return [checks.Error(message, hint=hint, id="kt_plugin.E191")] if lost else []
