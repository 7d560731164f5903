"""The public signals. Each is sent after commit, and a receiver's failure is logged, never raised."""

from django.dispatch import Signal

__all__ = ["attempt_scored", "carelessness_flagged", "import_finished", "model_activated", "skill_mastered"]

# sender=Attempt; attempt, probability (None for a retry, or a problem that is set aside)
attempt_scored = Signal()
# sender=Student; student, skill, proficiency, mastery, attempt
skill_mastered = Signal()
# sender=Flag; flag, attempt
carelessness_flagged = Signal()
# sender=ModelVersion; version, curriculum
model_activated = Signal()
# sender=Import; course, record, outcome
import_finished = Signal()
