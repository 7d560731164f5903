"""Keeps our reads off a host's replicas, which may lag, and which never see a transaction under way."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from django.db import router

_reading_to_write = ContextVar("reading_to_write", default=False)


class PrimaryRouter:
    """Reads our tables wherever the host's routers write them. Within `on_primary`, it does so for any table."""

    def db_for_read(self, model: Any, **hints: Any) -> str | None:
        if "kt_plugin" in (model._meta.app_label, hints.get("instance", model)._meta.app_label):
            return router.db_for_write(model)
        return router.db_for_write(model, **hints) if _reading_to_write.get() else None


def install(**kwargs: Any) -> None:
    """Ahead of the host's routers, so that no query of ours has to remember it."""
    if router.routers and not isinstance(router.routers[0], PrimaryRouter):
        router.routers.insert(0, PrimaryRouter())


@contextmanager
def on_primary() -> Iterator[None]:
    install()
    token = _reading_to_write.set(True)
    try:
        yield
    finally:
        _reading_to_write.reset(token)
