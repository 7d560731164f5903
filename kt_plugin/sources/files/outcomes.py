"""What an import did, or would do, and why one was refused."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, NamedTuple, Self

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from kt_plugin.errors import Conflict
from kt_plugin.formats.headers import listed
from kt_plugin.formats.report import Report, RowError, tally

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
    "streamed": gettext_lazy("that sitting has come from Moodle by xAPI"),
    "moved": gettext_lazy("the student moved to another course"),
    "conflict": gettext_lazy("stored with other values"),
    "section": gettext_lazy("in another section"),
    "unplaced": gettext_lazy("the student is on no roster, and no course is named after their section"),
    "managed": gettext_lazy("your learning platform sets the problem's skills"),
    "shared": gettext_lazy("other people's courses use the problem"),
}
EXAMPLES_KEPT = 10
SAMPLE_ROWS = 5
CHANGES_SHOWN = 200
_OF_THE_CURRICULUM = ("new_problems", "new_skills", "untagged", "differing_skills")
_NOT_KEPT = (
    "parts",
    "look_alikes",
    "inactive",
    "unplaced",
    "new_student_names",
    "new_skill_names",
    "changes",
    "conflicts",
    "sample",
)


def quietly(step: str, done: float) -> None:
    """The `Progress` of a caller that shows none."""


class LookAlike(NamedTuple):
    """A student of the file who may be one that the course has."""

    key: str
    label: str
    stored_label: str
    matched: bool


class Part(NamedTuple):
    """What one of several courses got from a file."""

    course_id: int
    title: str
    headline: str
    import_id: int | None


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
    # Stored answers that get a response, or another one.
    responses: int = 0
    # Stored answers that a corrected export takes back, and the stored sittings that it lacks.
    withdrawn: int = 0
    sittings_withdrawn: int = 0
    sittings_kept: int = 0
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
    reactivated: int = 0
    # Whether the user must or may say which quiz the file is of.
    needs_quiz: bool = False
    may_be_quiz: bool = False
    undated: bool = False
    # How many students are of other courses' sections, and the imports that the same file made there.
    elsewhere: int = 0
    together: list[int] = field(default_factory=list)
    # The rest name people or quote rows, so the history keeps none of them.
    parts: list[Part] = field(default_factory=list)
    look_alikes: list[LookAlike] = field(default_factory=list)
    inactive: list[str] = field(default_factory=list)
    unplaced: list[str] = field(default_factory=list)
    new_student_names: list[str] = field(default_factory=list)
    new_skill_names: list[str] = field(default_factory=list)
    changes: list[str] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)
    sample: list[list[str]] = field(default_factory=list)

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    def for_history(self) -> dict[str, Any]:
        errors = [replace(error, message=_("skipped")) for error in self.reading.errors]
        kept = replace(self, reading=replace(self.reading, errors=errors)).as_dict()
        return {name: value for name, value in kept.items() if name not in _NOT_KEPT}

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Self:
        errors = [RowError(**error) for error in values["reading"]["errors"]]
        rows: dict[str, Any] = {
            "reading": Report(**{**values["reading"], "errors": errors}),
            "parts": [Part(*each) for each in values.get("parts", ())],
            "look_alikes": [LookAlike(*each) for each in values.get("look_alikes", ())],
        }
        return cls(**values | rows)

    @classmethod
    def of_parts(cls, outcomes: Mapping[Any, "Outcome"]) -> "Outcome":
        """The account of a whole file, from that of each course."""
        whole, *rest = deepcopy(list(outcomes.values()))
        for part in rest:
            for each in fields(cls):
                own, theirs = getattr(whole, each.name), getattr(part, each.name)
                if each.name in _OF_THE_CURRICULUM:
                    setattr(whole, each.name, max(own, theirs))
                elif each.type is int:
                    setattr(whole, each.name, own + theirs)
                elif isinstance(own, list):
                    own += [item for item in theirs if item not in own]
            for reason, count in part.left_out.items():
                tally(whole.left_out, reason, count)
        whole.sample = whole.sample[:SAMPLE_ROWS]
        whole.parts = [
            Part(course.pk, str(course), each.headline(), each.import_id) for course, each in outcomes.items()
        ]
        return whole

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
        withdrawn = ngettext("%s answer withdrawn", "%s answers withdrawn", self.withdrawn)
        rest = ((changed, self.changed), (withdrawn, self.withdrawn), (_("%s already there"), self.already_there))
        return ", ".join([new % f"{self.stored:,}", *(text % f"{count:,}" for text, count in rest if count)]) + "."

    def details(self) -> list[str]:
        """The rest of the account, in sentences."""
        counted = [
            *((_("Left out (%s): {}.") % REASONS[reason], count) for reason, count in self.left_out.items()),
            (
                _("Stored sittings that the file lacks, and that go: {}. They can be kept (--missing keep)."),
                self.sittings_withdrawn,
            ),
            (
                _("Stored sittings that the file lacks, and that stay: {}. They can go (--missing withdraw)."),
                self.sittings_kept,
            ),
            (_("Stored answers that take the file's response: {}."), self.responses),
            (_("New students: {}."), self.new_students),
            (_("New problems: {}."), self.new_problems),
            (_("New skills: {}."), self.new_skills),
            (_("Problems with no skill, which count towards no mastery until they are tagged: {}."), self.untagged),
            (_("Active students who are not in the file: {}."), self.unlisted),
            (_("Made inactive: {}."), self.deactivated),
            (_("Made active again: {}."), self.reactivated),
            (
                _("Students who seem to be of other sections: {}. Each can go to their own course (--split)."),
                self.elsewhere * (not self.parts and not self.together),
            ),
        ]
        inactive = _("These students are inactive, so the class's pages do not show them: %s.")
        named = [
            (_("The new students are %s."), self.new_student_names),
            (_("The new skills are %s."), self.new_skill_names),
            (_("In no course: %s. Add them to a roster, and upload the file again."), self.unplaced),
            (
                inactive + (_(" They can be made active again (--reactivate).") if self.kind == "roster" else ""),
                self.inactive,
            ),
        ]
        lines = [
            *(f"{part.title}: {part.headline}" for part in self.parts),
            *self.reading.lines(),
            *(text.format(f"{count:,}") for text, count in counted if count),
            *(text % listed(names) for text, names in named if names),
        ]
        for each in self.look_alikes:
            if each.matched:
                said = _("%(new)s is taken to be %(stored)s, whom the course has.")
            elif self.dry_run:
                said = _("%(new)s looks like %(stored)s. If they are one student, match them (--match).")
            else:
                said = _("%(new)s looks like %(stored)s. If they are one student, merge them on the Students page.")
            lines.append(said % {"new": each.label, "stored": each.stored_label})
        if len(self.sections) > 1:
            lines.append(_("Sections in the file: %s.") % ", ".join(self.sections))
        if self.differing_skills:
            message = _("Problems that keep other skills than the file gives: %(count)s, such as %(examples)s.")
            examples = ", ".join(self.differing_examples)
            lines.append(message % {"count": f"{self.differing_skills:,}", "examples": examples})
        return lines + self.changes + self.conflicts

    def __str__(self) -> str:
        return "\n".join([self.headline(), *self.details()])


class Undecided(Conflict):
    """The file and the course allow two readings. `choices` names the arguments that would settle it."""

    def __init__(self, message: str, *choices: str) -> None:
        super().__init__(message, choices[0])
        self.choices = choices
