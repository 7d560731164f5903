"""The OpenAPI schema. drf-spectacular describes the serializers and the host's authentication.

Its generator would apply the host's SPECTACULAR_SETTINGS, which can be overridden only for the whole process, so the
operations are put together here.
"""

import inspect
from collections.abc import Iterator
from http import HTTPStatus
from typing import Any

from django.urls import URLPattern
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.plumbing import ComponentRegistry
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import Serializer

from kt_plugin import limits
from kt_plugin.rest import urls
from kt_plugin.rest.inputs import Input, Value
from kt_plugin.rest.operations import Operation, find_operation
from kt_plugin.rest.shapes import Error
from kt_plugin.rest.views import Endpoint

Schema = dict[str, Any]

REFUSALS = (400, 401, 403, 404, 409, 429)
BODY_REFUSALS = (413, 415)
ID = {"name": "id", "in": "path", "required": True, "schema": {"type": "integer", "minimum": 1}}


class Inspector(AutoSchema):
    """Always OpenAPI 3.1. Each override stands where drf-spectacular would consult the host's settings."""

    def _get_serializer_name(self, serializer: Any, direction: Any, bypass_extensions: bool = False) -> str:
        return type(serializer).__name__

    def _get_serializer_field_meta(self, field: Any, direction: Any) -> Schema:
        return {}

    def _map_basic_serializer(self, serializer: Serializer, direction: Any) -> Schema:
        fields = serializer.fields
        return {
            "type": "object",
            "properties": {name: self._map_serializer_field(field, direction) for name, field in fields.items()},
            "required": [name for name, field in fields.items() if field.required],
            "additionalProperties": False,
        }

    def _postprocess_serializer_schema(self, schema: Schema, serializer: Any, direction: Any) -> Schema:
        if not isinstance(serializer, Input):
            # Responses may gain fields, and a generated client must go on reading them.
            del schema["additionalProperties"]
        return schema

    def _map_serializer_field(self, field: Any, direction: Any, bypass_extensions: bool = False) -> Schema:
        if isinstance(field, Value):
            schema = dict(field.json_schema)
            if isinstance(field.default, int | str):
                schema["default"] = field.default
        elif hasattr(field, "choices"):
            schema = {"type": "string", "enum": list(field.choices)}
        else:
            schema = super()._map_serializer_field(field, direction, bypass_extensions=True)
        if field.allow_null:
            schema = {"anyOf": [schema, {"type": "null"}]}
        return {**schema, "description": field.help_text} if field.help_text else schema

    def content(self, serializer: type[Serializer], *, batch: bool = False) -> Schema:
        schema = self.resolve_serializer(serializer, "response").ref
        if batch:
            schema = {"type": "array", "items": schema, "maxItems": limits.BATCH_SIZE}
        return {"content": {"application/json": {"schema": schema}}}

    def parameters(self, query: type[Input]) -> Iterator[Schema]:
        # A list's own filters come before those of paging, which it inherits.
        fields = sorted(query().fields.items(), key=lambda item: item[0] in ("limit", "cursor", "order"))
        for name, field in fields:
            schema = self._map_serializer_field(field, "request")
            described = {"description": schema.pop("description")} if "description" in schema else {}
            yield {"name": name, "in": "query", "required": field.required, "schema": schema, **described}

    def operation(self, operation: Operation, path: str) -> Schema:
        summary, _gap, description = inspect.cleandoc(operation.function.__doc__ or "").partition("\n\n")
        shown = self.content(operation.shape) if operation.shape else {}
        refusals = sorted(REFUSALS + (BODY_REFUSALS if operation.body else ()))
        responses = dict.fromkeys(operation.statuses, shown) | dict.fromkeys(refusals, self.content(Error))
        described = {
            "operationId": operation.function.__name__,
            "tags": [path.split("/")[1]],
            "summary": summary,
            "description": description,
            "parameters": [*([ID] if "{id}" in path else []), *self.parameters(operation.query or Input)],
            "responses": {
                str(status): {"description": HTTPStatus(status).phrase, **content}
                for status, content in responses.items()
            },
        }
        if operation.body:
            required = operation.batch or any(field.required for field in operation.body().fields.values())
            described["requestBody"] = {"required": required, **self.content(operation.body, batch=operation.batch)}
        return described

    def security_schemes(self) -> Schema:
        """Those of the host's authentication classes that drf-spectacular, or an extension of the host's, knows."""
        schemes: Schema = {}
        for authenticator in Endpoint({}).get_authenticators():
            if known := OpenApiAuthenticationExtension.get_match(authenticator):
                names, definitions = known.name, known.get_security_definition(self)
                schemes |= (
                    {names: definitions} if isinstance(names, str) else dict(zip(names, definitions, strict=True))
                )
        return schemes


def _operations(pattern: URLPattern) -> dict[str, Operation]:
    names = pattern.callback.operations  # type: ignore[attr-defined]
    return {method: found for method, name in names.items() if isinstance(found := find_operation(name), Operation)}


def build_schema(root: str) -> Schema:
    """`root` is the path at which the host mounts the API."""
    inspector = Inspector()
    inspector.registry = ComponentRegistry()
    routes = {"/" + str(pattern.pattern).replace("<id>", "{id}"): _operations(pattern) for pattern in urls.urlpatterns}
    paths = {
        path: {method: inspector.operation(operation, path) for method, operation in operations.items()}
        for path, operations in routes.items()
        if operations
    }
    schemes = inspector.security_schemes()
    return {
        "openapi": "3.1.0",
        "info": {"title": "Knowledge tracing API", "version": "1"},
        "servers": [{"url": root.rstrip("/")}],
        "security": [{name: []} for name in schemes],
        "paths": paths,
        "components": {**inspector.registry.build({}), "securitySchemes": schemes},
    }


def read_schema(request: Request) -> Response:
    return Response(build_schema(request.path.removesuffix("schema/")))
