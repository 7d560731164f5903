"""Deletes problems and skills that nothing uses, and merges two skills."""

from collections.abc import Iterable

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils.translation import gettext as _

from kt_plugin.errors import Conflict, InvalidInput, NotFound
from kt_plugin.models import Attempt, Problem, Skill, Withdrawal, locks, sql
from kt_plugin.models.host import managed, refuse_managed
from kt_plugin.services import content, skill_map


def _answered(problems: QuerySet[Problem]) -> QuerySet[Problem]:
    """In any course. An undo may yet restore a withdrawn answer."""
    return problems.filter(
        Q(*(Exists(model.objects.filter(problem=OuterRef("pk"))) for model in (Attempt, Withdrawal)), _connector=Q.OR)
    )


def is_used(skill: Skill) -> bool:
    return _answered(skill.problems.all()).exists()


@locks.giving_way
def delete_problems(curriculum: int, ids: Iterable[int]) -> int:
    """Those that nobody has answered, and that are not the host's. Returns how many went."""
    deleted = 0
    with sql.writing():
        locks.lock_curricula([curriculum])
        for batch in sql.batches(ids):
            own = Problem.objects.filter(curriculum=curriculum, pk__in=batch)
            unused = set(own.values_list("pk", flat=True)) - set(_answered(own).values_list("pk", flat=True))
            unused -= managed("problem.skills", unused) | managed("problem.title", unused)
            locks.lock_rows(Problem, unused)
            # An answer may have come before the lock.
            unused -= set(_answered(own).values_list("pk", flat=True))
            own.filter(pk__in=unused).delete()
            deleted += len(unused)
    return deleted


@locks.giving_way
def delete_skill(skill: Skill) -> None:
    with sql.writing():
        problems = _locked_problems(skill)
        if is_used(skill):
            raise Conflict(_("This skill has answers. Merge it into another, or take it off its problems first."))
        with skill_map.editing(skill.curriculum_id) as draft:
            draft.remove_skill(skill.pk)
        Skill.objects.filter(pk=skill.pk).delete()
        content.problems_changed(problems)


@locks.giving_way
def merge_skills(duplicate: Skill, into: Skill) -> None:
    """The duplicate's problems, and so their answers, count towards the other skill."""
    if duplicate.pk == into.pk or duplicate.curriculum_id != into.curriculum_id:
        raise InvalidInput(_("Choose two different skills of one curriculum."), "into")
    with sql.writing():
        problems = _locked_problems(duplicate)
        if Skill.objects.filter(pk__in=[duplicate.pk, into.pk]).count() < 2:
            raise NotFound(_("That skill has just been merged or deleted."))
        lacking = set(problems) - set(into.problems.values_list("pk", flat=True))
        sql.insert(content.Tag, ["problem_id", "skill_id"], [(problem, into.pk) for problem in sorted(lacking)])
        with skill_map.editing(into.curriculum_id) as draft:
            draft.merge_skill(duplicate.pk, into.pk)
        Skill.objects.filter(pk=duplicate.pk).delete()
        content.problems_changed(problems)


def _locked_problems(skill: Skill) -> list[int]:
    locks.lock_curricula([skill.curriculum_id])
    problems = list(skill.problems.values_list("pk", flat=True))
    refuse_managed("skill.title", [skill.pk])
    refuse_managed("problem.skills", problems)
    return problems
