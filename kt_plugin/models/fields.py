"""Column conventions, and the checks on what may go in them."""

from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta
from numbers import Integral, Number, Real
from typing import TYPE_CHECKING, Any
from uuid import UUID

from django.conf import settings
from django.db import models
from django.db.models.functions import Lower
from django.db.models.lookups import IContains
from django.utils import timezone
from django.utils.dateparse import parse_date, parse_datetime
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from kt_plugin import limits
from kt_plugin.errors import InvalidInput

if TYPE_CHECKING:
    _CharField = models.CharField[Any, Any]
else:
    _CharField = models.CharField


class KeyField(_CharField):
    """Opaque text, compared exactly. MySQL's default collations ignore case, accents and trailing spaces."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        kwargs.setdefault("max_length", limits.KEY_LENGTH)
        super().__init__(*args, **kwargs)

    def db_parameters(self, connection: Any) -> Any:
        parameters: Any = super().db_parameters(connection)
        if connection.vendor == "mysql":
            parameters["collation"] = "utf8mb4_nopad_bin" if connection.mysql_is_mariadb else "utf8mb4_0900_bin"
        return parameters


@KeyField.register_lookup
class KeySearch(IContains):
    """A search box ignores case, which MySQL's LIKE does not do on an exact collation."""

    def as_mysql(self, compiler: Any, connection: Any) -> Any:
        return IContains(Lower(self.lhs), self.rhs.lower()).as_sql(compiler, connection)


def key_field() -> KeyField:
    return KeyField(gettext_lazy("key"))


def title_field() -> "models.CharField[str, str]":
    return models.CharField(gettext_lazy("title"), max_length=limits.TITLE_LENGTH, blank=True)


def clean_text(value: object, field: str, longest: int = limits.TITLE_LENGTH) -> str:
    if not isinstance(value, str):
        raise InvalidInput(_("%(field)s must be text.") % {"field": field}, field)
    if len(value) > longest:
        raise InvalidInput(_("%(field)s is over %(limit)d characters.") % {"field": field, "limit": longest}, field)
    if limits.UNSTORABLE.search(value):
        raise InvalidInput(_("%(field)s holds a NUL or a broken character.") % {"field": field}, field)
    return value


def clean_response(value: object, field: str = "response") -> str | None:
    """A number is taken as it would be written, so 4.0 is "4". NaN is no response."""
    if not isinstance(value, str | Number):
        raise InvalidInput(_("%(field)s must be text or a number.") % {"field": field}, field)
    text = str(value).removesuffix(".0") if isinstance(value, float) else str(value)
    return (value == value and limits.short_response(text)) or None


def clean_key(value: object, field: str) -> str:
    """The key as text. Whole numbers and UUIDs have one spelling, so they are accepted too, as are our records."""
    if not isinstance(value, str):
        if isinstance(value, models.Model) and value._meta.app_label == "kt_plugin":
            value = getattr(value, "key", None)
        elif isinstance(value, int | Integral | UUID) and not isinstance(value, bool):
            value = str(value)
    key = clean_text(value, field, limits.KEY_LENGTH)
    if not key.strip():
        raise InvalidInput(_("%(field)s is empty.") % {"field": field}, field)
    return key


def clean_skill_keys(values: object, field: str = "skills") -> tuple[str, ...]:
    """Sorted, distinct keys, from a collection or from text joined as in a log file."""
    if isinstance(values, str):
        values = [key for key in values.split(limits.SKILL_SEPARATOR) if key]
    if not isinstance(values, Iterable) or isinstance(values, bytes | dict):
        raise InvalidInput(_("%(field)s must be a list of keys.") % {"field": field}, field)
    keys = tuple(sorted({clean_key(value, field) for value in values}))
    if len(keys) > limits.SKILLS_PER_PROBLEM:
        raise InvalidInput(_("A problem can have at most %d skills.") % limits.SKILLS_PER_PROBLEM, field)
    # A "~" at either end would run into the separator.
    if any(limits.SKILL_SEPARATOR in key or "~" in (key[0], key[-1]) for key in keys):
        raise InvalidInput(_('A skill\'s key cannot hold "~~", or start or end with "~".'), field)
    return keys


