"""How a course's students have done on each problem."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Count, Exists, OuterRef, Q, QuerySet, Sum

from kt_plugin.models import Attempt, Course, Problem, Skill, sql
from kt_plugin.models.versions import load_model_or_defaults
from kt_plugin.reports.classroom import natural_order

TAGS: Any = Problem.skills.through.objects
# With fewer answers, a mean mark says too little to rank a problem by.
ENOUGH_ANSWERS = 5
MOST_SORTED = 5000


class Results(NamedTuple):
    """Retries are left out. `right` counts full marks, and `partial` is the sum of the other scores."""

    answers: int = 0
    right: int = 0
    partial: float = 0

    @property
    def mean_score(self) -> float | None:
        return (self.right + self.partial) / self.answers if self.answers else None

    @property
    def share(self) -> float | None:
        return self.right / self.answers if self.answers else None


class ProblemRow(NamedTuple):
    problem: Problem
    skills: list[Skill]
    results: Results
    usual_seconds: float | None


def problems_of(course: Course) -> QuerySet[Problem]:
    return Problem.objects.filter(curriculum=course.curriculum_id, hidden=False)


def untagged(problems: QuerySet[Problem]) -> QuerySet[Problem]:
    return problems.filter(~Exists(TAGS.filter(problem=OuterRef("pk"))))


def tagged_with(problems: QuerySet[Problem], skill: int) -> QuerySet[Problem]:
    return problems.filter(pk__in=TAGS.filter(skill=skill).values("problem"))


def in_natural_order(problems: QuerySet[Problem]) -> Any:
    """Their ids. No database puts "Q. 2" before "Q. 10", so a list too long to sort here stays in order of arrival."""
    keys = dict(problems.values_list("pk", "key")[: MOST_SORTED + 1])
    if len(keys) > MOST_SORTED:
        return problems.order_by("pk").values_list("pk", flat=True)
    return by_key(keys)


def by_key(keys: Mapping[int, str]) -> list[int]:
    return sorted(keys, key=lambda pk: (natural_order(keys[pk]), pk))


def attempts_until(course: Course, at: datetime | None) -> QuerySet[Attempt]:
    """Without retries."""
    return Attempt.objects.filter(course=course, retry=False, **({"timestamp__lte": at} if at else {}))


def answered(course: Course, at: datetime | None = None) -> QuerySet[Problem]:
    return problems_of(course).filter(Exists(attempts_until(course, at).filter(problem=OuterRef("pk"))))


def attempts_on(course: Course, problems: Sequence[int], at: datetime | None = None) -> QuerySet[Attempt]:
    """Those of the course's active students, without retries."""
    attempts = attempts_until(course, at).filter(problem__in=problems)
    # Where all are active, the index alone gives the counts.
    inactive = course.students.filter(active=False)
    return attempts.exclude(student__in=inactive) if inactive.exists() else attempts


def results_by(attempts: QuerySet[Attempt], column: str) -> dict[int, Results]:
    counts = attempts.values_list(column).annotate(
        answers=Count("*"), right=Count("correct", Q(correct=True)), partial=Sum("score", default=0)
    )
    return {pk: Results(*results) for pk, *results in counts}


def results_on(course: Course, problems: Sequence[int], at: datetime | None = None) -> dict[int, Results]:
    """By the id of each problem that the course's active students have answered."""
    return results_by(attempts_on(course, problems, at), "problem")


def hardest_first(course: Course, problems: QuerySet[Problem], at: datetime | None = None) -> list[int]:
    """The ids of those with enough answers."""
    # Given ids and not a subquery, PostgreSQL counts along the index, in a third of the time.
    ranked = [
        (results.mean_score, -results.answers, pk)
        for batch in sql.batches(problems.values_list("pk", flat=True))
        for pk, results in results_on(course, batch, at).items()
        if results.answers >= ENOUGH_ANSWERS
    ]
    return [pk for *_rank, pk in sorted(ranked)]


def problem_rows(course: Course, ids: Sequence[int], at: datetime | None = None) -> list[ProblemRow]:
    """For a page's worth of ids, in their order."""
    problems, results = problems_of(course).in_bulk(ids), results_on(course, ids, at)
    skills = defaultdict(list)
    for tag in TAGS.filter(problem__in=ids).select_related("skill").order_by("skill"):
        skills[tag.problem_id].append(tag.skill)
    usual = load_model_or_defaults(course.curriculum.active_version_id).usual_duration(ids).tolist()
    return [
        ProblemRow(problems[pk], skills[pk], results.get(pk, Results()), seconds if seconds > 0 else None)
        for pk, seconds in zip(ids, usual, strict=True)
        if pk in problems
    ]
