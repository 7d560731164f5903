# ruff: noqa: DJ008
from django.db import models


class StudentItem(models.Model):
    student_id = models.CharField(max_length=255)
    course_id = models.CharField(max_length=255)
    item_id = models.CharField(max_length=255)


class Score(models.Model):
    points_earned = models.PositiveIntegerField()
    points_possible = models.PositiveIntegerField()
    created_at = models.DateTimeField(auto_now_add=True)


class ScoreSummary(models.Model):
    student_item = models.OneToOneField(StudentItem, models.CASCADE)
    latest = models.ForeignKey(Score, models.CASCADE)
