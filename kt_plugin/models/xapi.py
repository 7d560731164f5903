"""What the xAPI receiver keeps beside the answers. None of it names a student."""

from django.conf import settings
from django.db import models
from django.utils import timezone

from kt_plugin.models.fields import KeyField, title_field
from kt_plugin.models.outside import PART_LENGTH
from kt_plugin.models.people import Course

# Before a statement's id, in the event id of its attempt.
EVENT_PREFIX = "xapi:"


class XapiKey(models.Model):
    """Lets a sender write to one `course`, or else to the courses of a whole `site`."""

    name = KeyField(max_length=32, unique=True)
    # SHA-256. The secret is random and long, so a slow hash would add nothing.
    digest = models.CharField(max_length=64)
    course = models.ForeignKey(Course, null=True, on_delete=models.CASCADE, related_name="+")
    site = KeyField(max_length=PART_LENGTH, blank=True)
    # For a course's key: by site, the id of the outside course whose answers it brought first, and so keeps to.
    followed = models.JSONField(default=dict)
    # None if the host made it.
    made_by = models.ForeignKey(settings.AUTH_USER_MODEL, null=True, on_delete=models.CASCADE, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    used_at = models.DateTimeField(null=True)
    revoked = models.BooleanField(default=False)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.name


class XapiCount(models.Model):
    """How many of a key's statements had one outcome. They have no `course` if none could be told."""

    key = models.ForeignKey(XapiKey, on_delete=models.CASCADE, related_name="counts")
    course = models.ForeignKey(Course, null=True, on_delete=models.CASCADE, related_name="+")
    outcome = models.CharField(max_length=20)
    count = models.BigIntegerField()
    last_at = models.DateTimeField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.outcome}: {self.count}"


class XapiVoid(models.Model):
    """A statement that was voided with the key of this `course` or `site`. It may have yet to come."""

    statement = models.CharField(max_length=36, db_index=True)
    course = models.ForeignKey(Course, null=True, on_delete=models.CASCADE, related_name="+")
    site = KeyField(max_length=PART_LENGTH, blank=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.statement


class XapiQuiz(models.Model):
    """The name of a Moodle quiz that came by xAPI, by which its export is known in any time zone."""

    course = models.ForeignKey(Course, on_delete=models.CASCADE, related_name="+")
    # As `formats.keys.moodle_quiz_of` gives it.
    address = KeyField()
    title = title_field()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.title
