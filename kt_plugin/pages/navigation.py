"""The tabs of a course."""

from typing import Any, NamedTuple

from django.utils.translation import gettext_lazy as _

TABS = {
    "overview": _("Overview"),
    "grid": _("Class grid"),
    "skills": _("Skills"),
    "students": _("Students"),
    "flags": _("Flags"),
    "quizzes": _("Quizzes"),
    "problems": _("Problems"),
    "imports": _("Uploads"),
    "health": _("Model health"),
    "settings": _("Settings"),
}
# A page belongs to the tab that its path starts with, after the course. These start otherwise.
ELSEWHERE = {"": "overview", "changes": "overview", "sections": "skills", "roster": "students", "qmatrix": "problems"}


class Tab(NamedTuple):
    url: str
    label: Any
    current: bool


def current_tab(route: str) -> str:
    first = route.partition("<int:course>/")[2].partition("/")[0]
    return first if first in TABS else ELSEWHERE.get(first, "imports")
