"""Students by skills."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from django.http import HttpRequest, HttpResponseBase
from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext as _

from kt_plugin.engine.marks import whole_percent
from kt_plugin.models import Course
from kt_plugin.pages import listing, names, wording
from kt_plugin.pages.serving import (
    can_hide_names,
    course_page,
    page_url,
    render,
)
from kt_plugin.reports.classroom import Classroom
from kt_plugin.reports.mastery import skill_labels
from kt_plugin.reports.standings import Standing

STUDENTS_SHOWN = 40
SKILLS_SHOWN = 120
# Up to this many columns have room for level headings and the proficiency in each cell.
ROOMY = 10


@course_page
@can_hide_names
def grid(request: HttpRequest, course: Course) -> HttpResponseBase:
    room = names.classroom(request, course)
    wanted = listing.searched(request, "skills").casefold()
    skills = [skill for skill in room.begun if wanted in room.skills[skill].title.casefold()]
    sort = listing.chosen(request, "sort", ["name", "mastered", "help", *map(str, room.begun)])
    places = listing.matching(request, room, _sorted(room, sort))
    if listing.wants_csv(request):
        header = ("student", "student_name", *map(skill_labels(room.skills).get, skills))
        return listing.download(course, "grid", [header], _csv_rows(room, places, skills))
    page, columns = listing.paged(request, places, STUDENTS_SHOWN), listing.paged(request, skills, SKILLS_SHOWN, "part")
    cells = Cells(list(columns), roomy=len(columns) <= ROOMY)
    rows = []
    for place in page:
        student = room.students[place]
        answers = page_url(request, "answers", course.pk, student.pk)
        rows.append((student, room.by_student[place], cells.row(room.standings_of(place), answers)))
    context = {
        "room": room,
        "page": page,
        "columns": columns,
        "skills": [(skill, room.skills[skill].title, room.by_skill[skill]) for skill in columns],
        "unbegun": len(room.skills) - len(room.begun),
        "rows": rows,
        "roomy": cells.roomy,
        "sort": sort,
    }
    return render(request, "kt_plugin/grid.html", context)


def _sorted(room: Classroom, sort: str) -> list[int]:
    places = room.by_name
    if sort == "name":
        return places
    if sort == "mastered":
        return sorted(places, key=lambda place: (-room.by_student[place].mastered, -room.by_student[place].close))
    if sort == "help":
        return sorted(places, key=lambda place: -room.by_student[place].needs_help)
    ranks = {
        place: (wording.URGENT_FIRST.index(standing.status), standing.proficiency)
        for place, standing in room.on_skill(int(sort)).items()
    }
    return sorted(places, key=lambda place: ranks.get(place, (len(wording.URGENT_FIRST), 0)))


def _csv_rows(room: Classroom, places: list[int], skills: list[int]) -> Iterator[list[Any]]:
    labels = {status: str(label) for status, label in wording.LABELS.items()}
    for place in places:
        statuses = {standing.skill: standing.status.value for standing in room.standings_of(place)}
        cells = (labels[statuses.get(skill, wording.NOT_STARTED)] for skill in skills)
        yield [room.students[place].key, room.students[place].name, *cells]


class Cells:
    """Writes a row's cells. A template would take a second over the thousands on a page."""

    def __init__(self, skills: list[int], roomy: bool) -> None:
        self.skills, self.roomy = skills, roomy
        self.labels = {status: escape(label) for status, label in wording.LABELS.items()}
        self.judged = escape(_("%(status)s: proficiency %(proficiency)s, %(counts)s"))
        self.unjudged = escape(_("%(status)s: %(counts)s"))
        self.stuck = escape(_("Stuck"))
        self.percents = [escape(wording.percent(points / 100)) for points in range(101)]
        # Translating is most of a cell's cost, and many cells say the same.
        self.counts = cache(lambda *counts: escape(wording.counts(*counts)))
        self.remarks: dict[tuple[Any, ...], str] = {}

    def row(self, standings: list[Standing], answers_url: str) -> SafeString:
        by_skill = {standing.skill: standing for standing in standings}
        return mark_safe("".join([self._cell(by_skill.get(skill), answers_url) for skill in self.skills]))

    def _remark(self, standing: Standing) -> str:
        if (key := (standing.status, standing.leaning, standing.rule, standing.is_stuck)) not in self.remarks:
            remark = wording.remark(standing)
            self.remarks[key] = remark and f"; {escape(remark)}"
        return self.remarks[key]

    def _cell(self, standing: Standing | None, answers_url: str) -> str:
        status = standing.status.value if standing else wording.NOT_STARTED
        kind, shown, words = f"kt-{status}", wording.SYMBOLS[status], str(self.labels[status])
        if standing:
            proficiency = self.percents[whole_percent(standing.proficiency)]
            counts = self.counts(standing.right, standing.attempts, standing.mean_score)
            facts = {"status": words, "proficiency": proficiency, "counts": counts}
            words = (self.unjudged if standing.is_early else self.judged) % facts + self._remark(standing)
            if standing.is_early:
                kind, shown = f"{kind} kt-leans-{standing.leaning}", shown + wording.LEANINGS[standing.leaning]
            elif self.roomy:
                shown += f" {proficiency}"
            if standing.is_stuck:
                kind, words = f"{kind} kt-stuck", f"{self.stuck}. {words}"
            shown += f" <small>{round(standing.total_score, 1):g}/{standing.attempts}</small>"
        if standing:
            # The row's own link serves the keyboard, which could not cross thousands of stops.
            link = f'href="{answers_url}?skill={standing.skill}" tabindex="-1"'
            return f'<td class="{kind}" title="{words}"><a {link} aria-label="{words}">{shown}</a></td>'
        return f'<td class="{kind}" title="{words}"><span role="img" aria-label="{words}">{shown}</span></td>'
