"""Stores the erasures' key, gives each curriculum its locks, and mends attempts that an earlier release let in."""

import hashlib
from typing import Any

from django.conf import settings
from django.db import migrations
from django.db.models import Exists, F, OuterRef
from django.utils.encoding import force_bytes

NEW_COURSES, BULK = 0, 2


def upgrade(apps: Any, schema_editor: Any) -> None:
    def rows(model: str) -> Any:
        return apps.get_model("kt_plugin", model).objects.using(schema_editor.connection.alias)

    for secret in (settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS) if rows("Erasure").exists() else ():
        rows("ErasureKey").get_or_create(key=hashlib.sha256(b"kt_plugin.erasure" + force_bytes(secret)).hexdigest())

    locks = rows("CurriculumLock")
    ids = [NEW_COURSES, *(sign * pk for pk in rows("Curriculum").values_list("pk", flat=True) for sign in (1, -1))]
    locks.bulk_create((locks.model(pk=pk) for pk in ids), ignore_conflicts=True)

    attempts = rows("Attempt")
    # Where the host has yet to use a course's key, a teacher may have chosen it.
    mirrored = Exists(attempts.filter(course=OuterRef("pk"), origin__isnull=False))
    listed = Exists(rows("Listing").filter(course=OuterRef("pk")))
    rows("Course").filter(~mirrored, ~listed).update(key_chosen=None)

    attempts.filter(duration__lt=0).update(duration=None)
    # An answer that was stored during a move is brought along by the next replay, once it is pending.
    strays = attempts.exclude(course=F("student__course"), problem__curriculum=F("student__course__curriculum"))
    for pk in list(strays.values_list("pk", flat=True)):
        attempts.filter(pk=pk).update(pending=BULK)


class Migration(migrations.Migration):
    dependencies = [("kt_plugin", "0004_identity_and_locks")]

    operations = [migrations.RunPython(upgrade, migrations.RunPython.noop)]
