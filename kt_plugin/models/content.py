"""What is taught: curricula, their skills and their problems."""

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from kt_plugin.models.fields import key_field, title_field


class Curriculum(models.Model):
    """The unit of training. Courses that teach the same content share one, and pool their evidence."""

    key = key_field()
    # A teacher chose the key, so it is given up if the host comes to use it.
    key_chosen = models.BooleanField(default=False, editable=False)
    title = title_field()
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    active_version = models.ForeignKey(
        "ModelVersion", null=True, on_delete=models.SET_NULL, related_name="+", editable=False
    )
    pinned = models.BooleanField(default=False, editable=False)
    # Raised whenever every student must be replayed. A state with a lower epoch is still to do.
    epoch = models.IntegerField(default=0, editable=False)
    # A digest of the log and tags as the last training saw them.
    fingerprint = models.CharField(max_length=64, blank=True, editable=False)
    checked_at = models.DateTimeField(null=True, editable=False)
    lease_run = models.BigIntegerField(null=True, editable=False)
    lease_until = models.DateTimeField(null=True, editable=False)
    # The retrains and roll-backs that people have asked for since then.
    requests_since = models.DateTimeField(null=True, editable=False)
    requests = models.IntegerField(default=0, editable=False)

    class Meta:
        verbose_name = _("curriculum")
        verbose_name_plural = _("curricula")
        constraints = [models.UniqueConstraint(fields=["key"], name="kt_curriculum_key")]
        permissions = [("change_shared_curriculum", "Can change a curriculum that other people's courses use")]

    def __str__(self) -> str:
        return self.title or self.key


class Unit(models.Model):
    """A unit or standard: a group of skills."""

    curriculum = models.ForeignKey(Curriculum, on_delete=models.CASCADE, related_name="units", db_index=False)
    key = key_field()
    title = title_field()
    position = models.PositiveIntegerField(default=0, editable=False)

    class Meta:
        verbose_name = _("unit")
        verbose_name_plural = _("units")
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["curriculum", "key"], name="kt_unit_key")]

    def __str__(self) -> str:
        return self.title or self.key


class Skill(models.Model):
    label = ""

    curriculum = models.ForeignKey(Curriculum, on_delete=models.CASCADE, related_name="skills", db_index=False)
    key = key_field()
    title = title_field()
    # The skill map. Skills go by their unit's position, then by their own; None is a skill that has no place yet.
    unit = models.ForeignKey(Unit, null=True, on_delete=models.SET_NULL, related_name="skills", editable=False)
    position = models.PositiveIntegerField(null=True, editable=False)
    prerequisites = models.ManyToManyField("self", symmetrical=False, related_name="leads_to", editable=False)

    class Meta:
        verbose_name = _("skill")
        verbose_name_plural = _("skills")
        constraints = [models.UniqueConstraint(fields=["curriculum", "key"], name="kt_skill_key")]

    def __str__(self) -> str:
        return self.label or self.title or self.key


class InputType(models.TextChoices):
    TEXT = "text", _("Typed")
    CHOICE = "choice", _("Multiple choice")
    OTHER = "other", _("Other")


class Actions(models.TextChoices):
    ONE = "one", _("One")
    MULTIPLE = "multiple", _("Several")


class Gaming(models.TextChoices):
    LIMITED = "limited", _("Limited")
    MULTIPLE = "multiple", _("Feedback allows repeated guesses")


class Problem(models.Model):
    # What BKFC reads of a problem.
    DESCRIPTORS = ("input_type", "actions", "gaming")
    # A change to one of these changes what its answers count as.
    SCORED_BY = (*DESCRIPTORS, "set_aside")
    label = ""

    curriculum = models.ForeignKey(Curriculum, on_delete=models.CASCADE, related_name="problems", db_index=False)
    key = key_field()
    title = title_field()
    skills = models.ManyToManyField(Skill, blank=True, related_name="problems", verbose_name=_("skills"))
    # Stands in for answers that name skills but no problem.
    hidden = models.BooleanField(default=False, editable=False)
    # Its answers are kept, but are not evidence.
    set_aside = models.BooleanField(_("set aside"), default=False, db_default=False)
    input_type = models.CharField(_("input type"), max_length=10, choices=InputType, blank=True)
    actions = models.CharField(_("actions required"), max_length=10, choices=Actions, blank=True)
    gaming = models.CharField(_("gaming option"), max_length=10, choices=Gaming, blank=True)

    class Meta:
        verbose_name = _("problem")
        verbose_name_plural = _("problems")
        constraints = [models.UniqueConstraint(fields=["curriculum", "key", "hidden"], name="kt_problem_key")]

    def __str__(self) -> str:
        return gettext("Unnamed problem") if self.hidden else self.label or self.title or self.key
