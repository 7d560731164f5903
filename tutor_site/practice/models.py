from django.conf import settings
from django.db import models
from django.utils import timezone


class Unit(models.Model):
    key = models.SlugField(unique=True)
    title = models.CharField(max_length=200)

    def __str__(self) -> str:
        return self.title


class Topic(models.Model):
    key = models.SlugField()
    title = models.CharField(max_length=200)

    def __str__(self) -> str:
        return self.title


class Question(models.Model):
    unit = models.ForeignKey(Unit, on_delete=models.CASCADE, related_name="questions")
    key = models.SlugField()
    text = models.CharField(max_length=200)
    solution = models.CharField(max_length=20)
    topics = models.ManyToManyField(Topic, related_name="questions")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["unit", "key"], name="practice_question_key")]

    def __str__(self) -> str:
        return self.text


class Section(models.Model):
    key = models.SlugField(unique=True)
    title = models.CharField(max_length=200)
    unit = models.ForeignKey(Unit, on_delete=models.CASCADE, related_name="sections")
    teachers = models.ManyToManyField(settings.AUTH_USER_MODEL, related_name="sections_taught")
    students = models.ManyToManyField(settings.AUTH_USER_MODEL, related_name="sections")

    def __str__(self) -> str:
        return self.title


class Answer(models.Model):
    """Made when the question is shown, so that the server does the timing. `correct` is None until it is answered."""

    section = models.ForeignKey(Section, on_delete=models.CASCADE, related_name="answers")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, on_delete=models.CASCADE, related_name="answers")
    question = models.ForeignKey(Question, on_delete=models.CASCADE, related_name="answers")
    shown_at = models.DateTimeField(default=timezone.now)
    answered_at = models.DateTimeField(null=True)
    took = models.DurationField(null=True)
    correct = models.BooleanField(null=True)

    def __str__(self) -> str:
        return f"Answer {self.pk}"
