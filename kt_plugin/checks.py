"""System checks. docs/operations.md lists each id."""

from collections.abc import Callable, Mapping
from datetime import time
from difflib import get_close_matches
from typing import Any

from django.conf import settings
from django.core import checks
from django.core.checks import CheckMessage, Error, Warning
from django.db import DatabaseError

from kt_plugin import limits
from kt_plugin.conf import OPTION_NAMES, Options, options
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


def _threshold(percents: range) -> Rule:
    wanted = f"from {percents[0] / 100} to {percents[-1] / 100}, in steps of {percents.step / 100}"
    return lambda value: _is_number(value) and limits.is_among(value, percents), wanted


# Each was a threshold on BKT's mastery, so its value would mean something else under the new name.
RETIRED = {"MASTERED_AT": "MASTERED_FROM", "CLOSE_AT": "CLOSE_FROM"}
SHARE: Rule = (lambda value: _is_number(value) and 0 < value < 1, "a number between 0 and 1")
COUNT: Rule = (lambda value: type(value) is int and value >= 1, "a whole number, 1 or more")
SWITCH: Rule = (lambda value: isinstance(value, bool), "True or False")
RULES: dict[str, Rule] = {
    "MASTERED_FROM": _threshold(limits.MASTERED_PERCENTS),
    "CLOSE_FROM": _threshold(limits.CLOSE_PERCENTS),
    "MIN_ATTEMPTS": COUNT,
    "TARGET_SUCCESS": SHARE,
    "NIGHTLY_AT": (lambda value: value is None or _is_time(value), 'a time such as "02:30", or None'),
    "USE_WORKER": SWITCH,
    "SIGN_IN_FORM": SWITCH,
    "XAPI_TEACHER_KEYS": SWITCH,
    "LTI_FILL_USER": (lambda value: value is None or isinstance(value, str), "the dotted path of a function, or None"),
    "KEEP_VERSIONS": COUNT,
    "OVERDUE_HOURS": (lambda value: _is_number(value) and value > 0, "a positive number"),
    "ADMIN_SITE": (lambda value: value is None or isinstance(value, str), "the dotted path of an AdminSite, or None"),
}


def check_settings(**kwargs: Any) -> list[CheckMessage]:
    given = getattr(settings, "KT_PLUGIN", {})
    if not isinstance(given, Mapping):
        return [Error("KT_PLUGIN must be a dict.", hint="Every key is optional.", id="kt_plugin.E001")]
    errors: list[CheckMessage] = []
    warnings: list[CheckMessage] = []
    for name, value in given.items():
        if name in RETIRED:
            message = (
                f"KT_PLUGIN[{name!r}] is retired: statuses come from proficiency, and no longer from BKT's mastery."
            )
            hint = (
                f"Remove it. {RETIRED[name]} is a mean mark, {getattr(Options, RETIRED[name])} unless you set it, "
                "and each course can set its own."
            )
            warnings.append(Warning(message, hint=hint, id="kt_plugin.W002"))
        elif name not in OPTION_NAMES:
            nearest = get_close_matches(str(name).upper(), OPTION_NAMES) or OPTION_NAMES
            hint = f"Did you mean {' or '.join(nearest)}?"
            errors.append(Error(f"KT_PLUGIN has no key {name!r}.", hint=hint, id="kt_plugin.E002"))
        elif name in RULES and not RULES[name][0](value):
            hint = f"It must be {RULES[name][1]}."
            errors.append(Error(f"KT_PLUGIN[{name!r}] cannot be {value!r}.", hint=hint, id="kt_plugin.E003"))
    if not errors and options().CLOSE_FROM >= options().MASTERED_FROM:
        hint = "Lower CLOSE_FROM, or raise MASTERED_FROM."
        errors.append(Error("KT_PLUGIN's CLOSE_FROM must be below MASTERED_FROM.", hint=hint, id="kt_plugin.E004"))
    if not errors and options().LTI_KEY_FILE:
        from kt_plugin.lti import checks as lti_checks

        errors += lti_checks.check()
    return errors + warnings


def check_database(**kwargs: Any) -> list[CheckMessage]:
    if sql.alias() not in (kwargs.get("databases") or ()):
        return []
    from kt_plugin.services.people import erased

    database = sql.connection()
    if database.vendor not in ("sqlite", "postgresql", "mysql") or (
        database.vendor == "sqlite" and database.get_database_version() < (3, 35)
    ):
        hint = "Use PostgreSQL, MySQL, MariaDB, or SQLite 3.35 or later."
        return [Error("kt_plugin does not support this database.", hint=hint, id="kt_plugin.E005")]
    try:
        with sql.atomic():
            lost = erased.under_lost_keys().exists()
    except DatabaseError:  # Not migrated yet.
        return []
    message = "Students were erased under another SECRET_KEY, so an import could bring their answers back."
    return (
        [Warning(message, hint="Put the old key in SECRET_KEY_FALLBACKS until kt_train has run.", id="kt_plugin.W001")]
        if lost
        else []
    )
