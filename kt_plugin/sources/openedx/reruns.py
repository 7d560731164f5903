"""Puts a rerun on the curriculum of the course that it was copied from.

Only Studio's record of the copy counts, since making one takes access to the original. Anyone who may create a course
can choose another's organisation and number.
"""

from kt_plugin.models import Course, Curriculum, sql
from kt_plugin.models.routing import on_primary
from kt_plugin.services import claims, courses
from kt_plugin.sources.openedx import platform


def ensure_course(key: str) -> Course:
    """The platform's, even if a teacher had chosen its key."""
    course = courses.ensure_course(key)
    if course.key_chosen:
        claims.claim(key)
        return courses.ensure_course(key)
    return course


@on_primary()
def share_curricula(rerun: int | None = None) -> None:
    """For one record, or for all in the order in which they were made."""
    reruns = platform.model("course_action_state.CourseRerunState").objects.filter(state="succeeded").order_by("pk")
    for source, copy in (reruns.filter(pk=rerun) if rerun else reruns).values_list("source_course_key", "course_key"):
        course = ensure_course(str(copy))
        first = course.curriculum
        # One that was moved since, or given its own content, stays where it is.
        if first.key == course.key and not first.key_chosen:
            with sql.writing():
                courses.move_course(course, ensure_course(str(source)).curriculum)
                Curriculum.objects.filter(pk=first.pk, courses=None, problems=None).delete()
