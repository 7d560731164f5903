"""The file to upload, and the choices about it: those of the commands, as a form."""

import re
from collections.abc import Collection, Iterable
from typing import Any

from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from kt_plugin import limits
from kt_plugin.errors import InvalidInput
from kt_plugin.formats import cells, options
from kt_plugin.sources.files.choices import Choices
from kt_plugin.sources.files.outcomes import Outcome

# How a message names a command's flag, which means nothing on a page.
FLAG = re.compile(r" \(--([a-z-]+)[^()]*\)")
NEW_QUIZ, NO_QUIZ, EXISTING_QUIZ = "new", "none", "quiz:"
OF_ANY_TABLE = ("skip_bad_rows", "sheet", "encoding")
OF_STUDENTS = ("split", "match")
OF_MARKS = ("max_score", "date", "resits", "missing", "blanks_wrong", "regrade", "all_new")
OF_LOGS = ("format", "zone", "date_order", "decimal_mark", "duration_unit", "kc_model")
FIELDS = {
    "answers": ("quiz", "quiz_name", *OF_STUDENTS, *OF_MARKS, *OF_ANY_TABLE, *OF_LOGS),
    "roster": (*OF_STUDENTS, "section", "deactivate_unlisted", "reactivate", *OF_ANY_TABLE),
    "qmatrix": ("quiz", "add", "replace", *OF_ANY_TABLE),
}


def without_flags(message: str) -> str:
    return FLAG.sub("", message)


def choices_named_in(message: str) -> set[str]:
    return {
        "mapping" if flag in ("map", "question", "ignore") else flag.replace("-", "_") for flag in FLAG.findall(message)
    }


class FileForm(forms.Form):
    file = forms.FileField(label=_("File"), help_text=_("Excel or CSV, just as you saved or downloaded it."))


def _tick(label: Any, help_text: Any = "") -> forms.BooleanField:
    return forms.BooleanField(label=label, help_text=help_text, required=False)


def _text(label: Any, help_text: Any = "") -> forms.CharField:
    return forms.CharField(label=label, help_text=help_text, required=False, max_length=limits.KEY_LENGTH)


def _one_of(label: Any, choices: dict[str, Any]) -> forms.ChoiceField:
    return forms.ChoiceField(label=label, choices=[("", _("As the file shows")), *choices.items()], required=False)


