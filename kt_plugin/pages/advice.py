"""How suggestions are put to a teacher."""

from collections.abc import Mapping

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from kt_plugin.engine.sequencing import Reason
from kt_plugin.reports.recommendations import Adviser, Recommendation

REASONS = {
    Reason.NEEDS_HELP: gettext_lazy("On a skill where they need help"),
    Reason.PREREQUISITE: gettext_lazy("A prerequisite of %(skill)s"),
    Reason.KEEP_GOING: gettext_lazy("Begun, and not yet mastered"),
    Reason.REVIEW: gettext_lazy("Review due"),
    Reason.NEW_SKILL: gettext_lazy("A new skill that they are ready for"),
    Reason.EXTRA: gettext_lazy("Extra practice, as nothing else is due"),
}


def reason(suggestion: Recommendation, labels: Mapping[str | None, str]) -> str:
    """`labels` are by the skills' keys."""
    return str(REASONS[Reason(suggestion.reason)]) % {"skill": labels.get(suggestion.needed_for)}


def why_nothing(adviser: Adviser, skill: int | None = None) -> str:
    if skill is not None and skill not in adviser.offered:
        return _("Nothing to suggest: this skill's problems have no names, or are set aside.")
    if not adviser.offered:
        return _("Nothing to suggest: it takes a named problem that is tagged with a skill, and is not set aside.")
    return _("Nothing to suggest yet: they answered every suitable problem within the last hour.")
