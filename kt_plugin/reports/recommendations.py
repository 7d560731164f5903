"""Which problems to give a student next."""

from collections import Counter
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db.models import Exists, F, OuterRef, Q, Window
from django.db.models.functions import RowNumber
from django.utils import timezone

from kt_plugin.conf import options
from kt_plugin.engine.memory import RETRY_SECONDS
from kt_plugin.engine.status import Level
from kt_plugin.models import Attempt, Course, Problem, Skill, Student
from kt_plugin.reports.mastery import Progress
from kt_plugin.reports.predictions import Prediction, predict_problems, predict_skills

TAGS: Any = Problem.skills.through.objects

MOST_RECOMMENDED = 50
# These bound the work in a large curriculum.
SKILLS_CONSIDERED = 20
PROBLEMS_CONSIDERED = 100
# Each is added to a problem's distance from the target chance.
NOT_STARTED, SOLVED_BEFORE, SAME_SKILL_AGAIN = 0.05, 0.10, 0.03


@dataclass(frozen=True)
class Recommendation:
    """`skill` is the one, not yet mastered, for which the problem was chosen."""

    problem: str
    problem_title: str
    skill: str
    skill_title: str
    prediction: Prediction


def recommend(course: Course, student: Student, count: int = 5, target: float | None = None) -> list[Recommendation]:
    """Problems on skills not yet mastered, whose mean mark is near the target. None would count as a retry."""
    target = options().TARGET_SUCCESS if target is None else target
    progress = Progress.of([student.pk] if student.pk else [])
    practised = progress.rows["skill"]
    started, mastered = set(practised.tolist()), practised[progress.judged.level == Level.MASTERED].tolist()
    skills = _open_skills(course, student, started, mastered, target)

    attempts = Attempt.objects.filter(student=student.pk or 0)
    just_now = Q(timestamp__gt=timezone.now() - timedelta(seconds=RETRY_SECONDS))
    solved = set(attempts.filter(correct=True).values_list("problem", flat=True))
    tags = list(
        TAGS.filter(skill__in=skills, problem__hidden=False)
        .exclude(problem__in=attempts.filter(just_now).values("problem"))
        .annotate(place=Window(RowNumber(), partition_by=F("skill"), order_by="problem"))
        .filter(place__lte=PROBLEMS_CONSIDERED)
        .order_by("problem", "skill")
        .values_list("problem", "skill")
    )
    problems = Problem.objects.only("key", "title", "hidden").in_bulk({problem for problem, _skill in tags})
    table = predict_problems(course, [student], list(problems.values()))
    column = {problem: place for place, problem in enumerate(problems)}
    chances = table.mean_marks(0).tolist()
    costs = {
        (problem, skill): abs(chances[column[problem]] - target)
        + NOT_STARTED * (skill not in started)
        + SOLVED_BEFORE * (problem in solved)
        for problem, skill in tags
    }

    chosen: list[Recommendation] = []
    uses: Counter[int] = Counter()
    while costs and len(chosen) < count:
        problem, skill = min(costs, key=lambda tag: costs[tag] + SAME_SKILL_AGAIN * uses[tag[1]])
        names = (problems[problem].key, str(problems[problem]), skills[skill].key, str(skills[skill]))
        chosen.append(Recommendation(*names, table.cell(0, column[problem])))
        uses[skill] += 1
        costs = {tag: cost for tag, cost in costs.items() if tag[0] != problem}
    return chosen


def _open_skills(
    course: Course, student: Student, started: set[int], mastered: list[int], target: float
) -> dict[int, Skill]:
    """The unmastered skills most worth a look: those begun first, then those whose typical problem suits best."""
    has_problems = Exists(TAGS.filter(skill=OuterRef("pk"), problem__hidden=False))
    skills = list(Skill.objects.filter(has_problems, curriculum=course.curriculum_id).exclude(pk__in=mastered))
    distance = abs(predict_skills(course, [student], skills).mean_marks(0) - target)
    ranked = sorted(range(len(skills)), key=lambda i: (skills[i].pk not in started, distance[i], skills[i].key))
    return {skills[i].pk: skills[i] for i in ranked[:SKILLS_CONSIDERED]}
