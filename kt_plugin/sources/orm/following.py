"""Follows the host's saves and deletions.

A receiver only notes which rows were touched, and runs no query. The rows are read after the host's commit, so what
it rolls back leaves nothing, and no failure of ours or of a mapping can reach its transaction.
"""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from django.apps import apps
from django.core.signals import setting_changed
from django.db import connections, transaction
from django.db.models import Q
from django.db.models.signals import m2m_changed, post_delete, post_save

from kt_plugin.models import sql
from kt_plugin.models.routing import on_primary
from kt_plugin.sources.orm import paths
from kt_plugin.sources.orm.mappings import KINDS, HostMapping, configuration

logger = logging.getLogger("kt_plugin")


@dataclass
class Touched:
    keys: dict[str, None] = field(default_factory=dict)
    just_made: set[str] = field(default_factory=set)
    # The signal did not say which rows.
    unknown: bool = False


# By database connection. What a rollback leaves here is read with the next commit's rows, and found to be in step.
_touched: WeakKeyDictionary[Any, dict[HostMapping, Touched]] = WeakKeyDictionary()
_connected: list[tuple[Any, Callable[..., None], Any]] = []


def connect() -> None:
    setting_changed.connect(_setting_changed)
    while _connected:
        signal, receiver, sender = _connected.pop()
        signal.disconnect(receiver, sender)
    for column in configuration().key_columns:
        _connected.extend((post_save, partial(_key_saved, column), sender) for sender in _senders(column.model))
    # A fault in the setting is for the system checks to report.
    for mapping in configuration().mappings:
        _connected.extend(_receivers(mapping))
    for signal, receiver, sender in _connected:
        signal.connect(receiver, sender)


def _setting_changed(setting: str, **kwargs: Any) -> None:
    if setting == "KT_PLUGIN":
        _touched.clear()
        configuration.cache_clear()
        connect()


def _senders(model: Any) -> list[Any]:
    """A proxy's or a child's signals are sent under its own class."""
    return [each for each in apps.get_models() if issubclass(each, model._meta.concrete_model)]


def _lookups(condition: Q) -> Iterator[str]:
    for child in condition.children:
        if isinstance(child, Q):
            yield from _lookups(child)
        elif isinstance(child, tuple):
            yield child[0]


def _receivers(mapping: HostMapping) -> Iterator[tuple[Any, Callable[..., None], Any]]:
    for sender in _senders(mapping.model):
        yield from ((signal, partial(_row_touched, mapping), sender) for signal in (post_save, post_delete))
    followed = [value for value in mapping.values.values() if isinstance(value, paths.Path)]
    followed += [paths.follow_fields(mapping.model, text) for text in (*_lookups(mapping.condition), *mapping.prefetch)]
    links = set()
    # The fields of each model whose change matters. None stands for any.
    on_the_way: dict[Any, set[str | None]] = defaultdict(set)
    for path in followed:
        for place, step in enumerate(path.fields):
            if step.many_to_many and (place == 0 or mapping.kind == "INSTRUCTORS"):
                through = getattr(step, "through", None) or step.remote_field.through
                links.add((through, place == 0))
                if not through._meta.auto_created:
                    on_the_way[through].add(None)
            if step.one_to_many or (step.one_to_one and not step.concrete):
                on_the_way[step.related_model].add(None)
            if place:
                on_the_way[step.model] |= {step.name, getattr(step, "attname", step.name)}
    yield from ((m2m_changed, partial(_link_touched, mapping, first), through) for through, first in links)
    # Access must end at once, and instructors are few enough to be read whole when any record on the way changes.
    for model, names in on_the_way.items() if mapping.kind == "INSTRUCTORS" else ():
        for sender in _senders(model):
            yield from ((signal, partial(_way_touched, mapping, names), sender) for signal in (post_save, post_delete))


def _row_touched(mapping: HostMapping, instance: Any, using: str, **kwargs: Any) -> None:
    # A fixture's rows are history, which is for the backfill.
    if not kwargs.get("raw"):
        _note(mapping, using, [getattr(instance, mapping.model._meta.pk.attname)], kwargs.get("created", False))


def _key_saved(column: Any, instance: Any, using: str, **kwargs: Any) -> None:
    def follow_key() -> None:
        from kt_plugin.sources.orm import identity

        key = str(getattr(instance, column.attname))
        with on_primary():
            if kwargs["created"]:
                identity.doubt_older_course(key)
            identity.settle([key])

    if not kwargs.get("raw") and column.name in (kwargs.get("update_fields") or [column.name]):
        transaction.on_commit(follow_key, using, robust=True)


def _link_touched(
    mapping: HostMapping, first: bool, instance: Any, action: str, model: Any, pk_set: Any, using: str, **kwargs: Any
) -> None:
    if not action.startswith("post_"):
        return
    root = mapping.model._meta.concrete_model
    ours = [instance.pk] if isinstance(instance, root) else []
    others = pk_set if issubclass(model, root) else ()
    _note(mapping, using, [*ours, *others] if first and others is not None else None)


def _way_touched(mapping: HostMapping, names: set[str | None], using: str, **kwargs: Any) -> None:
    saved = kwargs.get("update_fields")
    if not kwargs.get("raw") and (saved is None or None in names or names & saved):
        _note(mapping, using, None)


def _note(mapping: HostMapping, using: str, rows: Iterable[Any] | None, just_made: bool = False) -> None:
    try:
        touched = _touched.setdefault(connections[using], {}).setdefault(mapping, Touched())
        keys = [str(mapping.model._meta.pk.to_python(row)) for row in rows or ()]
        touched.keys |= dict.fromkeys(keys)
        touched.just_made.update(keys if just_made else ())
        touched.unknown |= rows is None
        # Every time, since the rollback of a savepoint drops its callbacks. The first to run does all the work.
        transaction.on_commit(partial(_catch_up, using), using)
    except Exception:
        logger.exception("Could not follow a change to %s. The next backfill will.", mapping)


def _catch_up(using: str) -> None:
    noted = _touched.pop(connections[using], {})
    for mapping in sorted(noted, key=lambda mapping: list(KINDS).index(mapping.kind)):
        try:
            _follow(mapping, noted[mapping])
        except Exception:
            logger.exception("Could not follow a change to %s. The next backfill will.", mapping)


@on_primary()
def _follow(mapping: HostMapping, touched: Touched) -> None:
    # These load numpy.
    from kt_plugin.services.states.rebuilding import refresh
    from kt_plugin.sources.orm import answers, lists
    from kt_plugin.sources.orm.rows import Scope

    if mapping.kind == "SOURCES":
        students: set[int] = set()
        for keys in sql.batches(touched.keys):
            synced = answers.follow(mapping, keys, touched.just_made)
            synced.tally.log(mapping)
            students |= synced.students
        refresh(students)
    elif touched.unknown and mapping.kind == "INSTRUCTORS":
        lists.reconcile(mapping, Scope()).log(mapping)
    elif touched.keys:
        lists.reconcile(mapping, Scope(), touched.keys).log(mapping)
