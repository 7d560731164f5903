"""Puts a prediction's reasons into a teacher's words."""

from dataclasses import dataclass

import numpy as np
from django.utils.translation import gettext_lazy as _

from kt_plugin.engine import predict as engine
from kt_plugin.engine.odds import sigmoid

# Under this change in the chance, a reason is said to make little difference.
NEGLIGIBLE = 0.015

# Each reason's label, then its sentence when it raises the chance, lowers it, and makes little difference.
# A reason is what it adds to those above it, so even a strong student's can be below zero: each names its yardstick.
WORDING = {
    "problem": (
        _("This problem"),
        _("This problem should be easier than average."),
        _("This problem should be harder than average."),
        _("This problem is of about average difficulty."),
    ),
    "skill_history": (
        _("Record on its skills"),
        _("For this much practice, their record on its skills counts in their favour."),
        _("For this much practice, their record on its skills counts against them."),
        _("Their record on its skills makes little difference."),
    ),
    "ability": (
        _("Their other work"),
        _("Beyond the problem's skills, the rest of their work counts in their favour."),
        _("Beyond the problem's skills, the rest of their work counts against them."),
        _("Their other work makes little difference."),
    ),
    "recent_form": (
        _("Latest answers"),
        _("Compared with their earlier record, their latest answers count in their favour."),
        _("Compared with their earlier record, their latest answers count against them."),
        _("Their latest answers make little difference."),
    ),
    "time_away": (
        _("Time since practice"),
        _("The time since they last practised counts in their favour."),
        _("The time since they last practised counts against them."),
        _("The time since they last practised makes little difference."),
    ),
}
EIKT_LABELS = {
    "skill": _("Skill"),
    "mastery": _("Mastery of the skill"),
    "sr_profile": _("Share right on this skill"),
    "df_profile": _("Share right on problems this hard"),
    "difficulty": _("Share of students right on this problem"),
}


@dataclass(frozen=True, slots=True)
class Contribution:
    """With the base, all `log_odds` sum to the prediction's logit, and all `change` to its probability."""

    name: str
    label: str
    log_odds: float
    change: float
    sentence: str


@dataclass(frozen=True, slots=True)
class EiktFeature:
    """`value` is in tenths, from 0 to 10. It is None for the skill itself, and where there is no history."""

    feature: str
    label: str
    value: int | None
    log_odds: float


@dataclass(frozen=True, slots=True)
class Explanation:
    """The base is the chance of an average student with this much practice, on an average problem."""

    base_rate: float
    base_log_odds: float
    # The largest first.
    contributions: list[Contribution]
    eikt_base_log_odds: float
    eikt: list[EiktFeature]


def in_words(explained: engine.Explanation) -> Explanation:
    """A reason's change is the step in the chance when it is taken in, after those before it in the engine's order."""
    path = sigmoid(np.cumsum([explained.base, *(part.log_odds for part in explained.contributions)]))
    base_rate, contributions = float(path[0]), []
    for (name, log_odds), change in zip(explained.contributions, np.diff(path).tolist(), strict=True):
        label, raises, lowers, neither = WORDING[name]
        sentence = neither if abs(change) < NEGLIGIBLE else raises if change > 0 else lowers
        contributions.append(Contribution(name, str(label), float(log_odds), change, str(sentence)))
    contributions.sort(key=lambda part: -abs(part.change))
    eikt = [EiktFeature(name, str(EIKT_LABELS[name]), value, log_odds) for name, value, log_odds in explained.eikt]
    return Explanation(base_rate, float(explained.base), contributions, float(explained.eikt_base), eikt)
