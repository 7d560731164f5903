"""Trained models, and the record of the runs that made them."""

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from kt_plugin.models.content import Curriculum


class ModelVersionManager(models.Manager["ModelVersion"]):
    def get_queryset(self) -> models.QuerySet["ModelVersion"]:
        return super().get_queryset().defer("parameters")


class ModelVersion(models.Model):
    """A model that went live. Its parameters never change."""

    curriculum = models.ForeignKey(Curriculum, on_delete=models.CASCADE, related_name="versions", db_index=False)
    number = models.PositiveIntegerField(_("number"))
    created_at = models.DateTimeField(_("trained"), default=timezone.now)
    # Too little data for the gate to judge it.
    provisional = models.BooleanField(_("provisional"), default=False)
    # `engine.model.Model.to_bytes`: plain arrays with a format number.
    parameters = models.BinaryField()
    # On held-out students: {"attempts", "models": {name: {"auc", "rmse", "log_loss", "ece"}}, "calibration": [...],
    # "statuses": `engine.foresight.Foresight.scores`, "status_cells"}. A model of format 1 lacks the last two.
    scores = models.JSONField(default=dict)
    attempts = models.BigIntegerField(default=0)
    students = models.IntegerField(default=0)
    # With `saw_held_out`, tells the next gate which attempts this model has not seen.
    last_attempt = models.BigIntegerField(default=0)
    saw_held_out = models.BooleanField(default=True)
    # It learnt from answers or marks that an undo has since taken back.
    saw_undone = models.BooleanField(default=False)

    objects = ModelVersionManager()

    class Meta:
        verbose_name = _("model version")
        verbose_name_plural = _("model versions")
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["curriculum", "number"], name="kt_version_number")]

    def __str__(self) -> str:
        return gettext("Version %d") % self.number


class RunStatus(models.TextChoices):
    FITTING = "fitting", _("Training")
    REBUILDING = "rebuilding", _("Updating students")
    DONE = "done", _("Done")
    FAILED = "failed", _("Failed")
    INTERRUPTED = "interrupted", _("Interrupted")


class RunOutcome(models.TextChoices):
    ACTIVATED = "activated", _("New model in use")
    PROVISIONAL = "provisional", _("New model in use, provisionally")
    REJECTED = "rejected", _("New model rejected")
    UNCHANGED = "unchanged", _("Model unchanged")


class TrainingRun(models.Model):
    UNDER_WAY = (RunStatus.FITTING, RunStatus.REBUILDING)

    curriculum = models.ForeignKey(Curriculum, on_delete=models.CASCADE, related_name="runs")
    status = models.CharField(_("status"), max_length=12, choices=RunStatus, default=RunStatus.FITTING)
    outcome = models.CharField(_("outcome"), max_length=12, choices=RunOutcome, blank=True)
    reason = models.TextField(_("reason"), blank=True)
    error = models.TextField(_("error"), blank=True)
    started_at = models.DateTimeField(_("started"), default=timezone.now)
    finished_at = models.DateTimeField(_("finished"), null=True)
    attempts = models.BigIntegerField(default=0)
    students = models.IntegerField(default=0)
    # The candidate's, in the form of `ModelVersion.scores`.
    scores = models.JSONField(default=dict)
    version = models.ForeignKey(ModelVersion, null=True, on_delete=models.SET_NULL, related_name="+")

    class Meta:
        verbose_name = _("training run")
        verbose_name_plural = _("training runs")
        default_permissions = ()

    def __str__(self) -> str:
        return gettext("Run %s") % self.pk
