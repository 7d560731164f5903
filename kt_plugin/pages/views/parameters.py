"""What the model in use has learnt, one table at a time."""

from typing import Any, NamedTuple

import numpy as np
from django.http import HttpRequest, HttpResponseBase
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from kt_plugin.engine.eikt import PARENTS
from kt_plugin.engine.model import BKT_FIELDS, PFA_FIELDS
from kt_plugin.models import Course
from kt_plugin.models.versions import load_model_or_defaults
from kt_plugin.pages import charts, listing
from kt_plugin.pages.serving import can_hide_names, course_page, render
from kt_plugin.reports.mastery import skill_names

PARTS = {
    "bkt": gettext_lazy("BKT and PFA"),
    "tan": gettext_lazy("EIKT's tree"),
    "bkfc": gettext_lazy("BKFC"),
    "proficiency": gettext_lazy("Proficiency"),
}
FEATURES = {
    "df_profile": gettext_lazy("Difficulty profile"),
    "difficulty": gettext_lazy("Problem easiness"),
    "skill": gettext_lazy("Skill"),
    "mastery": gettext_lazy("Mastery"),
    "sr_profile": gettext_lazy("Skill profile"),
}
BEHAVIOURS = {
    "duration": gettext_lazy("Seconds taken"),
    "z_problem": gettext_lazy("Time against the problem's usual, in standard deviations"),
    "z_skill": gettext_lazy("Time against the skill's usual, in standard deviations"),
    "student_difference": gettext_lazy("Seconds over the student's own average"),
    "total_duration": gettext_lazy("Seconds spent so far"),
    "skill_duration": gettext_lazy("Seconds spent on the skill so far"),
    "previous_duration": gettext_lazy("Seconds on the previous answer"),
    "previous_two_durations": gettext_lazy("Seconds on the previous two answers"),
    "skill_duration_sd": gettext_lazy("Spread of times on the skill"),
    "attempts": gettext_lazy("Answers so far"),
    "skill_attempts": gettext_lazy("Answers on the skill so far"),
    "previous_correct": gettext_lazy("The previous answer was right"),
    "previous_two_correct": gettext_lazy("Right answers among the previous two"),
    "percent_errors": gettext_lazy("Share of errors so far"),
    "input_choice": gettext_lazy("The problem is multiple choice"),
    "input_text": gettext_lazy("The answer is typed"),
    "one_action": gettext_lazy("The problem takes one action"),
    "multiple_gaming": gettext_lazy("Feedback allows repeated guesses"),
}

PROFICIENCY = {
    "intercept": gettext_lazy("The starting value"),
    "early": gettext_lazy("How few answers there are on the skill"),
    "share": gettext_lazy("The mean mark on the skill"),
    "long_share": gettext_lazy("The same, after many answers"),
    "bkt": gettext_lazy("BKT's chance of a right answer"),
    "skill_ability": gettext_lazy("Ability on the skill, beyond that overall"),
    "repeats": gettext_lazy("The share of answers to problems met before"),
    "one_problem": gettext_lazy("Every answer on the skill was to the same problem"),
    "ability": gettext_lazy("Overall ability"),
    "early_ability": gettext_lazy("The same, while answers on the skill are few"),
    "form": gettext_lazy("Recent marks on any skill, beyond those expected"),
    "new_skill_surplus": gettext_lazy("Marks at the start of skills, beyond an average student's"),
    "easiness": gettext_lazy("How easy the skill's problems are"),
    "early_easiness": gettext_lazy("The same, while answers on the skill are few"),
    "easier_than_met": gettext_lazy("How much easier they are than those answered so far"),
}


class Table(NamedTuple):
    """Each row is its labels, then its figures."""

    labels: list[str]
    figures: list[str]
    rows: list[tuple[list[str], list[float]]]


def _skill_table(described: dict[str, Any], titles: dict[int, str]) -> Table:
    rows = [
        ([titles[bkt["skill"]]], [*(bkt[name] for name in BKT_FIELDS), *(pfa[name] for name in PFA_FIELDS)])
        for bkt, pfa in zip(described["bkt"], described["pfa"], strict=True)
        if bkt["skill"] in titles
    ]
    figures = [_("Prior"), _("Learn"), _("Guess"), _("Slip"), _("PFA beta"), _("PFA gamma"), _("PFA rho")]
    return Table([_("Skill")], figures, rows)


def _tan_table(node: dict[str, Any], titles: dict[int, str]) -> Table:
    """Skills, which may be hundreds, always run down the side."""
    chances = np.array(node["table"])
    side, down, top, across = node["parent"], node["parent_values"], node["feature"], node["values"]
    if top == "skill":
        chances, side, down, top, across = chances.transpose(0, 2, 1), top, across, side, down
    words = {"any": _("Any"), "no history": _("No history")}
    names = titles if side == "skill" else {value: words.get(value, value) for value in down}
    rows = [
        ([names[value], outcome], chances[right, place].tolist())
        for place, value in enumerate(down)
        for right, outcome in ((1, _("Right")), (0, _("Wrong")))
        if value in names
    ]
    return Table([str(FEATURES.get(side, _("Parent"))), _("Outcome")], [words.get(v, v) for v in across], rows)


@course_page
@can_hide_names
def parameters(request: HttpRequest, course: Course) -> HttpResponseBase:
    part, feature = listing.chosen(request, "part", PARTS), listing.chosen(request, "feature", PARENTS)
    described = load_model_or_defaults(course.curriculum.active_version_id).describe()
    titles = {pk: name.title for pk, name in skill_names(course).items()}
    if part == "bkt":
        table = _skill_table(described, titles)
    elif part == "tan":
        table = _tan_table(next(node for node in described["tan"] if node["feature"] == feature), titles)
    elif part == "proficiency":
        rows = [([row["feature"], str(PROFICIENCY[row["feature"]])], [row["weight"]]) for row in described[part]]
        table = Table([_("Feature"), _("Meaning")], [_("Weight")], rows)
    else:
        rows = [([row["feature"], str(BEHAVIOURS[row["feature"]])], [row["coefficient"]]) for row in described["bkfc"]]
        table = Table([_("Feature"), _("Meaning")], [_("Coefficient")], rows)
    if listing.wants_csv(request):
        cells = ([*labels, *figures] for labels, figures in table.rows)
        return listing.download(course, part, [table.labels + table.figures], cells)
    given = [_("Outcome"), *(label for name, label in FEATURES.items() if name == PARENTS[feature])]
    context = {
        "parts": PARTS,
        "part": part,
        "features": FEATURES,
        "feature": feature,
        "formula": f"P({FEATURES[feature]} | {', '.join(map(str, given))})",
        "across": FEATURES["difficulty" if feature == "skill" else feature],
        "tree": charts.tree(_("Right or wrong"), PARENTS, FEATURES),
        "table": table,
        "decimals": 5 if part == "bkfc" else 3,
        "page": listing.paged(request, table.rows),
    }
    return render(request, "kt_plugin/parameters.html", context)
