"""What makes a statement well formed, by part two (Data) of xAPI 1.0.3. A check raises `Malformed`."""

import re
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any

from kt_plugin.errors import InvalidInput

Check = Callable[[Any], object]

VOIDED = "http://adlnet.gov/expapi/verbs/voided"
IDENTIFIERS = ("mbox", "mbox_sha1sum", "openid", "account")
_AMOUNT = r"\d+(?:[.,]\d+)?"
_COMPONENT_LISTS = ("choices", "scale", "source", "target", "steps")
_INTERACTIONS = "true-false|choice|fill-in|long-fill-in|matching|performance|sequencing|likert|numeric|other"


class Malformed(InvalidInput):
    """Names the place and the rule. It quotes no value, since that may be a student's name."""

    def __init__(self, rule: str, *path: str) -> None:
        super().__init__(f"{'.'.join(path) or 'It'} {rule}.")
        self.rule, self.path = rule, path


def require(holds: object, rule: str, *path: str) -> None:
    if not holds:
        raise Malformed(rule, *path)


def within(name: str, check: Check, value: Any) -> None:
    try:
        check(value)
    except Malformed as fault:
        raise Malformed(fault.rule, name, *fault.path) from None


def _typed(what: str, *types: type) -> Check:
    rule = f"must be {what}"
    return lambda value: require(type(value) in types, rule)


def _matching(what: str, pattern: str) -> Check:
    matches, rule = re.compile(pattern).fullmatch, f"must be {what}"
    return lambda value: require(type(value) is str and matches(value), rule)


def _exactly(word: str) -> Check:
    return _matching(word, word)


def _record(fields: Mapping[str, Check], *required: str, also: Check | None = None) -> Check:
    def check(value: Any) -> None:
        _object(value)
        for name in required:
            require(name in value, "is missing", name)
        for name, given in value.items():
            if name not in fields:
                raise Malformed(f"can only have {', '.join(fields)}")
            within(name, fields[name], given)
        if also:
            also(value)

    return check


def _list_of(each: Check) -> Check:
    def check(values: Any) -> None:
        require(type(values) is list, "must be a list")
        for index, value in enumerate(values):
            within(str(index), each, value)

    return check


def _map_of(key: Check, value: Check = lambda anything: None) -> Check:
    def check(pairs: Any) -> None:
        _object(pairs)
        for name, given in pairs.items():
            within("(key)", key, name)
            value(given)

    return check


def _by_type(kinds: Mapping[str, Check], default: str) -> Check:
    def check(value: Any) -> None:
        _object(value)
        kind = value.get("objectType", default)
        if type(kind) is not str or kind not in kinds:
            raise Malformed(f"must be {' or '.join(kinds)}", "objectType")
        kinds[kind](value)

    return check


