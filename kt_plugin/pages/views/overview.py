"""How is my class?"""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from kt_plugin.engine.trends import Trend
from kt_plugin.models import Course, Flag
from kt_plugin.pages import names
from kt_plugin.pages.serving import can_hide_names, course_page, render
from kt_plugin.pages.views.questions import quiz_summaries
from kt_plugin.pages.views.sections import sections_of
from kt_plugin.reports import flag_queue, problems
from kt_plugin.reports.analyses import Analyses
from kt_plugin.reports.changes import Changes
from kt_plugin.reports.classroom import QUIET_DAYS, Classroom, still_updating
from kt_plugin.reports.questions import Questions, driven_skills

SHOWN = 6
FLAGS_SHOWN = CHANGES_SHOWN = 3


def _one_for_each_student(flags: QuerySet[Flag]) -> list[int]:
    """The latest flags' ids, without letting one student's bad session fill the card."""
    latest: dict[int, int] = {}
    for student, flag in flags.values_list("student", "pk")[: 10 * FLAGS_SHOWN]:
        latest.setdefault(student, flag)
    return list(latest.values())[:FLAGS_SHOWN]


def _what_changed(analyses: Analyses, room: Classroom) -> dict[str, Any]:
    changes, students = Changes(analyses), {student.pk: student for student in room.students}
    # One may have left since a kept analysis was made.
    slipping, improving = (
        [(students[change.student], change) for change in changes.of_students(trend) if change.student in students]
        for trend in (Trend.SLIPPING, Trend.IMPROVING)
    )
    shifts = [shift for shift in changes.recent_shifts() if shift.skill in room.skills][:CHANGES_SHOWN]
    return {
        "changes": changes,
        "slipping": slipping[:CHANGES_SHOWN],
        "slipping_count": len(slipping),
        "improving": [student for student, _change in improving[:CHANGES_SHOWN]],
        "improving_count": len(improving),
        "shifts": [(shift, room.skills[shift.skill].title) for shift in shifts],
        "quiz": next(iter(quiz_summaries(analyses.course, changes.analysed.arrays["asked"])), None),
    }


@course_page
@can_hide_names
def overview(request: HttpRequest, course: Course) -> HttpResponse:
    room = names.classroom(request, course)
    reteach, in_need, absent, quiet = room.to_reteach(), room.needing_help(), room.not_started(), room.gone_quiet()
    needs = [(place, room.greatest_need(place)) for place in in_need[:SHOWN]]
    # The queue of flags is today's work, whatever the date.
    flags = Flag.objects.none() if room.at else flag_queue.waiting_flags(course)
    newest = flag_queue.with_context(flags, _one_for_each_student(flags))
    names.label_students(request, course, [flag.attempt.student for flag in newest])
    names.label_skills(course, (skill for flag in newest for skill in flag.attempt.problem.skills.all()))
    analyses = Analyses(course, room.at)
    suspects = Questions(analyses).suspects()
    driven = driven_skills(analyses, reteach[:SHOWN])
    context = {
        **_what_changed(analyses, room),
        "suspect_count": len(suspects),
        "judged_questions": analyses["questions"],
        "has_sections": sections_of(request, course).count() > 1,
        "room": room,
        "has_answers": len(absent) < len(room.students),
        "updating": not room.at and still_updating(course),
        "latest": max(room.students, key=lambda student: student.last_time or 0, default=None),
        "untagged": problems.untagged(problems.problems_of(course)).count(),
        "reteach": [
            (skill, room.skills[skill].title, room.by_skill[skill], room.levels[skill], driven.get(skill))
            for skill in reteach[:SHOWN]
        ],
        "reteach_count": len(reteach),
        "needs": [
            (
                room.students[place],
                need,
                need and room.skills[need.skill].title,
                room.by_student[place].needs_help,
                place in room.stuck_untagged,
            )
            for place, need in needs
        ],
        "need_count": len(in_need),
        "leaning_count": len(room.leaning_to_help()),
        "absent": [room.students[place] for place in absent[:SHOWN]],
        "absent_count": len(absent),
        "quiet": [room.students[place] for place in quiet[:SHOWN]],
        "quiet_count": len(quiet),
        "quiet_days": QUIET_DAYS,
        "flags": newest,
        "flag_count": flags.count(),
    }
    return render(request, "kt_plugin/overview.html", context)
