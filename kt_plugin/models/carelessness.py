"""Scores and flags on wrong answers, which are derived, and instructors' verdicts, which are not.

The derived tables are rewritten every night, so they go without constraints that the database would check row by row.
"""

from hashlib import sha256

from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from kt_plugin.models.attempts import Attempt
from kt_plugin.models.content import Problem
from kt_plugin.models.people import Student


class FlagKind(models.TextChoices):
    SLIP = "slip", _("Slip")
    RUSHED = "rushed", _("Rushed")


class Decision(models.TextChoices):
    CONFIRMED = "confirmed", _("Confirmed")
    DISMISSED = "dismissed", _("Dismissed")


class ErrorScore(models.Model):
    """The three detectors' scores for a wrong answer that is not a retry. Each is None where it does not apply."""

    attempt = models.OneToOneField(
        Attempt, primary_key=True, on_delete=models.CASCADE, related_name="error_score", db_constraint=False
    )
    contextual_slip = models.FloatField(null=True)
    ml_slip = models.FloatField(null=True)
    bkfc = models.FloatField(null=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Scores of attempt {self.pk}"


class Flag(models.Model):
    """A prompt to look at a wrong answer, with the figures behind it as they stood at the time."""

    attempt = models.OneToOneField(
        Attempt, primary_key=True, on_delete=models.CASCADE, related_name="flag", db_constraint=False
    )
    # Copies of the attempt's, so that a class's flags are counted and sorted without reading its log.
    student = models.ForeignKey(
        Student, on_delete=models.CASCADE, related_name="flags", db_constraint=False, db_index=False
    )
    problem = models.ForeignKey(
        Problem, on_delete=models.DO_NOTHING, related_name="+", db_constraint=False, db_index=False
    )
    time = models.FloatField(null=True)

    kind = models.CharField(_("kind"), max_length=10, choices=FlagKind)
    probability = models.FloatField()
    known = models.FloatField(null=True)
    earlier = models.IntegerField()
    duration = models.FloatField(null=True)
    usual_duration = models.FloatField(null=True)

    class Meta:
        verbose_name = _("flag")
        verbose_name_plural = _("flags")
        default_permissions = ()
        indexes = [models.Index(fields=["student", "time", "problem", "attempt"], name="kt_flag_student")]

    def __str__(self) -> str:
        return self.reason

    @property
    def reason(self) -> str:
        if self.kind == FlagKind.RUSHED:
            return gettext("Answered in %(took)s s, where this usually takes %(usual)s s.") % {
                "took": _seconds(self.duration or 0),
                "usual": _seconds(self.usual_duration or 0),
            }
        return gettext(
            "Seems to know this (%(known)d%% likely, after %(earlier)d earlier answers) "
            "and had a chance of %(chance)d%% of getting it right."
        ) % {"known": _percent(self.known or 0), "earlier": self.earlier, "chance": _percent(self.probability)}


def _seconds(duration: float) -> str:
    return f"{duration:.1g}" if duration < 1 else f"{duration:.0f}"


def _percent(chance: float) -> int:
    """Never 100: the models are not certain of anything."""
    return min(round(100 * chance), 99)


class Verdict(models.Model):
    """An instructor's word on a flag. It hangs on the attempt, so it outlasts a retrain that drops the flag."""

    NOTE_LENGTH = 2000

    attempt = models.OneToOneField(Attempt, primary_key=True, on_delete=models.CASCADE, related_name="verdict")
    decision = models.CharField(_("decision"), max_length=10, choices=Decision)
    note = models.TextField(_("note"), blank=True, max_length=NOTE_LENGTH)
    # The flag as the instructor saw it.
    kind = models.CharField(_("kind"), max_length=10, choices=FlagKind)
    reason = models.TextField(_("reason"))
    given_by = models.ForeignKey(settings.AUTH_USER_MODEL, null=True, on_delete=models.SET_NULL, related_name="+")
    given_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = _("verdict")
        verbose_name_plural = _("verdicts")
        default_permissions = ()

    def __str__(self) -> str:
        return self.get_decision_display()

    @property
    def version(self) -> str:
        """Changes whenever the verdict does, so that a form can tell that it was overtaken."""
        return sha256(f"{self.given_at.timestamp()} {self.note}".encode()).hexdigest()[:16]
