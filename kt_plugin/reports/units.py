"""Where a student stands on a unit, from where they stand on its skills."""

from collections import Counter
from collections.abc import Collection, Mapping

import numpy as np

from kt_plugin.engine.status import Level
from kt_plugin.models.status import STATUSES, Status
from kt_plugin.reports.classroom import Classroom, Tally
from kt_plugin.reports.standings import Standing

MASTERED_SHARE = 3 / 4


def unit_status(tally: Tally) -> Status | None:
    """The one rule, on a count of all the unit's skills, begun or not. None is not started."""
    if not tally.started:
        return None
    if tally.needs_help:
        return Status.NEEDS_HELP
    if tally.mastered >= MASTERED_SHARE * sum(tally):
        return Status.MASTERED
    return Status.CLOSE if 2 * (tally.mastered + tally.close) > sum(tally) else Status.TOO_EARLY


def unit_tally(skills: Collection[int], standings: Mapping[int, Standing]) -> Tally:
    """One student's. A skill on which they are stuck counts as needing help, as it does on the overview."""
    begun = [standings[skill] for skill in skills if skill in standings]
    counts = Counter(Status.NEEDS_HELP if each.is_stuck else each.status for each in begun)
    return Tally._make([*(counts[status] for status in STATUSES), len(skills) - len(begun)])


def unit_tallies(room: Classroom, skills: Collection[int]) -> list[Tally]:
    """`unit_tally` for a whole class at once, by each student's place."""
    rows, width = np.isin(room.rows["skill"], list(skills)), len(STATUSES)
    levels = np.where(room.in_need[rows], Level.NEEDS_HELP.value, room.progress.judged.level[rows])
    counts = np.bincount(room.student_of_row[rows] * width + levels, minlength=len(room.students) * width)
    return [Tally._make([*row, len(skills) - sum(row)]) for row in counts.reshape(-1, width).tolist()]
