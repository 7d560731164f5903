"""Ties a function to what it takes and what it gives. Requests are served, and the schema is made, from this."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple

from django.utils.module_loading import import_string
from rest_framework.request import Request
from rest_framework.response import Response

from kt_plugin.models.routing import on_primary
from kt_plugin.rest.inputs import Input
from kt_plugin.rest.shapes import Shape


class WithStatus(NamedTuple):
    result: Any
    status: int


@dataclass(frozen=True)
class Operation:
    """`function` takes the request, then whichever of the path's `id`, the `query` and the `body` there are."""

    function: Callable[..., Any]
    shape: type[Shape] | None
    query: type[Input] | None = None
    body: type[Input] | None = None
    # The body is an array of `body`.
    batch: bool = False
    # Those of success, the usual one first.
    statuses: tuple[int, ...] = (200,)

    @on_primary()
    def __call__(self, request: Request, **arguments: Any) -> Response:
        query = _shared(self.query or Input).read_query(request.query_params)
        if self.query:
            arguments["query"] = query
        if self.body:
            reader = _shared(self.body)
            arguments["body"] = reader.read_batch(request.data) if self.batch else reader.read(request.data)
        outcome = self.function(request, **arguments)
        result, status = outcome if isinstance(outcome, WithStatus) else (outcome, self.statuses[0])
        return Response(self.shape and _shared(self.shape).to_representation(result), status)


def operation(shape: type[Shape] | None, **contract: Any) -> Callable[[Callable[..., Any]], Operation]:
    return partial(Operation, shape=shape, **contract)


@cache
def find_operation(name: str) -> Any:
    return import_string(f"kt_plugin.rest.{name}")


@cache
def _shared(serializer: Callable[[], Any]) -> Any:
    """Ours keep no state, and making one copies all of its fields."""
    return serializer()
