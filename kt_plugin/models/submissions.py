"""What keeps a form that is sent twice from being acted on twice."""

from django.db import models
from django.utils import timezone


class Submission(models.Model):
    """A form that was sent in the last few minutes. The digest tells nothing of what it said."""

    digest = models.CharField(max_length=64, primary_key=True)
    # Where it led. Empty while it is being acted on.
    location = models.TextField(blank=True)
    sent_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.digest
