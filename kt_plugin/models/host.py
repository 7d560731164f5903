"""What is remembered of the host's own records, to follow its removals, and to leave its facts to it."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from django.conf import settings
from django.db import models
from django.utils.translation import gettext as _

from kt_plugin.conf import options
from kt_plugin.errors import Conflict
from kt_plugin.models import sql
from kt_plugin.models.lti import launched_instructors
from kt_plugin.models.people import Course, Student

MAPPING_NAME_LENGTH = 150
ROW_KEY_LENGTH = 255
# How the origin of an answer from Open edX starts. No mapping's name has a slash.
OPEN_EDX_ORIGIN = "openedx/"


class Account(NamedTuple):
    """A user, by primary key. It is never confused with a student's key, which is text."""

    pk: Any


class Listing(models.Model):
    """A row of the host makes this `user` an instructor of the course, or puts this `student` on its roster."""

    mapping = models.CharField(max_length=MAPPING_NAME_LENGTH)
    row = models.CharField(max_length=ROW_KEY_LENGTH)
    course = models.ForeignKey(Course, on_delete=models.CASCADE, related_name="+")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, null=True, on_delete=models.CASCADE, related_name="+")
    student = models.ForeignKey(Student, null=True, on_delete=models.CASCADE, related_name="+")

    class Meta:
        default_permissions = ()
        indexes = [models.Index(fields=["mapping", "row"], name="kt_listing_row")]

    def __str__(self) -> str:
        return f"{self.mapping}:{self.row}"


class HostFact(models.Model):
    """A row of the host sets this `fact`, such as "course.title", of the record with this id."""

    mapping = models.CharField(max_length=MAPPING_NAME_LENGTH)
    row = models.CharField(max_length=ROW_KEY_LENGTH)
    fact = models.CharField(max_length=40)
    record = models.BigIntegerField()

    class Meta:
        default_permissions = ()
        indexes = [
            models.Index(fields=["mapping", "row"], name="kt_fact_row"),
            models.Index(fields=["fact", "record"], name="kt_fact_record"),
        ]

    def __str__(self) -> str:
        return f"{self.mapping}:{self.row}"


# Each fact that the host can manage, and the setting that maps it.
FACTS = {
    **dict.fromkeys(("course.key", "course.title", "course.curriculum", "curriculum.title"), "COURSES"),
    **dict.fromkeys(("problem.title", "problem.skills", "skill.title"), "PROBLEMS"),
    "student.name": "ROSTER",
}


def managed(fact: str, records: Iterable[int]) -> set[int]:
    """Those of the records whose `fact` the host manages."""
    if fact not in FACTS or not getattr(options(), FACTS[fact]):
        return set()
    facts = HostFact.objects.filter(fact=fact).values_list("record", flat=True)
    return {pk for batch in sql.batches(records) for pk in facts.filter(record__in=batch)}


def without_managed(fact: str, records: models.QuerySet[Any]) -> models.QuerySet[Any]:
    if not getattr(options(), FACTS[fact]):
        return records
    return records.filter(~models.Exists(HostFact.objects.filter(fact=fact, record=models.OuterRef("pk"))))


def managed_fields(record: models.Model) -> list[str]:
    prefix = f"{record._meta.model_name}."
    return [fact.removeprefix(prefix) for fact in FACTS if fact.startswith(prefix) and managed(fact, [record.pk])]


def mirrors_host(origin: str | None) -> bool:
    """Whether an attempt with this origin would come back if it were deleted."""
    return bool(origin and (options().SOURCES or origin.startswith(OPEN_EDX_ORIGIN)))


def listed_instructors(course: Course) -> set[Any]:
    listings = Listing.objects.filter(course=course).exclude(user=None)
    listed = set(listings.values_list("user__pk", flat=True)) if options().INSTRUCTORS else set()
    return listed | (launched_instructors(course.pk) if options().LTI_KEY_FILE else set())


class ManagedByHost(Conflict):
    def __init__(self, field: str | None = None) -> None:
        super().__init__(_("This comes from your learning platform, so change it there."), field)


def refuse_managed(fact: str, records: Iterable[int]) -> None:
    if managed(fact, records):
        raise ManagedByHost(fact.partition(".")[2])
