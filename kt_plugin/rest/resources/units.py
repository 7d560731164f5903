"""The units of a curriculum's skill map."""

from typing import Any

from rest_framework.request import Request
from rest_framework.serializers import IntegerField

from kt_plugin import models
from kt_plugin.rest import scope
from kt_plugin.rest.inputs import Key
from kt_plugin.rest.operations import operation
from kt_plugin.rest.paging import page_of, rows_page
from kt_plugin.rest.resources.content import Content, New, OfCourse, Row, Titled, changeable_curriculum, position_field
from kt_plugin.services import skill_map


class UnitFilters(OfCourse):
    unit = Key()


class UnitEdit(Titled):
    position = position_field("the units")


class NewUnit(New, UnitEdit):
    pass


class Unit(Content):
    position = IntegerField()


def _shown(user: Any, id: object) -> Row:
    return scope.shown_by_id(scope.with_code(models.Unit, user), id, Unit)


def _changeable(user: Any, id: str) -> models.Unit:
    unit: models.Unit = scope.by_id(scope.with_code(models.Unit, user), id)
    scope.require_change(user, unit.curriculum_id)
    return unit


def _change(draft: skill_map.Draft, unit: int, values: Row) -> None:
    if "title" in values:
        draft.retitle_unit(unit, values["title"])
    if "position" in values:
        draft.move_unit(unit, values["position"])


@operation(page_of(Unit), query=UnitFilters)
def list_units(request: Request, query: Row) -> Row:
    """The units of your courses' curricula. `position` gives the order of teaching."""
    units = scope.filtered(scope.in_curriculum(models.Unit, request.user, query), query, unit="key")
    return rows_page(request, units, query, *Unit.columns())


@operation(Unit, body=NewUnit, statuses=(201,))
def create_unit(request: Request, body: Row) -> Row:
    """Add a unit, by default at the end."""
    with skill_map.editing(changeable_curriculum(request.user, body["course"])) as draft:
        pk = draft.add_unit(body["key"])
        _change(draft, pk, body)
    return _shown(request.user, pk)


@operation(Unit)
def read_unit(request: Request, id: str) -> Row:
    """One unit."""
    return _shown(request.user, id)


@operation(Unit, body=UnitEdit)
def edit_unit(request: Request, id: str, body: Row) -> Row:
    """Retitle or move a unit."""
    unit = _changeable(request.user, id)
    with skill_map.editing(unit.curriculum_id) as draft:
        _change(draft, unit.pk, body)
    return _shown(request.user, id)


@operation(None, statuses=(204,))
def delete_unit(request: Request, id: str) -> None:
    """Delete a unit. Its skills stay, with no unit."""
    unit = _changeable(request.user, id)
    with skill_map.editing(unit.curriculum_id) as draft:
        draft.delete_unit(unit.pk)
