"""Which of our courses stands for a course on an outside site."""

from django.db import models

from kt_plugin.models.fields import KeyField
from kt_plugin.models.people import Course

# Both together fit an index entry on MySQL.
PART_LENGTH = 300


class OutsideCourse(models.Model):
    """A course of an LMS. It is the same one by xAPI and by LTI, and several can lead to one of ours."""

    # As `formats.keys.site_key` spells it.
    site = KeyField(max_length=PART_LENGTH)
    outside_id = KeyField(max_length=PART_LENGTH)
    course = models.ForeignKey(Course, on_delete=models.CASCADE, related_name="outside_courses")

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["site", "outside_id"], name="kt_outside_course")]

    def __str__(self) -> str:
        return f"{self.site}: {self.outside_id}"
