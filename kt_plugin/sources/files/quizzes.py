"""A curriculum's quizzes. A quiz is the name that its problems' keys begin with."""

from collections.abc import Iterable
from itertools import chain, count

from kt_plugin.formats.keys import JOINT, split
from kt_plugin.models import Course, Import, Problem
from kt_plugin.sources.files.outcomes import Undecided


class WhichQuiz(Undecided):
    """The file does not say which quiz it is. `name` is the likeliest: an existing quiz's, or else a free one."""

    def __init__(self, message: str, name: str) -> None:
        super().__init__(message, "quiz")
        self.name = name


def questions_by_quiz(course: Course) -> dict[str, set[str]]:
    return {name: set(questions.values()) for name, questions in problems_by_quiz(course).items()}


def problems_by_quiz(course: Course) -> dict[str, dict[int, str]]:
    """The quizzes of the course's curriculum, newest first, each with its questions by their problems' ids."""
    problems = Problem.objects.filter(curriculum=course.curriculum_id).order_by("-pk")
    imports = Import.objects.filter(course__curriculum=course.curriculum_id).exclude(quiz="")
    # A problem of any other log might have two parts too.
    named = set(imports.values_list("quiz", flat=True))
    quizzes: dict[str, dict[int, str]] = {}
    for pk, key in problems.filter(key__contains=JOINT if named else f"{JOINT}Q. ").values_list("pk", "key"):
        name, *rest = split(key)
        if len(rest) == 1 and (name in named or rest[0].startswith("Q. ")):
            quizzes.setdefault(name, {})[pk] = rest[0]
    return quizzes


def free_name(name: str, taken: Iterable[str]) -> str:
    taken = {each.casefold() for each in taken}
    return next(
        each for each in chain([name], (f"{name} ({number})" for number in count(2))) if each.casefold() not in taken
    )
