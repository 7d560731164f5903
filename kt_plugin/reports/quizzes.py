"""How a class did on each quiz, and on one."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime
from typing import NamedTuple

import numpy as np

from kt_plugin.models import Course, Skill
from kt_plugin.reports import periods, problems
from kt_plugin.reports.problems import Results


class QuizSummary(NamedTuple):
    """`problem` is the id of its first question. The figures are of each student's first mark on each question."""

    name: str
    problem: int
    questions: int
    answers: int
    mean_score: float | None
    day: date | None


def summaries(quizzes: Mapping[str, Sequence[int]], asked: np.ndarray) -> list[QuizSummary]:
    """Of the quizzes that the class has sat, the latest first, from the ASKED rows of its analysis."""
    by_id, found = {row[0]: row[1:] for row in asked.tolist()}, []
    for name, ids in quizzes.items():
        if theirs := [by_id[pk] for pk in ids if pk in by_id]:
            students, means, times, set_aside = np.array(theirs).T
            day = None if np.isnan(times).all() else periods.day_of(np.nanmin(times))
            mean = None if set_aside.all() else float(np.average(means, weights=students * (1 - set_aside)))
            found.append(QuizSummary(name, min(ids), len(ids), int(students.sum()), mean, day))
    # One with no date can only be placed by when it came.
    is_dated = all(quiz.day for quiz in found)
    return sorted(found, key=lambda quiz: (is_dated and quiz.day, quiz.problem), reverse=True)


def by_student(course: Course, ids: Sequence[int], at: datetime | None = None) -> list[tuple[int, Results]]:
    """Each active student who answered any of these problems, the lowest mean mark first."""
    results = problems.results_by(problems.attempts_on(course, ids, at), "student")
    return sorted(results.items(), key=lambda each: (each[1].mean_score, each[0]))


def total(results: Sequence[Results]) -> Results:
    return Results(*map(sum, zip(*results, strict=True)))


def by_skill(rows: Iterable[tuple[list[Skill], Results]]) -> list[tuple[Skill, int, Results]]:
    """From each question's skills and results: each skill answered, with its number of questions, the weakest first."""
    results = defaultdict(list)
    for skills, theirs in rows:
        for skill in skills if theirs.answers else ():
            results[skill].append(theirs)
    totals = [(skill, len(theirs), total(theirs)) for skill, theirs in results.items()]
    return sorted(totals, key=lambda each: (each[2].mean_score, each[0].pk))
