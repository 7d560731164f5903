"""A curriculum's quizzes. A quiz is the name that its problems' keys begin with."""

from collections.abc import Iterable
from itertools import chain, count

from django.db.models import QuerySet

from kt_plugin.formats.keys import JOINT, split
from kt_plugin.models import Course, Import, Problem
from kt_plugin.sources.files.outcomes import Undecided

# Their keys are a problem and its step.
STEP_FORMATS = ("datashop-steps", "datashop-transactions", "kdd-cup")


class WhichQuiz(Undecided):
    """The file does not say which quiz it is. `name` is the likeliest: an existing quiz's, or else a free one."""

    def __init__(self, message: str, name: str) -> None:
        super().__init__(message, "quiz")
        self.name = name


def _grouped(course: Course, start: str) -> dict[str, dict[int, str]]:
    """The problems whose keys have two parts, the second with this start: by the first, and newest first."""
    problems = Problem.objects.filter(curriculum=course.curriculum_id, key__contains=JOINT + start).order_by("-pk")
    groups: dict[str, dict[int, str]] = {}
    for pk, key in problems.values_list("pk", "key"):
        name, *rest = split(key)
        if len(rest) == 1:
            groups.setdefault(name, {})[pk] = rest[0]
    return groups


def _imports(course: Course) -> QuerySet[Import]:
    return Import.objects.filter(course__curriculum=course.curriculum_id)


def _sure_quizzes(course: Course) -> dict[str, dict[int, str]]:
    # A problem of any other log might have two parts too.
    named = set(_imports(course).exclude(quiz="").values_list("quiz", flat=True))
    groups = (
        (name, {pk: each for pk, each in questions.items() if name in named or each.startswith("Q. ")})
        for name, questions in _grouped(course, "" if named else "Q. ").items()
    )
    return {name: questions for name, questions in groups if questions}


def questions_by_quiz(course: Course) -> dict[str, set[str]]:
    """The quizzes of the course's curriculum that a file may be of, newest first."""
    return {name: set(questions.values()) for name, questions in _sure_quizzes(course).items()}


def problems_by_quiz(course: Course) -> dict[str, dict[int, str]]:
    """To show, each with its questions by their problems' ids. A log of many quizzes leaves only keys to go by."""
    has_steps = _imports(course).filter(outcome__format__in=STEP_FORMATS).exists()
    return _sure_quizzes(course) if has_steps else _grouped(course, "")


def free_name(name: str, taken: Iterable[str]) -> str:
    taken = {each.casefold() for each in taken}
    return next(
        each for each in chain([name], (f"{name} ({number})" for number in count(2))) if each.casefold() not in taken
    )
