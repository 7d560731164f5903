"""Which quiz an export is of. A quiz is the name that its problems' keys, and its answers' event ids, begin with."""

import re
from itertools import count
from typing import TYPE_CHECKING

from django.db.models import Q
from django.utils.translation import gettext as _

from kt_plugin.formats.headers import quoted
from kt_plugin.formats.layouts.base import compose
from kt_plugin.models import Course, Import, Problem, sql
from kt_plugin.services.importing.outcomes import Undecided

if TYPE_CHECKING:
    from kt_plugin.formats.logs import Log

QUESTION_KEY = re.compile(r"((?:[^|\\]|\\.)+) \| (Q\. [^|]+|\d+)", re.DOTALL)
SITTINGS_SAMPLED = 200


class WhichQuiz(Undecided):
    """The export does not say which quiz it is. `name` is the likeliest: an existing quiz's, or else a free one."""

    def __init__(self, message: str, name: str) -> None:
        super().__init__(message, "quiz")
        self.name = name


def questions_by_quiz(course: Course) -> dict[str, set[str]]:
    """The quizzes of the course's curriculum, newest first."""
    problems = Problem.objects.using(sql.alias()).filter(curriculum=course.curriculum_id)
    imports = Import.objects.using(sql.alias()).filter(course__curriculum=course.curriculum_id).exclude(quiz="")
    # Canvas's questions are plain numbers, which a problem of any other log might end in too.
    named = set(imports.values_list("quiz", flat=True))
    quizzes: dict[str, set[str]] = {}
    for key in (
        problems.filter(Q(key__contains=" | " if named else " | Q. ")).order_by("-pk").values_list("key", flat=True)
    ):
        if found := QUESTION_KEY.fullmatch(key):
            name = re.sub(r"\\(.)", r"\1", found[1])
            if name in named or not found[2].isdigit():
                quizzes.setdefault(name, set()).add(found[2])
    return quizzes


def questions_of(course: Course, quiz: str) -> list[int]:
    # LIKE ignores case on SQLite.
    problems = Problem.objects.filter(curriculum=course.curriculum_id, key__startswith=compose(quiz, ""))
    return [pk for pk, key in problems.values_list("pk", "key") if key.startswith(compose(quiz, ""))]


def check_quiz(course: Course, log: "Log", digest: str) -> None:
    """Refuse an unnamed export that would double a stored quiz, or merge with another, under its file's name."""
    quizzes, name = questions_by_quiz(course), log.quiz or ""
    if Import.objects.using(sql.alias()).filter(course=course.pk, digest=digest, quiz=name, undone_at=None).exists():
        return
    same = _quizzes_with_these_sittings(course, log, quizzes)
    if same and name not in same:
        message = _(
            "These sittings are already stored, as the quiz %(quiz)s. Name that quiz to update it (--quiz), "
            "or give a new name if this is another quiz."
        )
        raise WhichQuiz(message % {"quiz": quoted(same[0])}, same[0])
    if not same and name in quizzes and log.needs_quiz:
        message = _(
            "There is already a quiz called %(quiz)s, and only the file's name says that this is it. Name that quiz "
            "to add to it (--quiz), or give a new name if this is another quiz."
        )
        free = next(f"{name} ({number})" for number in count(2) if f"{name} ({number})" not in quizzes)
        raise WhichQuiz(message % {"quiz": quoted(name)}, free)


def _quizzes_with_these_sittings(course: Course, log: "Log", quizzes: dict[str, set[str]]) -> list[str]:
    """Those with the same questions, and a sitting by the same student at the same times."""
    from kt_plugin.services.importing.matching import stored_events

    start = len(compose(log.quiz or "", ""))
    asked = {key[start:] for key in log.table["problem"].cat.categories}
    sittings = log.table[log.table["timestamp"].notna()].drop_duplicates("row")["event_id"]
    sample = [event[start:] for event in sittings.iloc[:: len(sittings) // SITTINGS_SAMPLED + 1]]
    return [
        name
        for name, questions in quizzes.items()
        # A question that nobody had answered or that was ungraded is missing from one side.
        if (questions <= asked or asked <= questions)
        and stored_events(course.pk, [compose(name, "") + rest for rest in sample])
    ]