class ChoicesForm(forms.Form):
    """Cleans to the arguments of `Choices.of`, less those that choose nothing and those about columns."""

    quiz = forms.ChoiceField(
        label=_("Is this a new quiz, or an existing one?"),
        widget=forms.RadioSelect,
        help_text=_("Choose an existing quiz for another section's results, late sittings or corrected marks."),
    )
    quiz_name = forms.CharField(label=_("Name of the new quiz"), required=False, max_length=options.QUIZ_LENGTH)
    split = _tick(_("Send each student to their own section's course"), _("Otherwise they all join this one."))
    match = forms.MultipleChoiceField(
        label=_("Tick those who are the same student"), widget=forms.CheckboxSelectMultiple, required=False
    )
    max_score = _text(_("Marks are out of"), _("One number for all questions, or one for each, as in 2, 2, 5."))
    date = forms.CharField(
        label=_("When was it taken? (optional)"),
        widget=forms.TextInput(attrs={"type": "date"}),
        required=False,
        max_length=10,
    )
    resits = _one_of(_("Resits"), options.RESITS)
    missing = _one_of(
        _("Stored sittings that this file lacks"),
        {"withdraw": _("Withdraw them: they were deleted"), "keep": _("Keep them: this file is only a part")},
    )
    blanks_wrong = _tick(_("Mark blank answers wrong"), _("Otherwise they are left out."))
    regrade = _tick(_("Take changed marks as regrades"), _("In a mark sheet or a quiz export, they always are."))
    all_new = _tick(_("Add rows that cannot be told from stored answers as new answers"))
    section = _text(_("Only this section"), _("Leave it empty to enrol everyone in the file."))
    deactivate_unlisted = _tick(_("Make students who are not in the file inactive"))
    reactivate = _tick(_("Make the inactive students who are in the file active again"))
    add = _tick(_("Only add skills"), _("Otherwise each problem in the file gets just the skills that it shows."))
    replace = _tick(_("Also drop the skills that a grid has no column for"))
    skip_bad_rows = _tick(_("Skip bad rows, and import the rest"))
    sheet = _text(_("Sheet of the workbook"))
    encoding = _text(_("Text encoding"), _("Only if names look wrong, as in windows-1251."))
    format = _one_of(_("Kind of file"), options.FORMATS)
    zone = _text(_("Time zone"), _("Of times that state none, as in Europe/Paris. Leave it empty for this site's."))
    date_order = _one_of(_("Dates"), options.DATE_ORDERS)
    decimal_mark = _one_of(_("Decimal mark"), options.DECIMAL_MARKS)
    duration_unit = _one_of(_("Unit of durations"), options.DURATION_UNITS)
    kc_model = _text(_("DataShop skill model"))

    def __init__(
        self, kind: str, chosen: dict[str, Any], outcome: Outcome | None, quizzes: Collection[str], data: Any = None
    ) -> None:
        """It shows what the preview took for granted as if that had been chosen, and asks only what applies."""
        shown = dict(chosen)
        if outcome:
            shown |= {"quiz": outcome.quiz} if outcome.needs_quiz or outcome.may_be_quiz else {}
            shown |= {"split": bool(outcome.parts)} if outcome.elsewhere else {}
            shown |= (
                {"match": [each.key for each in outcome.look_alikes if each.matched]} if outcome.look_alikes else {}
            )
        shown |= {"quiz": ""} if chosen.get("no_quiz") else {}
        applies = {"quiz": "quiz" in shown or (kind == "qmatrix" and bool(quizzes)), "split": "split" in shown}
        applies |= {"quiz_name": applies["quiz"], "match": bool(outcome and outcome.look_alikes)}
        quiz = shown.get("quiz", "")
        is_new = quiz and quiz not in quizzes
        shown |= {
            "quiz": NEW_QUIZ if is_new else EXISTING_QUIZ + quiz if quiz else NO_QUIZ,
            "quiz_name": quiz if is_new else "",
        }
        super().__init__(data, initial=shown)
        self.kind, self.quizzes, self._chosen = kind, quizzes, chosen
        fields: Any = self.fields
        if kind == "qmatrix":
            fields["quiz"] = forms.ChoiceField(label=_("The file numbers the questions of"), required=False)
        fields["quiz"].choices = [
            *([(NEW_QUIZ, _("A new quiz"))] if kind == "answers" else []),
            *(
                []
                if outcome and outcome.needs_quiz
                else [(NO_QUIZ, _("No quiz: the file has the course's own problems"))]
            ),
            *((EXISTING_QUIZ + name, name) for name in quizzes),
        ]
        same = _("%(new)s is %(stored)s")
        fields["match"].choices = [
            (each.key, same % {"new": each.label, "stored": each.stored_label})
            for each in (outcome.look_alikes if outcome else ())
        ]
        self.fields = {name: fields[name] for name in FIELDS[kind] if applies.get(name, True)}

    def is_as_previewed(self) -> bool:
        unused = set() if self.data.get("quiz") == NEW_QUIZ else {"quiz_name"}
        return set(self.changed_data) <= unused

    def parts(self, pressing: Iterable[str]) -> tuple[dict[str, Any], dict[str, Any]]:
        """The fields that matter for this file, and the rest, each in the shape that `parts/fields.html` takes."""
        first = {*OF_STUDENTS, "add", *pressing, *self.errors, *filter(self._chosen.get, self.fields)}
        first |= {"quiz", "quiz_name"} if self.kind == "answers" else set()
        return (
            {
                "visible_fields": [each for each in self if each.name in first],
                "non_field_errors": self.non_field_errors(),
            },
            {"visible_fields": [each for each in self if each.name not in first]},
        )

    def clean(self) -> dict[str, Any]:
        given = dict(self.cleaned_data)
        name, quiz = cells.read(given.pop("quiz_name", "")), given.pop("quiz", "")
        if quiz == NO_QUIZ:
            given["no_quiz"] = self.kind == "answers"
        elif quiz != NEW_QUIZ:
            given["quiz"] = quiz.removeprefix(EXISTING_QUIZ)
        elif not name:
            self.add_error("quiz_name", gettext("Give the new quiz a name."))
        elif name.casefold() in map(str.casefold, self.quizzes):
            self.add_error("quiz_name", gettext("A quiz has that name already. Choose it above, or give another name."))
        else:
            given["quiz"] = name
        # Nothing ticked is a choice too, and one that was made holds while the file is refused.
        given["match"] = (given["match"] or "none") if "match" in given else self._chosen.get("match")
        try:
            Choices.of(**given)
        except InvalidInput as error:
            self.add_error(error.field if error.field in self.fields else None, str(error))
        return {name: value for name, value in given.items() if value or name == "split"}
