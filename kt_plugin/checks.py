"""System checks. docs/operations.md lists each id."""

from collections.abc import Callable, Mapping
from datetime import time
from difflib import get_close_matches
from typing import Any

from django.conf import settings
from django.core import checks
from django.core.checks import CheckMessage, Error, Warning
from django.db import DatabaseError

from kt_plugin.conf import OPTION_NAMES, options
from kt_plugin.models import sql


def register() -> None:
    checks.register(check_settings)
    checks.register(check_database, checks.Tags.database)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _is_time(value: Any) -> bool:
    try:
        time.fromisoformat(value)
    except (TypeError, ValueError):
        return False
    return True


Rule = tuple[Callable[[Any], bool], str]
SHARE: Rule = (lambda value: _is_number(value) and 0 < value < 1, "a number between 0 and 1")
COUNT: Rule = (lambda value: type(value) is int and value >= 1, "a whole number, 1 or more")
RULES: dict[str, Rule] = {
    "MASTERED_AT": (lambda value: _is_number(value) and 0 < value < 0.99, "above 0 and below 0.99, mastery's cap"),
    "CLOSE_AT": SHARE,
    "MIN_ATTEMPTS": COUNT,
    "TARGET_SUCCESS": SHARE,
    "NIGHTLY_AT": (lambda value: value is None or _is_time(value), 'a time such as "02:30", or None'),
    "USE_WORKER": (lambda value: isinstance(value, bool), "True or False"),
    "KEEP_VERSIONS": COUNT,
    "OVERDUE_HOURS": (lambda value: _is_number(value) and value > 0, "a positive number"),
    "ADMIN_SITE": (lambda value: value is None or isinstance(value, str), "the dotted path of an AdminSite, or None"),
}


def check_settings(**kwargs: Any) -> list[CheckMessage]:
    given = getattr(settings, "KT_PLUGIN", {})
    if not isinstance(given, Mapping):
        return [Error("KT_PLUGIN must be a dict.", hint="Every key is optional.", id="kt_plugin.E001")]
    errors: list[CheckMessage] = []
    for name, value in given.items():
        if name not in OPTION_NAMES:
            nearest = get_close_matches(str(name).upper(), OPTION_NAMES) or OPTION_NAMES
            hint = f"Did you mean {' or '.join(nearest)}?"
            errors.append(Error(f"KT_PLUGIN has no key {name!r}.", hint=hint, id="kt_plugin.E002"))
        elif name in RULES and not RULES[name][0](value):
            hint = f"It must be {RULES[name][1]}."
            errors.append(Error(f"KT_PLUGIN[{name!r}] cannot be {value!r}.", hint=hint, id="kt_plugin.E003"))
    if not errors and options().CLOSE_AT >= options().MASTERED_AT:
        hint = "Lower CLOSE_AT, or raise MASTERED_AT."
        errors.append(Error("KT_PLUGIN's CLOSE_AT must be below MASTERED_AT.", hint=hint, id="kt_plugin.E004"))
    return errors


def check_database(**kwargs: Any) -> list[CheckMessage]:
    if sql.alias() not in (kwargs.get("databases") or ()):
        return []
    from kt_plugin.services.erasure import erasures_under_lost_secrets

    database = sql.connection()
    if database.vendor not in ("sqlite", "postgresql", "mysql") or (
        database.vendor == "sqlite" and database.get_database_version() < (3, 35)
    ):
        hint = "Use PostgreSQL, MySQL, MariaDB, or SQLite 3.35 or later."
        return [Error("kt_plugin does not support this database.", hint=hint, id="kt_plugin.E005")]
    try:
        with sql.atomic():
            lost = erasures_under_lost_secrets().exists()
    except DatabaseError:  # Not migrated yet.
        return []
    message = "Students were erased under another SECRET_KEY, so an import could bring their answers back."
    return [Warning(message, hint="Keep the old key in SECRET_KEY_FALLBACKS.", id="kt_plugin.W001")] if lost else []
