"""What the LTI tool remembers: registered platforms, their courses, and who has which role there. None is a secret."""

from typing import Any

from django.conf import settings
from django.db import models

from kt_plugin import limits
from kt_plugin.models.fields import KeyField
from kt_plugin.models.outside import OutsideCourse
from kt_plugin.models.people import Student

# LTI's own limit on the id of a user or a course.
ID_LENGTH = 255
URL_LENGTH = 2000


class LtiPlatform(models.Model):
    """One registration of the tool on an LMS."""

    issuer = KeyField(max_length=ID_LENGTH)
    client_id = KeyField(max_length=ID_LENGTH)
    deployments = models.JSONField(default=list)
    login_url = models.TextField()
    token_url = models.TextField()
    keys_url = models.TextField()
    # Where its services may be, beside the origins of the addresses above.
    service_origins = models.JSONField(default=list)
    # Its public keys, as last fetched. Times here and below are in seconds since 1970.
    keys = models.JSONField(default=list)
    keys_at = models.FloatField(default=0)
    keys_tried_at = models.FloatField(default=0)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["issuer", "client_id"], name="kt_lti_platform")]

    def __str__(self) -> str:
        return f"{self.issuer} ({self.client_id})"


class LtiCourse(models.Model):
    """A course from which the tool was launched, with the services that were last offered."""

    outside = models.OneToOneField(OutsideCourse, on_delete=models.CASCADE, related_name="lti")
    platform = models.ForeignKey(LtiPlatform, on_delete=models.CASCADE, related_name="courses")
    context_id = KeyField(max_length=ID_LENGTH)
    roster_url = models.TextField(blank=True)
    roster_at = models.FloatField(default=0)
    roster_tried_at = models.FloatField(default=0)
    roster_error = models.TextField(blank=True)
    # How many on the roster share an identifier with a record that may be someone else's.
    unsure = models.IntegerField(default=0)
    # The gradebook's list of columns or, failing that, the link's own column.
    columns_url = models.TextField(blank=True)
    column_url = models.TextField(blank=True)
    sends_grades = models.BooleanField(default=False)
    # The column that holds the members' `grade`.
    graded_url = models.TextField(blank=True)
    grades_at = models.FloatField(default=0)
    grades_error = models.TextField(blank=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.context_id

    @property
    def takes_grades(self) -> bool:
        return bool(self.columns_url or self.column_url)


class LtiRole(models.TextChoices):
    TEACHER = "teacher"
    STUDENT = "student"
    NONE = "none"


class LtiMember(models.Model):
    """A student, or a teacher who has launched. It outlasts the role, so that nobody else is given their record."""

    course = models.ForeignKey(LtiCourse, on_delete=models.CASCADE, related_name="members", db_index=False)
    subject = KeyField(max_length=ID_LENGTH, db_index=True)
    role = models.CharField(max_length=10, choices=LtiRole, default=LtiRole.NONE)
    name = models.CharField(max_length=limits.TITLE_LENGTH, blank=True)
    # Only a teacher has an account, which is made for them and has no way to sign in to the host.
    user = models.ForeignKey(settings.AUTH_USER_MODEL, null=True, on_delete=models.CASCADE, related_name="+")
    student = models.ForeignKey(Student, null=True, on_delete=models.CASCADE, related_name="lti_members")
    launched_at = models.FloatField(default=0)
    # What the gradebook last accepted.
    grade = models.FloatField(null=True)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["course", "subject"], name="kt_lti_member")]

    def __str__(self) -> str:
        return f"LTI member {self.pk}"


class LtiNonce(models.Model):
    """A launch that has been used."""

    nonce = models.CharField(max_length=64, primary_key=True)
    used_at = models.FloatField(db_index=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return "Used launch"


def launched_instructors(course: int) -> set[Any]:
    teachers = LtiMember.objects.filter(course__outside__course=course, role=LtiRole.TEACHER)
    return set(teachers.values_list("user__pk", flat=True))
