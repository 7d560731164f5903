"""How units are put to a teacher or a parent."""

from typing import NamedTuple

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from kt_plugin.models.skill_map import Outline, labels
from kt_plugin.models.status import Status
from kt_plugin.pages.wording import NOT_STARTED
from kt_plugin.reports.classroom import Tally
from kt_plugin.reports.units import unit_status

# Stands in an address for the skills that have no unit.
NO_UNIT = "none"


class Group(NamedTuple):
    """A unit, or the skills that have none. `code` names it in an address."""

    code: str
    title: str
    skills: list[int]


def groups_of(outline: Outline) -> list[Group]:
    titles = labels(outline.units)
    return [
        Group(str(unit), titles[unit], skills) if unit else Group(NO_UNIT, _("Other skills"), skills)
        for unit, skills in outline.groups().items()
    ]


def filled_groups(outline: Outline) -> list[Group]:
    """What there is to roll up: nothing, unless a skill is in a unit."""
    groups = [group for group in groups_of(outline) if group.skills]
    return groups if any(group.code != NO_UNIT for group in groups) else []


def status_of(tally: Tally) -> str:
    status = unit_status(tally)
    return status.value if status else NOT_STARTED


def needing_help(count: int) -> str:
    return ngettext("%d needs help", "%d need help", count) % count


def remark(tally: Tally) -> str:
    """The count that explains a status, beside that of the skills mastered."""
    if tally.needs_help:
        return needing_help(tally.needs_help)
    if unit_status(tally) == Status.TOO_EARLY:
        return _("%d begun") % tally.started
    return _("%d close") % tally.close if tally.close else ""


def counts(tally: Tally, *, briefly: bool = False) -> str:
    mastered = ngettext("%(mastered)d of %(all)d skill mastered", "%(mastered)d of %(all)d skills mastered", sum(tally))
    parts = (
        mastered % {"mastered": tally.mastered, "all": sum(tally)},
        tally.close and _("%d close") % tally.close,
        tally.needs_help and needing_help(tally.needs_help),
        tally.too_early and _("%d too early to say") % tally.too_early,
        tally.not_started and _("%d not started") % tally.not_started,
    )
    return ", ".join(part for part in (parts[:3] if briefly else parts) if part)
