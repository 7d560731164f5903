"""Which questions may be at fault, and how students get them wrong."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np
from django.db.models import Count
from django.utils.translation import gettext_lazy as _

from kt_plugin.engine.items import Fault
from kt_plugin.engine.marks import HIGHEST_ERROR
from kt_plugin.models import Course
from kt_plugin.reports import problems
from kt_plugin.reports.analyses import Analyses
from kt_plugin.reports.classroom import Classroom

WARNINGS = {
    Fault.REVERSED: _("Students who know this get it wrong: check the key."),
    Fault.UNRELATED: _("Strong students do no better than others: check the wording, and whether it can be guessed."),
}
# A wrong answer is common if this many students gave it.
COMMON = 2
# Suspect questions drive a skill if they lower its mean mark by this much.
DRIVING = 0.03
MOST_SUSPECTS = 5000
# In a list of ids, it keeps a page's number of queries the same whether or not there are any.
NO_ID = 0


class Quality(NamedTuple):
    discrimination: float | None = None
    warning: str = ""


class Driven(NamedTuple):
    """A skill's suspect questions, and its mean mark with them and without. None if it has no other answers."""

    problems: list[int]
    mean_score: float
    without: float | None


class Questions:
    """Judged from the active students of all courses on the course's curriculum."""

    def __init__(self, analyses: Analyses) -> None:
        self.course, self.at, self.analysed = analyses.course, analyses.at, analyses["questions"]
        self._items = self.analysed.arrays["items"]

    def quality(self, ids: Collection[int]) -> dict[int, Quality]:
        found = {
            pk: Quality(None if np.isnan(discrimination) else discrimination, str(WARNINGS.get(fault, "")))
            for pk, discrimination, fault in self._items[np.isin(self._items["id"], list(ids))].tolist()
        }
        return {pk: found.get(pk, Quality()) for pk in ids}

    def suspects(self) -> list[int]:
        """The ids of those with a warning that the course has answered and that still count, the gravest first."""
        warned = self._items[self._items["fault"] > 0]
        ids = warned["id"][np.lexsort((warned["discrimination"], -warned["fault"]))][:MOST_SUSPECTS].tolist()
        counting = problems.answered(self.course, self.at).filter(set_aside=False).values_list("pk", flat=True)
        kept = set(counting.filter(pk__in=[NO_ID, *ids]))
        return [pk for pk in ids if pk in kept]


def driven_skills(course: Course, room: Classroom, skills: Collection[int], suspects: list[int]) -> dict[int, Driven]:
    """Those of the skills that look weaker than they would without their suspect questions."""
    by_skill, wanted = defaultdict(list), set(suspects)
    for skill, problem in (
        problems.TAGS.filter(skill__in=[NO_ID, *skills]).order_by("problem").values_list("skill", "problem")
    ):
        if problem in wanted:
            by_skill[skill].append(problem)
    results = problems.results_on(course, [NO_ID, *{pk for ids in by_skill.values() for pk in ids}], room.at)
    driven = {}
    for skill, ids in by_skill.items():
        rows, theirs = room.rows["skill"] == skill, [results[pk] for pk in ids if pk in results]
        answers, total = room.rows["attempts"][rows].sum().item(), room.rows["total_score"][rows].sum().item()
        others = answers - sum(each.answers for each in theirs)
        without = (total - sum(each.right + each.partial for each in theirs)) / others if others > 0 else None
        if answers and (without is None or without - total / answers >= DRIVING):
            driven[skill] = Driven(ids, total / answers, without)
    return driven


def common_wrong_answers(
    course: Course, ids: Sequence[int], most: int, at: datetime | None = None
) -> dict[int, list[tuple[str, int]]]:
    """By problem: the responses, with how many of the course's students gave each, the commonest first."""
    wrong = problems.attempts_on(course, ids, at).filter(correct=False, response__isnull=False)
    counts = wrong.exclude(score__gt=HIGHEST_ERROR).values_list("problem", "response")
    found: dict[int, list[tuple[str, int]]] = defaultdict(list)
    for problem, response, students in counts.annotate(n=Count("student", distinct=True)).filter(n__gte=COMMON):
        found[problem].append((response, students))
    return {pk: sorted(given, key=lambda each: (-each[1], each[0]))[:most] for pk, given in found.items()}
