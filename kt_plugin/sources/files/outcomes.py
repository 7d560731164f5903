"""What an import did, or would do, and why one was refused."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from kt_plugin.errors import Conflict
from kt_plugin.formats.report import Report, RowError

# Told the step under way, and the share of it that is done.
Progress = Callable[[str, float], object]
STEPS = {
    "reading": gettext_lazy("Reading the file"),
    "matching": gettext_lazy("Comparing with what is stored"),
    "storing": gettext_lazy("Storing"),
    "updating": gettext_lazy("Updating students"),
}
REASONS = {
    "erased": gettext_lazy("the student was erased"),
    "moved": gettext_lazy("the student moved to another course"),
    "conflict": gettext_lazy("stored with other values"),
    "section": gettext_lazy("in another section"),
    "managed": gettext_lazy("your learning platform sets the problem's skills"),
    "shared": gettext_lazy("other people's courses use the problem"),
}
EXAMPLES_KEPT = 10
SAMPLE_ROWS = 5


def quietly(step: str, done: float) -> None:
    """The `Progress` of a caller that shows none."""


@dataclass
class Outcome:
    """`reading` accounts for the file's rows, and the rest for the answers, students or problems found in them.

    Each of those is `stored` as new, `changed`, `already_there`, or `left_out` for one of the `REASONS`.
    """

    kind: str
    reading: Report
    dry_run: bool = False
    import_id: int | None = None
    format: str = ""
    quiz: str = ""
    # The keys of a quiz export's problems.
    questions: list[str] = field(default_factory=list)
    stored: int = 0
    changed: int = 0
    already_there: int = 0
    left_out: dict[str, int] = field(default_factory=dict)
    new_students: int = 0
    new_problems: int = 0
    new_skills: int = 0
    # Problems of the file that end with no skill, and those that keep other skills than the file gives.
    untagged: int = 0
    differing_skills: int = 0
    differing_examples: list[str] = field(default_factory=list)
    # A roster's sections, and the active students whom it does not list.
    sections: list[str] = field(default_factory=list)
    unlisted: int = 0
    deactivated: int = 0
    # These two quote rows, so the history keeps neither.
    conflicts: list[str] = field(default_factory=list)
    sample: list[list[str]] = field(default_factory=list)

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    def for_history(self) -> dict[str, Any]:
        errors = [replace(error, message=_("skipped")) for error in self.reading.errors]
        return replace(self, reading=replace(self.reading, errors=errors), conflicts=[], sample=[]).as_dict()

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Self:
        errors = [RowError(**error) for error in values["reading"]["errors"]]
        return cls(**{**values, "reading": Report(**{**values["reading"], "errors": errors})})

    def headline(self) -> str:
        """What is new, what changed and what was there."""
        new, changed = {
            "answers": (
                ngettext("%s new answer", "%s new answers", self.stored),
                ngettext("%s mark changed", "%s marks changed", self.changed),
            ),
            "roster": (
                ngettext("%s new student", "%s new students", self.stored),
                ngettext("%s name changed", "%s names changed", self.changed),
            ),
            "qmatrix": (
                ngettext("%s new problem", "%s new problems", self.stored),
                ngettext("%s problem changed", "%s problems changed", self.changed),
            ),
        }[self.kind]
        rest = ((changed, self.changed), (_("%s already there"), self.already_there))
        return ", ".join([new % f"{self.stored:,}", *(text % f"{count:,}" for text, count in rest if count)]) + "."

    def details(self) -> list[str]:
        """The rest of the account, in sentences."""
        counted = [
            *((_("Left out (%s): {}.") % REASONS[reason], count) for reason, count in self.left_out.items()),
            (_("New students: {}."), self.new_students),
            (_("New problems: {}."), self.new_problems),
            (_("New skills: {}."), self.new_skills),
            (_("Problems with no skill, which count towards no mastery until they are tagged: {}."), self.untagged),
            (_("Active students who are not in the file: {}."), self.unlisted),
            (_("Made inactive: {}."), self.deactivated),
        ]
        lines = [*self.reading.lines(), *(text.format(f"{count:,}") for text, count in counted if count)]
        if len(self.sections) > 1:
            lines.append(_("Sections in the file: %s.") % ", ".join(self.sections))
        if self.differing_skills:
            message = _("Problems that keep other skills than the file gives: %(count)s, such as %(examples)s.")
            examples = ", ".join(self.differing_examples)
            lines.append(message % {"count": f"{self.differing_skills:,}", "examples": examples})
        return lines + self.conflicts

    def __str__(self) -> str:
        return "\n".join([self.headline(), *self.details()])


class Undecided(Conflict):
    """The file and the course allow two readings. `choices` names the arguments that would settle it."""

    def __init__(self, message: str, *choices: str) -> None:
        super().__init__(message, choices[0])
        self.choices = choices
