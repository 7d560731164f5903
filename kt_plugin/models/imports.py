"""The history of imports, and files that wait for one."""

from django.conf import settings
from django.db import models
from django.utils import timezone

from kt_plugin import limits
from kt_plugin.models.people import Course


class Import(models.Model):
    course = models.ForeignKey(Course, on_delete=models.CASCADE, related_name="imports")
    file_name = models.CharField(max_length=limits.TITLE_LENGTH)
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, null=True, on_delete=models.SET_NULL, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.file_name


class StagedUpload(models.Model):
    """A file between its preview and its import. It is in the database because a worker may share no disk."""

    course = models.ForeignKey(Course, on_delete=models.CASCADE, related_name="+")
    content = models.BinaryField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Upload {self.pk}"
