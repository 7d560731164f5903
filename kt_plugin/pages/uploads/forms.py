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

# How a message names a command's flag, which means nothing on a page.
FLAG = re.compile(r" \(--([a-z-]+)[^()]*\)")
NEW_QUIZ = "new"
EXISTING_QUIZ = "quiz:"
OF_ANY_TABLE = ("skip_bad_rows", "mapping", "sheet", "encoding")
OF_LOGS = ("format", "zone", "date_order", "decimal_mark", "duration_unit", "kc_model")
FIELDS = {
    "answers": ("quiz", "quiz_name", "blanks_wrong", "regrade", "all_new", *OF_ANY_TABLE, *OF_LOGS),
    "roster": ("section", "deactivate_unlisted", *OF_ANY_TABLE),
    "qmatrix": ("replace", *OF_ANY_TABLE),
}


def without_flags(message: str) -> str:
    return FLAG.sub("", message)


def choices_named_in(message: str) -> set[str]:
    return {"mapping" if flag == "map" else flag.replace("-", "_") for flag in FLAG.findall(message)}


class FileForm(forms.Form):
    file = forms.FileField(label=_("File"), help_text=_("CSV, TSV, gzip or Excel, just as you downloaded it."))


def _tick(label: Any, help_text: Any = "") -> forms.BooleanField:
    return forms.BooleanField(label=label, help_text=help_text, required=False)


def _text(label: Any, help_text: Any = "") -> forms.CharField:
    return forms.CharField(label=label, help_text=help_text, required=False, max_length=limits.KEY_LENGTH)


def _one_of(label: Any, choices: dict[str, str]) -> forms.ChoiceField:
    return forms.ChoiceField(label=label, choices=[("", _("As the file shows")), *choices.items()], required=False)


class ChoicesForm(forms.Form):
    """Cleans to the arguments of `Choices.of`, less those that choose nothing."""

    quiz = forms.ChoiceField(
        label=_("Is this a new quiz, or an existing one?"),
        widget=forms.RadioSelect,
        help_text=_("Choose an existing quiz for another section's results, late sittings or corrected marks."),
    )
    quiz_name = forms.CharField(label=_("Name of the new quiz"), required=False, max_length=200)
    blanks_wrong = _tick(_("Mark blank answers wrong"), _("Otherwise they are left out."))
    regrade = _tick(_("Take changed marks as regrades"), _("In a quiz export, they always are."))
    all_new = _tick(_("Add rows that cannot be told from stored answers as new answers"))
    section = _text(_("Only this section"), _("Leave it empty to enrol everyone in the file."))
    deactivate_unlisted = _tick(_("Make students who are not in the file inactive"))
    replace = _tick(
        _("Drop a listed problem's other skills"), _("Otherwise a skill goes only where its column has a 0.")
    )
    skip_bad_rows = _tick(_("Skip bad rows, and import the rest"))
    mapping = forms.CharField(
        label=_("Column names"),
        help_text=_("One on each line, as in student=login. Ours are: %s."),
        widget=forms.Textarea(attrs={"rows": 3}),
        required=False,
        max_length=5000,
    )
    sheet = _text(_("Sheet of the workbook"))
    encoding = _text(_("Text encoding"), _("Only if names look wrong, as in windows-1251."))
    format = _one_of(_("Kind of file"), options.FORMATS)
    zone = _text(_("Time zone"), _("Of times that state none, as in Europe/Paris. Leave it empty for this site's."))
    date_order = _one_of(_("Dates"), options.DATE_ORDERS)
    decimal_mark = _one_of(_("Decimal mark"), options.DECIMAL_MARKS)
    duration_unit = _one_of(_("Unit of durations"), options.DURATION_UNITS)
    kc_model = _text(_("DataShop skill model"))

    def __init__(self, kind: str, chosen: dict[str, Any], quizzes: Collection[str], data: Any = None) -> None:
        """`chosen` has a quiz if the file is a quiz export."""
        quiz = chosen.get("quiz")
        shown = {"mapping": "\n".join(f"{ours}={theirs}" for ours, theirs in chosen.get("mapping", {}).items())}
        shown |= {"quiz": f"{EXISTING_QUIZ}{quiz}"} if quiz in quizzes else {"quiz": NEW_QUIZ, "quiz_name": quiz or ""}
        super().__init__(data, initial=chosen | shown)
        self.quizzes = quizzes
        fields: Any = self.fields
        fields["quiz"].choices = [(NEW_QUIZ, _("A new quiz")), *((EXISTING_QUIZ + name, name) for name in quizzes)]
        fields["mapping"].help_text %= ", ".join(options.COLUMNS)
        self.fields = {name: fields[name] for name in FIELDS[kind] if quiz or not name.startswith("quiz")}

    def parts(self, pressing: Iterable[str]) -> tuple[dict[str, Any], dict[str, Any]]:
        """The fields that matter for this file, and the rest, each in the shape that `parts/fields.html` takes."""
        first = {"quiz", "quiz_name", "replace", *pressing, *self.errors, *filter(self.initial.get, self.fields)}
        return (
            {
                "visible_fields": [each for each in self if each.name in first],
                "non_field_errors": self.non_field_errors(),
            },
            {"visible_fields": [each for each in self if each.name not in first]},
        )

    def clean(self) -> dict[str, Any]:
        given = dict(self.cleaned_data)
        name = cells.read(given.pop("quiz_name", ""))
        if given.get("quiz") != NEW_QUIZ:
            given["quiz"] = given.get("quiz", "").removeprefix(EXISTING_QUIZ)
        elif not name:
            self.add_error("quiz_name", gettext("Give the new quiz a name."))
        elif name in self.quizzes:
            self.add_error("quiz_name", gettext("A quiz has that name already. Choose it above, or give another name."))
        else:
            given["quiz"] = name
        try:
            given["mapping"] = options.parse_mapping([*filter(str.strip, given.get("mapping", "").splitlines())])
            Choices.of(**given)
        except InvalidInput as error:
            self.add_error(error.field if error.field in self.fields else None, str(error))
        return {name: value for name, value in given.items() if value}
