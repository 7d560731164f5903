# ruff: noqa: DJ008
from django.db import models
from opaque_keys.edx.django.models import CourseKeyField, LearningContextKeyField


class UserProfile(models.Model):
    user = models.OneToOneField("auth.User", models.CASCADE, related_name="profile", db_constraint=False)
    name = models.CharField(max_length=255)


class CourseAccessRole(models.Model):
    user = models.ForeignKey("auth.User", models.CASCADE, db_constraint=False)
    org = models.CharField(max_length=64)
    course_id = CourseKeyField(max_length=255, blank=True)
    role = models.CharField(max_length=64)


class CourseEnrollment(models.Model):
    user = models.ForeignKey("auth.User", models.CASCADE, db_constraint=False)
    course = models.ForeignKey("course_overviews.CourseOverview", models.DO_NOTHING, db_constraint=False)
    is_active = models.BooleanField(default=True)


class AnonymousUserId(models.Model):
    user = models.ForeignKey("auth.User", models.CASCADE, db_constraint=False)
    anonymous_user_id = models.CharField(max_length=32)
    course_id = LearningContextKeyField(max_length=255)
