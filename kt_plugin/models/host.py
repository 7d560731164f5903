"""What is remembered of the host's own records, so that a removal there can be followed here."""

from typing import Any, NamedTuple

from django.conf import settings
from django.db import models

from kt_plugin.models.people import Course, Student

MAPPING_NAME_LENGTH = 150
ROW_KEY_LENGTH = 255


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
