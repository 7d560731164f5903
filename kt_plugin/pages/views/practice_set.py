"""A practice set for a small group, on one skill."""

import numpy as np
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404

from kt_plugin.models import Course, Skill
from kt_plugin.pages import listing, names, wording
from kt_plugin.pages.serving import can_hide_names, course_page, render
from kt_plugin.reports.classroom import Classroom, natural_order
from kt_plugin.reports.practice_sets import practice_set

LARGEST_GROUP = 40
SIZES = ("6", "3", "10", "15")


def _weak_prerequisites(room: Classroom, skill: Skill, places: list[int]) -> list[tuple[int, str, int]]:
    """Each prerequisite on which some of these students need help, with its title and their number."""
    theirs = room.rows["skill"][room.in_need & np.isin(room.student_of_row, places)]
    needed = skill.prerequisites.order_by("pk").values_list("pk", flat=True)
    return [(pk, room.skills[pk].title, count) for pk in needed if (count := int((theirs == pk).sum()))]


@course_page
@can_hide_names
def practice(request: HttpRequest, course: Course, pk: int) -> HttpResponseBase:
    skill, room = get_object_or_404(Skill, curriculum=course.curriculum_id, pk=pk), names.classroom(request, course)
    skill.label = room.skills[pk].title if pk in room.skills else ""
    group, size = listing.chosen(request, "group", wording.URGENT_FIRST), listing.chosen(request, "size", SIZES)
    standings = room.on_skill(pk)
    if group == wording.NOT_STARTED:
        everyone = [place for place in range(len(room.students)) if place not in standings]
    else:
        everyone = [place for place, standing in standings.items() if standing.status == group]
        everyone.sort(key=lambda place: standings[place].proficiency)
    offered = sorted(everyone[:LARGEST_GROUP], key=lambda place: natural_order(room.students[place].name))
    ticked = set(map(listing.as_id, request.GET.getlist("student")))
    # A form with nobody ticked sends only its size.
    places = [place for place in offered if "size" not in request.GET or room.students[place].pk in ticked]
    students = list(course.students.filter(pk__in=[room.students[place].pk for place in places]).order_by("pk"))
    rows = practice_set(course, pk, students, int(size), easier=group == "needs_help")
    if listing.wants_csv(request):
        header = ("problem", "problem_title", "expected_mark", "seen_by", "solved_by")
        cells = ((row.problem.key, str(row.problem), listing.rounded(row.mark), row.seen, row.solved) for row in rows)
        return listing.download(course, f"practice-{pk}", [header], cells)
    context = {
        "skill": skill,
        "group": group,
        "members": [(room.students[place], place in places) for place in offered],
        "chosen": len(students),
        "left_out": len(everyone) - len(offered),
        "size": int(size),
        "sizes": sorted(map(int, SIZES)),
        "rows": rows,
        "prerequisites": _weak_prerequisites(room, skill, places),
    }
    return render(request, "kt_plugin/practice_set.html", context)
