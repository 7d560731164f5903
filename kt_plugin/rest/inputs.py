"""What requests may hold. Values go through the checks that every other door uses, not DRF's lenient ones."""

import json
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from django.http import QueryDict
from django.utils.translation import gettext as _
from rest_framework import serializers
from rest_framework.fields import empty

from kt_plugin import limits as attempt_limits
from kt_plugin.errors import InvalidInput, KTError
from kt_plugin.models.fields import (
    clean_count,
    clean_cutoff,
    clean_key,
    clean_number,
    clean_response,
    clean_score,
    clean_skill_keys,
    clean_text,
    clean_time,
)
from kt_plugin.rest import limits
from kt_plugin.rest.refusals import Refusal

KEY = {"type": ["string", "integer"], "minLength": 1, "maxLength": attempt_limits.KEY_LENGTH}


class Value(serializers.Field):
    """`json_schema` says what `clean` accepts. A value is optional unless it is `required`."""

    json_schema: dict[str, Any]

    def __init__(self, help_text: str = "", *, required: bool = False, **kwargs: Any) -> None:
        super().__init__(help_text=help_text, required=required, **kwargs)

    def clean(self, value: Any, name: str) -> Any:
        raise NotImplementedError

    def from_text(self, text: str) -> Any:
        """The value that a query string spells."""
        if "string" in self.json_schema["type"]:
            return text
        try:
            return json.loads(text.lower()[:100])
        except ValueError:
            return text


class Key(Value):
    json_schema = KEY

    def clean(self, value: Any, name: str) -> str:
        return clean_key(value, name)


class Keys(Value):
    """A filter that may be repeated."""

    json_schema = {"type": "array", "items": KEY, "maxItems": limits.MAX_TARGETS}

    def clean(self, value: Any, name: str) -> list[str]:
        if len(value) > limits.MAX_TARGETS:
            raise InvalidInput(_("Ask about at most %d at once.") % limits.MAX_TARGETS, name)
        return list(dict.fromkeys(clean_key(key, name) for key in value))


class SkillKeys(Value):
    json_schema = {"type": ["array", "string"], "items": KEY, "maxItems": attempt_limits.SKILLS_PER_PROBLEM}

    def clean(self, value: Any, name: str) -> tuple[str, ...]:
        if isinstance(value, list) and len(value) > attempt_limits.SKILLS_PER_PROBLEM:
            raise InvalidInput(_("A problem can have at most %d skills.") % attempt_limits.SKILLS_PER_PROBLEM, name)
        return clean_skill_keys(value, name)


class Text(Value):
    def __init__(self, help_text: str = "", longest: int = attempt_limits.TITLE_LENGTH, **kwargs: Any) -> None:
        super().__init__(help_text, **kwargs)
        self.json_schema = {"type": "string", "maxLength": longest}

    def clean(self, value: Any, name: str) -> str:
        return clean_text(value, name, self.json_schema["maxLength"])


class StudentResponse(Value):
    json_schema = {"type": ["string", "number", "boolean"]}

    def clean(self, value: Any, name: str) -> str | None:
        return clean_response(value, name)


class Choice(Value):
    def __init__(self, choices: Iterable[str], help_text: str = "", **kwargs: Any) -> None:
        super().__init__(help_text, **kwargs)
        self.json_schema = {"type": "string", "enum": list(choices)}

    def clean(self, value: Any, name: str) -> str:
        if value not in self.json_schema["enum"]:
            names = {"field": name, "choices": ", ".join(map(json.dumps, self.json_schema["enum"]))}
            raise InvalidInput(_("%(field)s must be one of %(choices)s.") % names, name)
        return str(value)


class Number(Value):
    def __init__(self, low: float, high: float, help_text: str = "", *, whole: bool = False, **kwargs: Any) -> None:
        super().__init__(help_text, **kwargs)
        self.json_schema = {"type": "integer" if whole else "number", "minimum": low, "maximum": high}
        self._clean: Any = clean_count if whole else clean_number

    def clean(self, value: Any, name: str) -> Any:
        # Python counts true and false as numbers, and JSON does not.
        number = None if isinstance(value, bool) else value
        return self._clean(number, name, self.json_schema["minimum"], self.json_schema["maximum"])


