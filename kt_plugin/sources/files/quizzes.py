"""Which quiz an export is of. A quiz is the name that its problems' keys, and its answers' event ids, begin with."""

import re
from itertools import chain, count
from pathlib import PurePath
from typing import TYPE_CHECKING

from django.db.models import Q
from django.utils.translation import gettext as _

from kt_plugin.formats.headers import quoted
from kt_plugin.formats.keys import compose
from kt_plugin.models import Course, Import, Problem
from kt_plugin.sources.files.choices import Choices
from kt_plugin.sources.files.outcomes import Undecided

if TYPE_CHECKING:
    from kt_plugin.formats.logs import Log

QUESTION_KEY = re.compile(r"((?:[^|\\]|\\.)+) \| (Q\. [^|]+|\d+)", re.DOTALL)
CANVAS_SUFFIX = re.compile(r"( Quiz)? Student Analysis Report.*")
SITTINGS_SAMPLED = 200


class WhichQuiz(Undecided):
    """The export does not say which quiz it is. `name` is the likeliest: an existing quiz's, or else a free one."""

    def __init__(self, message: str, name: str) -> None:
        super().__init__(message, "quiz")
        self.name = name


def questions_by_quiz(course: Course) -> dict[str, set[str]]:
    """The quizzes of the course's curriculum, newest first."""
    problems = Problem.objects.filter(curriculum=course.curriculum_id)
    imports = Import.objects.filter(course__curriculum=course.curriculum_id).exclude(quiz="")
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


def check_quiz(course: Course, log: "Log", digest: str, choices: Choices, file_name: str) -> None:
    """Refuse an unnamed export that would double a stored quiz, or merge with another under its file's name."""
    quizzes, name = questions_by_quiz(course), log.quiz or ""
    imports = Import.objects.filter(course=course.pk, undone_at=None)
    same = [name] if imports.filter(digest=digest, quiz=name).exists() else _same_quizzes(course, log, quizzes)
    if name in same:
        return
    if same and choices.reading.quiz:
        log.report.note(_("This looks like the quiz %s, which is stored already.") % quoted(same[0]))
    elif same:
        message = _(
            "This looks like the quiz %(quiz)s, which is stored already. Name that quiz to update it (--quiz), "
            "or give a new name if this is another quiz."
        )
        raise WhichQuiz(message % {"quiz": quoted(same[0])}, same[0])
    elif not choices.reading.quiz and (choices.ask_quiz or (log.needs_quiz and name in quizzes)):
        message = _(
            "There is already a quiz called %(quiz)s, and only the file's name says that this is it. Name that quiz "
            "to add to it (--quiz), or give a new name if this is another quiz."
        )
        stem = name if log.needs_quiz else CANVAS_SUFFIX.sub("", PurePath(file_name).stem) or name
        names = chain([stem], (f"{stem} ({number})" for number in count(2)))
        raise WhichQuiz(message % {"quiz": quoted(name)}, next(each for each in names if each not in quizzes))


def _same_quizzes(course: Course, log: "Log", quizzes: dict[str, set[str]]) -> list[str]:
    """Those with the same questions, and a sitting by the same student at the same times."""
    from kt_plugin.sources.files.matching import stored_events

    start = len(compose(log.quiz or "", ""))
    asked = {key[start:] for key in log.table["problem"].cat.categories}
    if log.format == "canvas":  # Its questions are numbered across the whole site.
        return [name for name, questions in quizzes.items() if questions & asked]
    sittings = log.table[log.table["timestamp"].notna()].drop_duplicates("row")["event_id"]
    sample = [event[start:] for event in sittings.iloc[:: len(sittings) // SITTINGS_SAMPLED + 1]]
    return [
        name
        for name, questions in quizzes.items()
        # A question that nobody had answered or that was ungraded is missing from one side.
        if (questions <= asked or asked <= questions)
        and stored_events(course.pk, [compose(name, "") + rest for rest in sample])
    ]
