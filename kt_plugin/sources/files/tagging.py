"""Tags problems as part of an import, so that undoing it takes the tags back too."""

from collections.abc import Iterable, Mapping

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from kt_plugin.errors import Conflict
from kt_plugin.models import Course, Import, Problem
from kt_plugin.models.fields import clean_skill_keys
from kt_plugin.services import content
from kt_plugin.services.history import Aspect, note, note_existence
from kt_plugin.sources.files import history


def set_tags(record: Import, course: Course, tags: Mapping[int, Iterable[str]]) -> int:
    """Give each problem exactly these skills, and return how many problems changed."""
    wanted = {problem: clean_skill_keys(list(skills)) for problem, skills in tags.items()}
    current = content.read_tags(wanted)
    skills = content.ensure_skills(course.curriculum_id, {key for keys in wanted.values() for key in keys})
    note_existence(record, Aspect.SKILL, skills.ids.values(), skills.created)
    changes = {pk: (history.joined(current.get(pk, ())), history.joined(keys)) for pk, keys in wanted.items()}
    note(record, Aspect.TAGS, changes)
    return content.set_tags(course.curriculum_id, wanted)


def problems_of(record: Import) -> QuerySet[Problem]:
    """The questions of the import's quiz, or else the problems of its answers."""
    problems = Problem.objects.filter(curriculum=record.course.curriculum_id, hidden=False)
    if questions := record.outcome["questions"]:
        return problems.filter(key__in=questions)
    return problems.filter(pk__in=record.attempts.values("problem"))


def tag_import(record: Import, tags: Mapping[int, Iterable[str]]) -> int:
    """The step that ends an upload."""

    def tag() -> int:
        history.take_turn(record.course)
        if not Import.objects.filter(pk=record.pk, undone_at=None).exists():
            raise Conflict(_("This import has been undone already."))
        return set_tags(record, record.course, tags)

    return history.all_or_nothing(tag)
