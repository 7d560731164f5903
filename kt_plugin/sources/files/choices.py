"""What a user can decide about an import, the same on the pages, in Python and on the command line."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self

from django.conf import settings
from django.utils.translation import gettext as _

from kt_plugin.errors import InvalidInput
from kt_plugin.formats.options import ReadOptions


def _site_reading() -> ReadOptions:
    return ReadOptions(zone=settings.TIME_ZONE)


@dataclass(frozen=True)
class Choices:
    reading: ReadOptions = field(default_factory=_site_reading)
    # Answers: a changed mark is a regrade, and rows that cannot be told from stored answers are new.
    regrade: bool = False
    all_new: bool = False
    # Rosters: only this section's rows, and whether those who are not listed become inactive.
    section: str = ""
    deactivate_unlisted: bool = False
    # Q-matrices: the skills listed for a problem replace those that it has.
    replace: bool = False
    # False for a user who may not change what other people's courses rely on.
    may_tag: bool = True
    # True where the user can be asked: an unnamed quiz that is not stored yet raises `WhichQuiz`, with a free name.
    ask_quiz: bool = False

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
        own = {name: options[name] for name in (NAMES - READING) & options.keys()}
        return cls(ReadOptions.from_arguments(options, settings.TIME_ZONE), **own)


READING = {each.name for each in fields(ReadOptions)}
NAMES = READING | {each.name for each in fields(Choices)} - {"reading"}
