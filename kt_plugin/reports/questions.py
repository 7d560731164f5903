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


def driven_skills(analyses: Analyses, skills: Collection[int]) -> dict[int, Driven]:
    """Those of the skills that look weaker than they would without their suspect questions, by first marks."""
    asked, tagged = analyses["changes"].arrays["asked"], defaultdict(list)
    tags = problems.TAGS.filter(skill__in=[NO_ID, *skills], problem__set_aside=False)
    for skill, problem in tags.values_list("skill", "problem"):
        tagged[skill].append(problem)
    driven = {}
    for skill, ids in tagged.items():
        theirs = asked[np.isin(asked["id"], ids)]
        if (suspect := np.isin(theirs["id"], analyses.suspects())).any():
            mean, without = _mean_score(theirs), None if suspect.all() else _mean_score(theirs[~suspect])
            if without is None or without - mean >= DRIVING:
                driven[skill] = Driven(theirs["id"][suspect].tolist(), mean, without)
    return driven


def _mean_score(asked: np.ndarray) -> float:
    return float(np.average(asked["mean_score"], weights=asked["students"]))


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