def clean_number(value: Any, field: str, low: float, high: float) -> float:
    if not isinstance(value, Real) and hasattr(value, "is_finite") and value.is_finite():
        value = float(value)  # A Decimal, as hosts often keep marks.
    if not isinstance(value, Real) or not low <= value <= high:  # type: ignore[operator]
        message = _("%(field)s must be a number from %(low)g to %(high)g.")
        raise InvalidInput(message % {"field": field, "low": low, "high": high}, field)
    return float(value)


def clean_score(value: Any, field: str = "score") -> float:
    """A share of full marks. Rounding error, as in a sum of ten 0.1s, does not keep it from being 0 or 1."""
    try:
        return limits.without_rounding_error(
            clean_number(value, field, -limits.SCORE_TOLERANCE, 1 + limits.SCORE_TOLERANCE)
        )
    except InvalidInput:
        raise InvalidInput(_("%(field)s must be a number from 0 to 1.") % {"field": field}, field) from None


def clean_count(value: object, field: str, low: int, high: int = limits.MAX_COUNT) -> int:
    number = clean_number(value, field, low, high)
    if not number.is_integer():
        raise InvalidInput(_("%(field)s must be a whole number.") % {"field": field}, field)
    return int(number)


def clean_duration(value: object, field: str = "duration") -> float | None:
    """In seconds. A negative one, as from a clock that was set back, is unknown."""
    seconds = value.total_seconds() if isinstance(value, timedelta) else value
    seconds = clean_number(seconds, field, -limits.MAX_DURATION, limits.MAX_DURATION)
    return None if seconds < 0 else seconds


def clean_time(value: object, field: str = "timestamp", *, future: bool = False) -> datetime:
    """The time as this site stores it. One with no zone is in the site's zone."""
    if not isinstance(value, datetime):
        raise InvalidInput(_("%(field)s must be a date and time.") % {"field": field}, field)
    zone = timezone.get_default_timezone()
    moment = value if timezone.is_aware(value) else value.replace(tzinfo=zone)
    latest = datetime.now(zone) + (timedelta(days=3650) if future else limits.FUTURE_ALLOWANCE)
    if not limits.EARLIEST_TIME <= moment <= latest:
        raise InvalidInput(_("%(field)s is too far in the future, or before 1971.") % {"field": field}, field)
    return moment.astimezone(UTC) if settings.USE_TZ else timezone.make_naive(moment, zone)


def clean_cutoff(value: object, field: str = "at", time_of_day: time = time.max) -> datetime:
    """From a time, a date, or either in ISO 8601. A date means its last moment in the site's zone, by default."""
    if isinstance(value, str):
        try:
            value = parse_date(value.strip()) or parse_datetime(value.strip())
        except ValueError:
            value = None
    if not isinstance(value, date):
        message = _("%(field)s must be a date such as 2026-03-02, or a time such as 2026-03-02T09:00:00Z.")
        raise InvalidInput(message % {"field": field}, field)
    return clean_time(
        value if isinstance(value, datetime) else datetime.combine(value, time_of_day), field, future=True
    )


def in_seconds(moment: datetime) -> float:
    """The engine's time. One with no zone is in the site's zone."""
    return (moment if timezone.is_aware(moment) else moment.replace(tzinfo=timezone.get_default_timezone())).timestamp()


def from_epoch(seconds: float) -> datetime | None:
    """The engine's time (NaN when unknown) as this site's kind of datetime."""
    if seconds != seconds:
        return None
    moment = datetime.fromtimestamp(seconds, timezone.get_default_timezone())
    return moment if settings.USE_TZ else moment.replace(tzinfo=None)