class Score(Number):
    def __init__(self, help_text: str = "", **kwargs: Any) -> None:
        super().__init__(0, 1, help_text, **kwargs)
        self._clean = lambda number, name, *_bounds: clean_score(number, name)


class Switch(Value):
    json_schema = {"type": ["boolean", "integer"], "minimum": 0, "maximum": 1}

    def clean(self, value: Any, name: str) -> bool:
        if value not in (True, False):
            raise InvalidInput(_("%(field)s must be true or false.") % {"field": name}, name)
        return bool(value)


class Moment(Value):
    json_schema = {"type": "string", "format": "date-time"}

    def __init__(self, help_text: str = "", *, future: bool = False, **kwargs: Any) -> None:
        super().__init__(help_text, **kwargs)
        self.future = future

    def clean(self, value: Any, name: str) -> datetime:
        try:
            given = datetime.fromisoformat(value)
        except (TypeError, ValueError):
            message = _('%(field)s must be a time such as "2026-03-02T09:00:00Z". In a URL, write + as %%2B.')
            raise InvalidInput(message % {"field": name}, name) from None
        moment = clean_time(given, name, future=self.future)
        # PostgreSQL refuses offsets that Python accepts.
        return moment.astimezone(UTC) if moment.tzinfo else moment


class Cutoff(Value):
    json_schema = {"type": "string", "examples": ["2026-03-02", "2026-03-02T09:00:00Z"]}

    def __init__(self) -> None:
        super().__init__(
            "Count only the answers dated up to this time, or to the end of this day, under today's model."
        )

    def clean(self, value: Any, name: str) -> datetime:
        return clean_cutoff(value, name)


class Input(serializers.Serializer):
    @cached_property
    def values(self) -> dict[str, Any]:
        return dict(self.fields)

    def read(self, given: Any) -> dict[str, Any]:
        """The values that were given, or have a default. Raises `Refusal` with a cause for each field at fault."""
        if not isinstance(given, dict):
            raise Refusal([(None, InvalidInput(_("Expected a JSON object.")))])
        cleaned, faults = {}, self._unknown(given)
        for name, field in self.values.items():
            value = given.get(name, empty)
            try:
                if value is not empty and not (value is None and field.allow_null):
                    cleaned[name] = field.clean(value, name)
                elif field.required:
                    raise InvalidInput(_("%(field)s is required.") % {"field": name}, name)
                elif field.default is not empty:
                    cleaned[name] = field.default
            except InvalidInput as fault:
                faults.append(fault)
        if faults:
            raise Refusal([(None, fault) for fault in faults])
        return cleaned

    def read_batch(self, items: Any) -> list[dict[str, Any]]:
        if not isinstance(items, list) or len(items) > attempt_limits.BATCH_SIZE:
            raise InvalidInput(_("Expected a JSON array of at most %d items.") % attempt_limits.BATCH_SIZE)
        cleaned, causes = [], list[tuple[int | None, KTError]]()
        for index, item in enumerate(items):
            try:
                cleaned.append(self.read(item))
            except Refusal as refusal:
                causes += [(index, cause) for _index, cause in refusal.causes]
            if len(causes) >= limits.MAX_ERRORS:
                break
        if causes:
            raise Refusal(causes[: limits.MAX_ERRORS])
        return cleaned

    def read_query(self, query: QueryDict) -> dict[str, Any]:
        given: dict[str, Any] = {}
        for name, texts in query.lists():
            field = self.values.get(name)
            if field is None or isinstance(field, Keys):
                given[name] = texts
            elif len(texts) > 1:
                raise InvalidInput(_("%(field)s is given more than once.") % {"field": name}, name)
            else:
                given[name] = field.from_text(texts[0])
        return self.read(given)

    def _unknown(self, given: dict[str, Any]) -> list[InvalidInput]:
        names = [name[:100] for name in given if name not in self.values][: limits.MAX_ERRORS]
        if not names:
            return []
        message = _('There is no "%(name)s" here. There is: %(known)s.')
        known = ", ".join(self.values) or _("nothing")
        return [InvalidInput(message % {"name": name, "known": known}, name) for name in names]
