"""What the weekly email says of a course. It leaves the site, so it holds numbers and nothing that names a student."""

import re
from datetime import timedelta
from typing import NamedTuple

from django.utils import timezone
from django.utils.translation import gettext as _

from kt_plugin.engine.trends import Trend
from kt_plugin.models import Course
from kt_plugin.reports import flag_queue, problems
from kt_plugin.reports.analyses import Analyses
from kt_plugin.reports.changes import Changes
from kt_plugin.reports.classroom import Classroom
from kt_plugin.reports.questions import Questions

# A shorter name or key, such as "7", is in a title by chance.
TELLING = re.compile(r"[^\W\d_]{3}|[^\x00-\u08ff]{2}|\d{5}")


class Count(NamedTuple):
    label: str
    number: int
    # The page that lists them, after the course's address.
    path: str


def weekly_counts(course: Course) -> list[Count]:
    """Of active students. The first is told even if it is 0, and the others only if they are not."""
    room, now = Classroom(course), timezone.now()
    answers = course.attempts.filter(student__active=True, timestamp__range=(now - timedelta(days=7), now))
    untagged = problems.untagged(problems.problems_of(course))
    analyses = Analyses(course, may_be_stale=False)
    changes, questions = Changes(analyses), Questions(analyses)
    return [
        Count(_("Answers dated in the last 7 days"), answers.count(), ""),
        Count(_("Skills to re-teach"), len(room.to_reteach()), "skills/"),
        Count(_("Students who need help"), len(room.needing_help()), "students/?show=help"),
        Count(_("Students who are slipping"), len(changes.of_students(Trend.SLIPPING)), "changes/"),
        Count(_("Students who are improving"), len(changes.of_students(Trend.IMPROVING)), "changes/"),
        Count(_("Students who have gone quiet"), len(room.gone_quiet()), "students/?show=quiet"),
        Count(_("Students who have not started"), len(room.not_started()), "students/?show=not_started"),
        Count(_("Flags to review"), flag_queue.waiting_flags(course).count(), "flags/"),
        Count(_("Questions that may be at fault"), len(questions.suspects()), "problems/?show=suspect"),
        Count(_("Problems with no skill"), untagged.count(), "problems/suggestions/"),
    ]


def nameless_title(course: Course) -> str:
    """On one line. A course that is called after one of its students, as a tutor's may be, goes by its number."""
    title = " ".join(str(course).split())
    folded = title.casefold()
    texts = (" ".join(text.casefold().split()) for pair in course.students.values_list("name", "key") for text in pair)
    for text in texts:
        if text in folded and TELLING.search(text) and re.search(rf"(?<![a-z]){re.escape(text)}(?![a-z])", folded):
            return _("Course %d") % course.pk
    return title