_object, _text, _number = _typed("an object", dict), _typed("text", str), _typed("a number", int, float)
_switch = _typed("true or false", bool)
_iri = _matching("an IRI with a scheme", r"[A-Za-z][A-Za-z0-9+.-]*:\S+")
uuid = _matching("a UUID", r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
version = _matching("1.0 or 1.0.x", r"1\.0(\.\d+)?")
_language = _matching("a language tag", r"([A-Za-z]{2,8}|[xi](?=-))(-[A-Za-z0-9]{1,8})*")
_texts, _extensions = _map_of(_language, _text), _map_of(_iri)
_duration = _matching(
    "an ISO 8601 duration",
    rf"P(?:{_AMOUNT}W|(?=.)(?:{_AMOUNT}Y)?(?:{_AMOUNT}M)?(?:{_AMOUNT}D)?"
    rf"(?:T(?=.)(?:{_AMOUNT}H)?(?:{_AMOUNT}M)?(?:{_AMOUNT}S)?)?)",
)


def _time(value: Any) -> None:
    try:
        datetime.fromisoformat(value)
    except (TypeError, ValueError):
        raise Malformed("must be an ISO 8601 time") from None
    require(not value.endswith(("-00", "-0000", "-00:00")), "cannot have an offset of minus zero")


def _identifiers(value: Mapping[str, Any]) -> int:
    return sum(name in value for name in IDENTIFIERS)


def _is_named_group(group: Mapping[str, Any]) -> None:
    require(_identifiers(group) == 1 or (not _identifiers(group) and group.get("member")), "needs one id, or members")


_PERSON = {
    "name": _text,
    "mbox": _matching("a mailto address", r"mailto:[^@\s]+@[^@\s]+"),
    "mbox_sha1sum": _matching("a SHA-1 sum", r"[0-9a-fA-F]{40}"),
    "openid": _iri,
    "account": _record({"homePage": _iri, "name": _text}, "homePage", "name"),
}
_agent = _record(
    {"objectType": _exactly("Agent"), **_PERSON},
    also=lambda agent: require(_identifiers(agent) == 1, "needs one of mbox, mbox_sha1sum, openid and account"),
)
_group = _record(
    {"objectType": _exactly("Group"), "member": _list_of(_agent), **_PERSON}, "objectType", also=_is_named_group
)
_actor = _by_type({"Agent": _agent, "Group": _group}, "Agent")


def _authority(value: Any) -> None:
    _actor(value)
    if value.get("objectType") == "Group":
        require(not _identifiers(value) and len(value["member"]) == 2, "must be an agent, or a nameless group of two")
        require(any("account" in member for member in value["member"]), "needs an account among its members")


def _is_interaction(definition: Mapping[str, Any]) -> None:
    for name in definition.keys() & {"correctResponsesPattern", *_COMPONENT_LISTS}:
        require("interactionType" in definition, "needs an interactionType", name)
        ids = [each["id"] for each in definition[name]] if name in _COMPONENT_LISTS else []
        require(len(set(ids)) == len(ids), "cannot repeat an id", name)


_definition = _record(
    {
        "name": _texts,
        "description": _texts,
        "type": _iri,
        "moreInfo": _iri,
        "extensions": _extensions,
        "interactionType": _matching("one of xAPI's ten", _INTERACTIONS),
        "correctResponsesPattern": _list_of(_text),
        **dict.fromkeys(_COMPONENT_LISTS, _list_of(_record({"id": _text, "description": _texts}, "id"))),
    },
    also=_is_interaction,
)
_activity = _record({"objectType": _exactly("Activity"), "id": _iri, "definition": _definition}, "id")
_activities = _list_of(_activity)
_reference = _record({"objectType": _exactly("StatementRef"), "id": uuid}, "objectType", "id")


def _is_in_range(score: Mapping[str, float]) -> None:
    low, high = score.get("min", -float("inf")), score.get("max", float("inf"))
    require(-1 <= score.get("scaled", 0) <= 1, "must be from -1 to 1", "scaled")
    require(low < high, "must be below max", "min")
    require(low <= score.get("raw", low) <= high, "must be from min to max", "raw")


_result = _record(
    {
        "score": _record(dict.fromkeys(("scaled", "raw", "min", "max"), _number), also=_is_in_range),
        "success": _switch,
        "completion": _switch,
        "response": _text,
        "duration": _duration,
        "extensions": _extensions,
    }
)
_context = _record(
    {
        "registration": uuid,
        "instructor": _actor,
        "team": _group,
        "contextActivities": _record(
            dict.fromkeys(
                ("parent", "grouping", "category", "other"),
                lambda value: (_activities if type(value) is list else _activity)(value),
            )
        ),
        "revision": _text,
        "platform": _text,
        "language": _language,
        "statement": _reference,
        "extensions": _extensions,
    }
)
_ATTACHMENT = {
    "usageType": _iri,
    "display": _texts,
    "contentType": _matching("a media type", r"[\w.+-]+/[\w.+-]+(\s*;.*)?"),
    "length": _typed("a whole number", int),
    "sha2": _matching("a SHA-2 sum", r"[0-9a-fA-F]{56,128}"),
}
_attachment = _record({**_ATTACHMENT, "description": _texts, "fileUrl": _iri}, *_ATTACHMENT)


def _fits_its_object(statement: Mapping[str, Any]) -> None:
    kind = statement["object"].get("objectType", "Activity")
    for name in statement.get("context", {}).keys() & {"revision", "platform"}:
        require(kind == "Activity", "is only for a statement about an activity", "context", name)


def _is_whole(statement: Mapping[str, Any]) -> None:
    _fits_its_object(statement)
    _voids_a_statement(statement)


def _voids_a_statement(statement: Mapping[str, Any]) -> None:
    if statement["verb"]["id"] == VOIDED:
        within("object", _reference, statement["object"])


_NEEDED = ("actor", "verb", "object")
_OBJECTS = {"Activity": _activity, "Agent": _agent, "Group": _group, "StatementRef": _reference}
_SHARED = {
    "actor": _actor,
    "verb": _record({"id": _iri, "display": _texts}, "id"),
    "result": _result,
    "context": _context,
    "timestamp": _time,
    "attachments": _list_of(_attachment),
}
_substatement = _record(
    {**_SHARED, "objectType": _text, "object": _by_type(_OBJECTS, "Activity")}, *_NEEDED, also=_fits_its_object
)
_STATEMENT = {
    **_SHARED,
    "id": uuid,
    "object": _by_type({**_OBJECTS, "SubStatement": _substatement}, "Activity"),
    "stored": _time,
    "authority": _authority,
    "version": version,
}
statement = _record(_STATEMENT, *_NEEDED, also=_is_whole)
# All that is asked of a sender that is known to break the other rules.
outline = _record(
    _STATEMENT | dict.fromkeys(("object", "context"), _object) | {"result": lambda anything: None},
    *_NEEDED,
    also=_voids_a_statement,
)
