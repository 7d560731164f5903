"""How statuses and figures are put to a teacher, the same on every page."""

from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from kt_plugin.models.status import Status
from kt_plugin.reports.classroom import Standing

NOT_STARTED = "not_started"
# Best first. Each has a symbol, so that colour is never the only sign.
LABELS: dict[str, Any] = {
    **{status.value: status.label for status in reversed(Status)},
    NOT_STARTED: gettext_lazy("Not started"),
}
SYMBOLS = {"mastered": "✓", "close": "◐", "needs_help": "!", "too_early": "…", NOT_STARTED: "·"}
# The order in which a teacher wants to hear of them.
URGENT_FIRST = ["needs_help", "close", "mastered", "too_early", NOT_STARTED]
TELLING_RUN = 3


def percent(share: float) -> str:
    return _("%d%%") % round(100 * share)


def chance(probability: float) -> str:
    """Never 0 or 100: the models are not certain of anything."""
    return percent(min(max(probability, 0.01), 0.99))


def mastery(estimate: float) -> str:
    """Rounded down, so that a figure never claims a status that it falls short of."""
    return percent(whole_points(estimate) / 100)


def whole_points(estimate: float) -> int:
    return int(100 * estimate + 1e-6)


def points(change: float) -> str:
    """A change in a chance, in percentage points."""
    return f"{round(100 * change):+d}".replace("+0", "0").replace("-", "\N{MINUS SIGN}")


def reason(standing: Standing) -> str:
    """The evidence. Recent answers weigh most, so a run of them explains a status that the totals would not."""
    evidence = _("%(right)d of %(answers)d right") % {"right": standing.right, "answers": standing.attempts}
    telling = standing.run >= TELLING_RUN and 0 < standing.right < standing.attempts
    if telling and standing.last_was_right:
        said = _("%(evidence)s, including the last %(run)d")
    elif telling:
        said = _("%(evidence)s, the last %(run)d wrong")
    elif standing.status in (Status.CLOSE, Status.MASTERED) and 2 * standing.right <= standing.attempts:
        # Where most students know a skill from the start, a few misses do not outweigh that.
        said = _("%(evidence)s, so worth checking")
    else:
        return evidence
    return said % {"evidence": evidence, "run": standing.run}


def duration(seconds: float) -> str:
    if seconds < 1:
        return _("under 1 s")
    if seconds < 100:
        return _("%d s") % round(seconds)
    return _("%d min") % round(seconds / 60) if seconds < 6000 else _("%d h") % round(seconds / 3600)
