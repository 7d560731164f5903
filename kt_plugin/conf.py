"""The `KT_PLUGIN` setting, read lazily. `checks.py` reports bad values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cache
from os import PathLike
from typing import Any

from django.conf import settings
from django.core.signals import setting_changed
from django.dispatch import receiver


@dataclass(frozen=True)
class Options:
    MASTERED_FROM: float = 0.80
    CLOSE_FROM: float = 0.60
    MIN_ATTEMPTS: int = 3
    TARGET_SUCCESS: float = 0.70
    NIGHTLY_AT: str | None = None
    USE_WORKER: bool = True
    KEEP_VERSIONS: int = 5
    OVERDUE_HOURS: float = 48
    ADMIN_SITE: str | None = "django.contrib.admin.site"
    SIGN_IN_FORM: bool = False
    XAPI_TEACHER_KEYS: bool = False
    LTI_KEY_FILE: str | PathLike[str] | None = None
    LTI_FILL_USER: str | None = None
    SOURCES: Sequence[Mapping[str, Any]] = ()
    COURSES: Sequence[Mapping[str, Any]] = ()
    INSTRUCTORS: Sequence[Mapping[str, Any]] = ()
    ROSTER: Sequence[Mapping[str, Any]] = ()
    PROBLEMS: Sequence[Mapping[str, Any]] = ()


OPTION_NAMES = [field.name for field in fields(Options)]


@cache
def options() -> Options:
    given = getattr(settings, "KT_PLUGIN", {})
    return Options(**{name: given[name] for name in OPTION_NAMES if name in given})


@receiver(setting_changed)
def _reset(setting: str, **kwargs: Any) -> None:
    if setting == "KT_PLUGIN":
        options.cache_clear()
