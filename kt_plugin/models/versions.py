"""Stored models, loaded once in each process."""

import logging
from functools import lru_cache
from typing import Any

from django.db.models.signals import post_migrate, post_save
from django.dispatch import receiver

from kt_plugin.engine.model import Model
from kt_plugin.engine.storage import DamagedModel
from kt_plugin.models import ModelVersion

logger = logging.getLogger("kt_plugin")


@lru_cache(maxsize=256)
def load_model(version_id: int | None) -> Model:
    """The version's model, or the pooled defaults for None. Raises `DamagedModel`."""
    if version_id is None:
        return Model.default()
    stored = ModelVersion.objects.values_list("parameters", flat=True).get(pk=version_id)
    return Model.from_bytes(bytes(stored))


def load_model_or_defaults(version_id: int | None) -> Model:
    """For reads, which go on with provisional answers until a retrain replaces a damaged model."""
    try:
        return load_model(version_id)
    except DamagedModel:
        logger.exception("Model version %s is damaged, so the defaults serve.", version_id)
        return load_model(None)


@receiver(post_migrate)
@receiver(post_save, sender=ModelVersion)
def _forget(**kwargs: Any) -> None:
    """A database that was rolled back or flushed, as in a host's tests, uses its ids again."""
    load_model.cache_clear()
