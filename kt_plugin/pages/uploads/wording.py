"""What the upload pages say about each kind of file."""

from typing import Any

from django.utils.translation import gettext_lazy as _

from kt_plugin.formats.options import FORMATS
from kt_plugin.pages.uploads.forms import without_flags
from kt_plugin.sources.files.outcomes import Outcome

PAGES = {"answers": "upload", "roster": "roster", "qmatrix": "qmatrix"}
HEADINGS = {"answers": _("Upload results"), "roster": _("Upload a roster"), "qmatrix": _("Skill tags as a file")}
SAMPLE_COLUMNS = {
    "answers": (_("Student"), _("Problem"), _("Skills"), _("Mark"), _("Time")),
    "roster": (_("Student"), _("Name"), _("Section")),
    "qmatrix": (_("Problem"), _("Skills")),
}


def account(outcome: Outcome) -> dict[str, Any]:
    """The context of `uploads/account.html`."""
    return {
        "outcome": outcome,
        "format": FORMATS.get(outcome.format, ""),
        "details": [without_flags(line) for line in outcome.details()],
        "sample_columns": SAMPLE_COLUMNS[outcome.kind],
    }
