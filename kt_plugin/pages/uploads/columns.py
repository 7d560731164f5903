"""The top of an uploaded file, with a choice over each column of what it holds."""

from collections.abc import Iterator, Mapping
from itertools import zip_longest
from typing import Any

from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

QUESTION, IGNORE = "question", "ignore"
_PEOPLE = {
    "student": _("Student (name, id or email)"),
    "student_name": _("Name, beside an id"),
    "first_name": _("First name"),
    "last_name": _("Last name"),
    "email": _("Email, beside a name"),
    "section": _("Section"),
}
_CONTENT = {
    "quiz": _("Quiz"),
    "problem": _("Which question"),
    "problem_title": _("The question's text"),
    "skills": _("Skill"),
}
ROLES = {
    "answers": {
        **_PEOPLE,
        QUESTION: _("One question's marks"),
        "timestamp": _("Date or time"),
        **_CONTENT,
        "score": _("The mark for that question"),
        "correct": _("Right or wrong"),
        "response": _("What the student answered"),
        "max_score": _("Out of"),
        "duration": _("Time taken"),
        "attempt_number": _("Attempt number"),
        "hints": _("Hints"),
        "event_id": _("The answer's id"),
    },
    "roster": _PEOPLE,
    "qmatrix": _CONTENT,
}
CHOICES = ("mapping", "questions", "ignore", "header_line")


class ColumnsForm(forms.Form):
    """Cleans to the `CHOICES`, which name columns by their position. It chooses nothing until the user does."""

    header_line = forms.TypedChoiceField(label=_("The headings are on"), coerce=int, required=False, empty_value=None)

    def __init__(self, kind: str, chosen: Mapping[str, Any], result: Mapping[str, Any], data: Any = None) -> None:
        self.top, self.line = result.get("top", []), result.get("header_line", 0)
        self._is_chosen = "header_line" in chosen
        roles = {name: role for role, name in chosen.get("mapping", {}).items()}
        roles |= dict.fromkeys(chosen.get("questions", ()), QUESTION) | dict.fromkeys(chosen.get("ignore", ()), IGNORE)
        super().__init__(
            data, initial={"header_line": self.line} | {f"column_{name[1:]}": role for name, role in roles.items()}
        )
        lines: Any = self.fields["header_line"]
        shown = sorted({self.line, *(line for line, _cells in self.top)} - {0})
        lines.choices = [
            *((line, gettext("Line %d") % line) for line in shown),
            (0, gettext("No line: there are none")),
        ]
        choices = [("", gettext("Work it out")), *ROLES[kind].items(), (IGNORE, gettext("Leave it out"))]
        headings: list[str] = next((cells for line, cells in self.top if line == self.line), [])
        self.width = max((len(cells) for _line, cells in self.top), default=0)
        for number, heading in zip_longest(range(1, self.width + 1), headings):
            label = gettext("Column %d") % number + (f": {heading[:60]}" if heading else "")
            self.fields[f"column_{number}"] = forms.ChoiceField(label=label, choices=choices, required=False)

    @property
    def columns(self) -> list[forms.BoundField]:
        return [field for field in self if field.name != "header_line"]

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        return ((line, cells + [""] * (self.width - len(cells))) for line, cells in self.top)

    def clean(self) -> dict[str, Any]:
        line = self.cleaned_data.pop("header_line", None)
        roles = {f"#{name.removeprefix('column_')}": role for name, role in self.cleaned_data.items() if role}
        mapping: dict[str, str] = {}
        for name, role in roles.items():
            if role not in (QUESTION, IGNORE) and mapping.setdefault(role, name) != name:
                message = gettext("Only one column can be “%s”. For a column of marks, choose “One question's marks”.")
                raise forms.ValidationError(message % ROLES["answers"][role])
        if not (roles or self._is_chosen or line not in (None, self.line)):
            return {}
        listed = {
            key: [name for name in roles if roles[name] == role]
            for key, role in (("questions", QUESTION), ("ignore", IGNORE))
        }
        chosen = {name: value for name, value in {"mapping": mapping, **listed}.items() if value}
        return chosen | {"header_line": self.line if line is None else line}
