"""Makes skill maps for tests, and reads them back through the plain ORM."""

import io

from kt_plugin import api
from kt_plugin.models import Course, Skill
from kt_plugin.models.skill_map import read_skill_map

MAP = "skill,unit,prerequisites\na,One,\nb,One,a\nc,Two,b\nd,Two,a; c\n"


def load_map(text=MAP, course="c", **choices):
    return api.import_skill_map(course=course, file=io.BytesIO(text.encode()), **choices)


def skill(key, course="c"):
    return Skill.objects.get(key=key, curriculum__courses__key=course)


def stored_map(course="c"):
    """As "One:a One:b<a": the placed skills in order, then any others that have prerequisites."""
    curriculum = Course.objects.get(key=course).curriculum
    skills, order = curriculum.skills.order_by("pk").in_bulk(), read_skill_map(curriculum.pk).order
    shown = []
    for pk in [*order, *sorted(skills.keys() - set(order))]:
        needs = "".join(f"<{key}" for key in sorted(skills[pk].prerequisites.values_list("key", flat=True)))
        if pk in order or needs:
            shown.append(f"{skills[pk].unit or ''}{':' * (pk in order)}{skills[pk].key}{needs}")
    return " ".join(shown)
