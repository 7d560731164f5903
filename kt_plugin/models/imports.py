"""The history of imports, what it takes to undo them, and files that wait for one."""

from typing import Any

from django.conf import settings
from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from kt_plugin import limits
from kt_plugin.models.attempts import Attempt
from kt_plugin.models.content import Problem, Skill
from kt_plugin.models.fields import KeyField
from kt_plugin.models.people import Course, Student


class ImportKind(models.TextChoices):
    ANSWERS = "answers", _("Answers")
    ROSTER = "roster", _("Roster")
    QMATRIX = "qmatrix", _("Skill tags")


class Import(models.Model):
    course = models.ForeignKey(Course, on_delete=models.CASCADE, related_name="imports")
    kind = models.CharField(max_length=10, choices=ImportKind, default=ImportKind.ANSWERS)
    file_name = models.CharField(max_length=limits.TITLE_LENGTH, blank=True)
    quiz = models.TextField(blank=True)
    # Of the answers as read, so that the same log is known again however it was saved.
    digest = models.CharField(max_length=64, blank=True)
    # `sources.files.outcomes.Outcome`, without anything that quotes a row.
    outcome = models.JSONField(default=dict)
    # The newest attempt of the site when the import began.
    last_attempt = models.BigIntegerField(default=0)
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, null=True, on_delete=models.SET_NULL, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    undone_at = models.DateTimeField(null=True)

    class Meta:
        verbose_name = _("import")
        verbose_name_plural = _("imports")
        default_permissions = ()

    def __str__(self) -> str:
        return self.file_name or str(_("Unnamed file"))


class Overlap(models.Model):
    """A run of attempt ids that an import's file contained, but that were already there."""

    source = models.ForeignKey(Import, on_delete=models.CASCADE, related_name="overlaps")
    first = models.BigIntegerField()
    last = models.BigIntegerField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Attempts {self.first} to {self.last}"


def _subject(model: type[models.Model]) -> Any:
    return models.ForeignKey(model, null=True, on_delete=models.CASCADE, related_name="+", db_constraint=False)


class Change(models.Model):
    """Something that an import set, other than a new attempt. It goes when its subject does, as in an erasure.

    Equal `before` and `after` mean that the file stated what an earlier import had set.
    """

    source = models.ForeignKey(Import, on_delete=models.CASCADE, related_name="changes")
    # The name of a `services.history.Aspect`.
    aspect = models.CharField(max_length=10)
    student = _subject(Student)
    attempt = _subject(Attempt)
    problem = _subject(Problem)
    skill = _subject(Skill)
    before = models.TextField()
    after = models.TextField()
    # Attempts with a higher id arrived under the change, and may rely on it.
    last_attempt = models.BigIntegerField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Change {self.pk}"


class Withdrawal(models.Model):
    """An answer that a corrected export took back, kept so that an undo can restore it. Its `Change`s stay."""

    # The id that the attempt had, and will have again.
    attempt = models.BigIntegerField(primary_key=True)
    student = models.ForeignKey(Student, on_delete=models.CASCADE, related_name="+")
    problem = models.ForeignKey(Problem, on_delete=models.CASCADE, related_name="+")
    event_id = KeyField()
    imported_by = models.BigIntegerField(db_index=True)
    # The attempt, and then its verdict and aliases, as Django serialises them.
    records = models.JSONField(encoder=DjangoJSONEncoder)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Withdrawal of attempt {self.attempt}"


class UploadStatus(models.TextChoices):
    WAITING = "waiting", _("Waiting for a worker")
    RUNNING = "running", _("Running")
    PREVIEWED = "previewed", _("Previewed")
    REFUSED = "refused", _("Refused")
    DONE = "done", _("Done")


class StagedUpload(models.Model):
    """A file between its preview and its import. It is in the database because a worker may share no disk."""

    course = models.ForeignKey(Course, on_delete=models.CASCADE, related_name="+")
    kind = models.CharField(max_length=10, choices=ImportKind, default=ImportKind.ANSWERS)
    file_name = models.CharField(max_length=limits.TITLE_LENGTH, blank=True)
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, null=True, on_delete=models.CASCADE, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    choices = models.JSONField(default=dict)
    dry_run = models.BooleanField(default=True)
    # Raised by each request, so that a job which was overtaken or delivered twice does nothing.
    job = models.IntegerField(default=0)
    status = models.CharField(max_length=10, choices=UploadStatus, default=UploadStatus.WAITING)
    step = models.CharField(max_length=10, blank=True)
    progress = models.FloatField(default=0)
    heard_at = models.DateTimeField(default=timezone.now)

    # What the last job found: an outcome or a refusal, either of which may quote rows.
    result = models.JSONField(default=dict)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.file_name


class UploadPart(models.Model):
    """A staged file comes in parts, since MySQL limits the size of a statement."""

    upload = models.ForeignKey(StagedUpload, on_delete=models.CASCADE, related_name="parts")
    content = models.BinaryField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Part {self.pk}"
