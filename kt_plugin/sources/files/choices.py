"""What a user can decide about an import, the same on the pages, in Python and on the command line."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

from django.conf import settings
from django.utils.translation import gettext as _

from kt_plugin.errors import InvalidInput
from kt_plugin.formats.options import ReadOptions
from kt_plugin.models import Course
from kt_plugin.sources.files.quizzes import questions_by_quiz

MISSING = ("withdraw", "keep")


def _site_reading() -> ReadOptions:
    return ReadOptions(zone=settings.TIME_ZONE)


@dataclass(frozen=True)
class Choices:
    reading: ReadOptions = field(default_factory=_site_reading)
    # Answers: a changed mark is a regrade, and rows that cannot be told from stored answers are new.
    regrade: bool = False
    all_new: bool = False
    # Quizzes: what becomes of the stored sittings that the file lacks. By default a few go, and many stay.
    missing: str = ""
    # A log whose problems are numbers such as Q1 is of no quiz.
    no_quiz: bool = False
    # The keys of the new students who are the stored ones that they look like, or "all" or "none".
    # By default, those are matched of whom one side has only a full name.
    match: str | Collection[str] | None = None
    # Whether each student goes to their own section's course. None leaves it to a preview that can ask.
    split: bool | None = None
    # Rosters: only this section's rows, and whether those who are not listed become inactive.
    section: str = ""
    deactivate_unlisted: bool = False
    reactivate: bool = False
    # Q-matrices: a listed problem keeps all its skills, or loses even those that a grid has no column for.
    add: bool = False
    replace: bool = False
    # False for a user who may not change what other people's courses rely on.
    may_tag: bool = True
    # True where the user can be asked: an unnamed quiz that is not stored yet raises `WhichQuiz`, with a free name.
    ask: bool = False

    def __post_init__(self) -> None:
        if self.missing not in ("", *MISSING):
            raise InvalidInput(_("missing must be one of: %s.") % ", ".join(MISSING), "missing")
        if isinstance(self.match, bool) or (isinstance(self.match, str) and self.match not in ("all", "none")):
            raise InvalidInput(_("match must be all, none, or a list of keys."), "match")
        if self.add and self.replace:
            raise InvalidInput(_("Choose to add skills or to replace them, and not both."), "add")

    def reading_for(self, course: Course) -> ReadOptions:
        return replace(self.reading, quizzes=questions_by_quiz(course).keys())

    @classmethod
    def of(cls, **given: Any) -> Self:
        """From one keyword for each choice, those of `ReadOptions` among them. None and "" choose nothing."""
        if unknown := given.keys() - NAMES:
            raise InvalidInput(_("There is no choice called %s.") % ", ".join(sorted(unknown)))
        given = {name: value for name, value in given.items() if value not in (None, "")}
        reading = {name: given.pop(name) for name in READING & given.keys()}
        return cls(ReadOptions(**{"zone": settings.TIME_ZONE, **reading}), **given)

    @classmethod
    def from_arguments(cls, options: Mapping[str, Any]) -> Self:
        """From a command's flags."""
        own = {name: options[name] for name in (NAMES - READING) & options.keys() if options[name] is not None}
        if isinstance(match := own.get("match"), list) and match in (["all"], ["none"]):
            own["match"] = match[0]
        return cls(ReadOptions.from_arguments(options, settings.TIME_ZONE), **own)


READING = {each.name for each in fields(ReadOptions)} - {"quizzes"}
NAMES = READING | {each.name for each in fields(Choices)} - {"reading"}
