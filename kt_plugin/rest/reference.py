"""The schema as a page to read. It is made on the server, and needs no script."""

import json
import re
from typing import Any, NamedTuple

from django.http import HttpResponse
from django.template.loader import render_to_string
from django.utils.html import escape
from django.utils.safestring import mark_safe
from rest_framework.request import Request

from kt_plugin.rest.schema import Schema, build_schema


class Described(NamedTuple):
    """A filter or a field. `link` names the object that it holds, if it holds one."""

    name: str
    kind: str
    link: str
    required: bool
    description: str


def _with_code(markdown: str) -> str:
    return mark_safe(re.sub("`(.+?)`", r"<code>\1</code>", escape(markdown)))


def _describe(name: str, schema: Schema, required: bool = False, description: str = "") -> Described:
    description = description or schema.get("description", "")
    if "default" in schema:
        description += f" Default: {json.dumps(schema['default'])}."
    return Described(name, *_kind(schema), required, _with_code(description))


def _kind(schema: Schema) -> tuple[str, str]:
    """The type in words, which the name of an object may follow."""
    if "anyOf" in schema:
        kind, link = _kind(schema["anyOf"][0])
        return (f"null or {kind}", link) if link else (f"{kind} or null", link)
    if "$ref" in schema:
        return "", schema["$ref"].rpartition("/")[2]
    for part, words in (("items", "array of"), ("additionalProperties", "names, each with")):
        if part in schema:
            kind, link = _kind(schema[part])
            return f"{words} {kind}", link
    if "enum" in schema:
        return " | ".join(map(json.dumps, schema["enum"])), ""
    kind = schema["type"] if isinstance(schema["type"], str) else schema["type"][0]
    if kind in ("integer", "number") and "maximum" in schema:
        return f"{kind}, {schema['minimum']:,.0f} to {schema['maximum']:,.0f}", ""
    return "time" if schema.get("format") == "date-time" else kind, ""


def _content(part: Schema) -> Described | None:
    return _describe("", part["content"]["application/json"]["schema"]) if "content" in part else None


def _operation(path: str, method: str, operation: Schema) -> dict[str, Any]:
    successes = {status: part for status, part in operation["responses"].items() if status.startswith("2")}
    filters = [each for each in operation["parameters"] if each["in"] == "query"]
    return {
        "description": _with_code(f"{operation['summary']} {operation['description']}"),
        "group": operation["tags"][0],
        "path": path.removeprefix("/"),
        "method": method.upper(),
        "filters": [_describe(f["name"], f["schema"], f["required"], f.get("description", "")) for f in filters],
        "body": _content(operation.get("requestBody", {})),
        "statuses": list(successes),
        "response": _content(next(iter(successes.values()))),
    }


def _fields(schema: Schema) -> list[Described]:
    # Every field of a response is always there, so only a request's are marked.
    required = schema["required"] if "additionalProperties" in schema else ()
    fields = [_describe(name, field, name in required) for name, field in schema["properties"].items()]
    return sorted(fields, key=lambda field: not field.required)


def read_reference(request: Request) -> HttpResponse:
    schema = build_schema(request.path)
    context = {
        "title": schema["info"]["title"],
        "root": request.path,
        "operations": [_operation(path, *each) for path, its in schema["paths"].items() for each in its.items()],
        "objects": {name: _fields(each) for name, each in schema["components"]["schemas"].items()},
    }
    return HttpResponse(render_to_string("kt_plugin/rest/reference.html", context))
