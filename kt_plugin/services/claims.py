"""Gives a course's key to the host. Having chosen or held a key before gives nobody a share in the host's course."""

from typing import Any

from kt_plugin.models import Course, sql
from kt_plugin.models.fields import clean_key
from kt_plugin.services import courses
from kt_plugin.services.people.moving import move_student


def take_key(holder: Course, heir: Course | None = None, curriculum: Any = None) -> Course | None:
    """The holder keeps its records under another key, and the `heir`, if any, takes this one.

    Students whom the host had already sent under the key belong to the host's course, which is made if need be.
    """
    key, meant_for_host = holder.key, not heir if holder.key_chosen else not holder.origin
    strays = list(holder.students.filter(from_host=True)) if meant_for_host else []
    if not holder.title:
        Course.objects.filter(pk=holder.pk).update(title=key)
    courses.set_key(holder, courses.unguessable(key))
    if heir:
        courses.set_key(heir, key)
    if strays:
        heir = heir or courses.ensure_course(key, curriculum)
        for student in strays:
            move_student(student, heir, merge=True, undated="once").former_keys.filter(course=holder).delete()
    return heir


def claim(course: Any, *, instructor: Any = None, curriculum: Any = None) -> Course | None:
    """Before the host makes a course by this key, or names its instructor. Returns the host's, if one had to be made.

    A teacher who chose the key keeps it if they are the one named.
    """
    if isinstance(course, Course):
        return None
    with sql.writing():
        if not (holder := Course.objects.filter(key=clean_key(course, "course"), key_chosen=True).first()):
            return None
        if instructor is None or holder.chosen_by_id != instructor.pk:
            return take_key(holder, curriculum=curriculum)
        Course.objects.filter(pk=holder.pk).update(key_chosen=False)
        return holder
