"""Pages that follow a cursor, so that rows which come or go meanwhile make no other row repeat or vanish."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _
from rest_framework.request import Request
from rest_framework.serializers import CharField
from rest_framework.utils.urls import replace_query_param

from kt_plugin.errors import InvalidInput
from kt_plugin.rest import limits
from kt_plugin.rest.inputs import Choice, Input, Number, Value
from kt_plugin.rest.shapes import Shape

# The ids of the last row shown: its own, or those of its student and its skill.
Position = tuple[int, int]


class Cursor(Value):
    json_schema = {"type": "string", "pattern": "^[0-9]{1,18}-[0-9]{1,18}$"}

    def clean(self, value: Any, name: str) -> Position:
        if not re.fullmatch(self.json_schema["pattern"], value):
            raise InvalidInput(_("That is not a cursor. Follow the `next` of the page before."), name)
        first, second = value.split("-")
        return int(first), int(second)


class Paged(Input):
    limit = Number(1, limits.MAX_PAGE_SIZE, "The most rows on a page.", whole=True, default=limits.PAGE_SIZE)
    cursor = Cursor("Taken from the `next` of the page before.")


class Ordered(Paged):
    order = Choice(("oldest", "newest"), "Which of the stored records come first.", default="oldest")


@cache
def page_of(shape: type[Shape], beside: type[Shape] = Shape) -> type[Shape]:
    """`beside` holds what the page says besides its rows."""
    fields = {"next": CharField(allow_null=True, help_text="The next page's URL."), "results": shape(many=True)}
    return type(f"{shape.__name__}Page", (beside,), fields)


def page(request: Request, results: list[Any], last: Position | None) -> dict[str, Any]:
    """`last` is None if nothing follows."""
    after = last and replace_query_param(request.build_absolute_uri(), "cursor", f"{last[0]}-{last[1]}")
    return {"next": after, "results": results}


def rows_page(request: Request, records: QuerySet[Any], query: Mapping[str, Any], *columns: str) -> dict[str, Any]:
    """A page of the records' `values`, in the order stored."""
    newest, limit = query.get("order") == "newest", query["limit"]
    if "cursor" in query:
        records = records.filter(**{"pk__lt" if newest else "pk__gt": query["cursor"][0]})
    rows = list(records.order_by("-pk" if newest else "pk").values(*{"pk", *columns})[: limit + 1])
    return page(request, rows[:limit], (rows[limit - 1]["pk"], 0) if len(rows) > limit else None)
