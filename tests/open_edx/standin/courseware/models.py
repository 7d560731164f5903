# ruff: noqa: DJ001, DJ008
from django.db import models
from opaque_keys.edx.django.models import LearningContextKeyField, UsageKeyField


class Graded(models.Model):
    state = models.TextField(null=True)
    grade = models.FloatField(null=True)
    max_grade = models.FloatField(null=True)

    class Meta:
        abstract = True


class StudentModule(Graded):
    student = models.ForeignKey("auth.User", models.CASCADE, db_constraint=False)
    course_id = LearningContextKeyField(max_length=255)
    module_state_key = UsageKeyField(max_length=255)
    module_type = models.CharField(max_length=32)
    modified = models.DateTimeField(auto_now=True)

    def save(self, **options):
        super().save(**options)
        if self.module_type == "problem":
            copied = {name: getattr(self, name) for name in ("state", "grade", "max_grade")}
            StudentModuleHistory.objects.create(student_module=self, created=self.modified, **copied)


class StudentModuleHistory(Graded):
    student_module = models.ForeignKey(StudentModule, models.CASCADE)
    created = models.DateTimeField()

    @staticmethod
    def get_history(modules):
        return list(StudentModuleHistory.objects.filter(student_module__in=modules).order_by("-pk"))
