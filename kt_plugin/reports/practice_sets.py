"""One set of problems on a skill, for a small group to work through together."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from django.db.models import Count, Q

from kt_plugin.conf import options
from kt_plugin.engine import sequencing
from kt_plugin.models import Attempt, Course, Problem, Student
from kt_plugin.models.practice import draw_problems, read_offered
from kt_plugin.reports.predictions import predict_problems

DRAWN = 120


class SetProblem(NamedTuple):
    """With the mean mark to expect of the group, and how many of them have seen it and solved it."""

    problem: Problem
    mark: float
    seen: int
    solved: int


def practice_set(course: Course, skill: int, students: Sequence[Student], count: int, easier: bool) -> list[SetProblem]:
    """Easiest first. The same group gets the same set until one of them answers something."""
    problems = list(read_offered(draw_problems({skill: ()}, DRAWN, course.key)[skill]))
    if not (problems and students):
        return []
    table = predict_problems(course, students, problems)
    marks = np.array([table.mean_marks(row) for row in range(len(students))])
    rows, columns = ({each.pk: place for place, each in enumerate(records)} for records in (students, problems))
    seen, solved = np.zeros((2, *marks.shape), bool)
    attempts = Attempt.objects.filter(student__in=rows, problem__in=columns).values_list("student", "problem")
    for student, problem, right in attempts.annotate(right=Count("pk", filter=Q(correct=True))).order_by():
        seen[rows[student], columns[problem]], solved[rows[student], columns[problem]] = True, right > 0
    reason = sequencing.Reason.NEEDS_HELP if easier else sequencing.Reason.KEEP_GOING
    chosen = sequencing.practice_set(marks, seen, solved, sequencing.aim(reason, options().TARGET_SUCCESS), count)
    return [
        SetProblem(problems[at], float(marks[:, at].mean()), int(seen[:, at].sum()), int(solved[:, at].sum()))
        for at in chosen.tolist()
    ]
