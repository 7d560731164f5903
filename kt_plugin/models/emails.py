"""Who has asked for the weekly email."""

from django.conf import settings
from django.db import models

from kt_plugin.models.people import Course


class WeeklyEmail(models.Model):
    """One teacher's choice of courses, and what the nightly job cannot know without a request."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, on_delete=models.CASCADE, related_name="+")
    courses = models.ManyToManyField(Course, related_name="weekly_emails")
    # The absolute address that a course's id follows, on the host and mount where it was last turned on.
    courses_url = models.TextField()
    language = models.CharField(max_length=35, blank=True)
    # The Monday of the latest week that needs no more mail. A run claims a week by raising it.
    week = models.DateField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Weekly email {self.pk}"
