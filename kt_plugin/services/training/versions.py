"""Which model version is live: activation, rolling back, pinning and pruning."""

from datetime import datetime, timedelta
from math import ceil

from django.db.models import Exists, F, OuterRef, Q
from django.utils import timezone
from django.utils.translation import gettext as _

from kt_plugin import signals
from kt_plugin.conf import options
from kt_plugin.engine.storage import DamagedModel
from kt_plugin.errors import InvalidInput, TooOften
from kt_plugin.models import Curriculum, ModelVersion, Student, StudentState, sql
from kt_plugin.models.versions import load_model
from kt_plugin.services.states import rebuilding

# A retrain or a roll-back replays every student.
REQUESTS_AN_HOUR = 12
HOUR = timedelta(hours=1)


def count_request(curriculum: int) -> None:
    """Count a retrain or a roll-back that a teacher asks for, or raise `TooOften`."""
    now, record = timezone.now(), Curriculum.objects.filter(pk=curriculum)
    record.exclude(requests_since__gt=now - HOUR).update(requests_since=now, requests=0)
    if not record.filter(requests__lt=REQUESTS_AN_HOUR).update(requests=F("requests") + 1):
        wait = ceil(((record.get().requests_since or now) + HOUR - now).total_seconds())
        message = _(
            "This content has been retrained or rolled back %(most)d times within an hour. Try again in %(wait)d min."
        )
        raise TooOften(message % {"most": REQUESTS_AN_HOUR, "wait": ceil(wait / 60)}, wait)


def activate(version: ModelVersion) -> None:
    """Make the version the one that replays use. Each student stays on their own until they are replayed."""
    Curriculum.objects.filter(pk=version.curriculum_id).update(active_version=version, epoch=F("epoch") + 1)
    sql.after_commit(_announce, version)


def _announce(version: ModelVersion) -> None:
    curriculum = Curriculum.objects.get(pk=version.curriculum_id)
    signals.model_activated.send_robust(ModelVersion, version=version, curriculum=curriculum)


def roll_back(version: ModelVersion, *, pin: bool = True) -> None:
    """Go back (or forward) to a stored version. Unless it is pinned, the next training may replace it."""
    try:
        load_model(version.pk)
    except DamagedModel as error:
        raise InvalidInput(f"{version}: {error}", "version") from error
    with sql.writing():
        set_pinned(version.curriculum_id, pin)
        if not Curriculum.objects.filter(pk=version.curriculum_id, active_version=version).exists():
            activate(version)
            students = Student.objects.filter(course__curriculum=version.curriculum_id)
            sql.after_commit(rebuilding.refresh, students.values_list("pk", flat=True))


def note_undone(curriculum: int, since: datetime, first_attempt: int | None) -> None:
    """Mark the versions that were trained after the time, or on that attempt."""
    trained = Q(created_at__gt=since) | Q(last_attempt__gte=first_attempt) if first_attempt else Q(created_at__gt=since)
    ModelVersion.objects.filter(trained, curriculum=curriculum).update(saw_undone=True)


def serves_undone(curriculum: int) -> bool:
    return Curriculum.objects.filter(pk=curriculum, active_version__saw_undone=True).exists()


def set_pinned(curriculum: int, pinned: bool) -> None:
    """While a curriculum is pinned, no run trains it. Unpinning lets the next run train, new data or not."""
    Curriculum.objects.filter(pk=curriculum).exclude(pinned=pinned).update(pinned=pinned, fingerprint="")


def prune(curriculum: int) -> None:
    """Delete old versions, but never the active one, nor one that a student's state still uses."""
    versions = ModelVersion.objects.filter(curriculum=curriculum)
    newest = list(versions.order_by("-number").values_list("pk", flat=True)[: options().KEEP_VERSIONS])
    in_use = Exists(StudentState.objects.filter(version=OuterRef("pk")))
    active = Exists(Curriculum.objects.filter(active_version=OuterRef("pk")))
    with sql.writing():
        versions.filter(~in_use, ~active).exclude(pk__in=newest).delete()
