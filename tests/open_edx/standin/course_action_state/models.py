# ruff: noqa: DJ008
from django.db import models
from opaque_keys.edx.django.models import CourseKeyField


class CourseRerunState(models.Model):
    course_key = CourseKeyField(max_length=255)
    source_course_key = CourseKeyField(max_length=255)
    state = models.CharField(max_length=50)
