"""Skills, problems and their tags."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple, TypeVar

from django.db.models import Model
from django.utils.translation import gettext as _

from kt_plugin import limits
from kt_plugin.errors import InvalidInput
from kt_plugin.models import Attempt, Problem, Skill, locks, sql
from kt_plugin.models.changes import log_changed
from kt_plugin.models.fields import clean_skill_keys
from kt_plugin.models.host import refuse_managed

M = TypeVar("M", bound=Model)
Tag = Problem.skills.through


class ProblemKey(NamedTuple):
    key: str
    hidden: bool = False

    @classmethod
    def of(cls, problem: str | None, skills: Iterable[str]) -> "ProblemKey":
        """The problem's own key, or else that of the hidden problem for these skills."""
        if problem:
            return cls(problem)
        return cls(hashlib.sha256(limits.SKILL_SEPARATOR.join(sorted(skills)).encode()).hexdigest(), hidden=True)


# A problem, and the skills that arrived with it.
Offer = tuple[ProblemKey, tuple[str, ...]]


class Ensured(NamedTuple):
    """Ids by key, and which of those ids are new."""

    ids: dict[Any, int]
    created: list[int]


def find(model: type[Model], scope: dict[str, Any], keys: Iterable[str]) -> dict[str, int]:
    """The ids of the scope's records with these keys."""
    records = model._default_manager.filter(**scope)
    found = (records.filter(key__in=batch).values_list("key", "pk") for batch in sql.batches(keys))
    return {key: pk for rows in found for key, pk in rows}


def ensure(model: type[M], scope: dict[str, Any], keys: Iterable[str]) -> Ensured:
    """Find or create skills or problems, under the curriculum's lock. Losing a race with an import is no error."""
    keys = list(dict.fromkeys(keys))
    ids = find(model, scope, keys)
    missing = sorted(key for key in keys if key not in ids)
    model._default_manager.bulk_create((model(**scope, key=key) for key in missing), 2000, ignore_conflicts=True)
    new = find(model, scope, missing)
    return Ensured(ids | new, list(new.values()))


def ensure_skills(curriculum: int, keys: Iterable[str]) -> Ensured:
    return ensure(Skill, {"curriculum_id": curriculum}, keys)


def read_tags(problems: Iterable[int]) -> dict[int, tuple[str, ...]]:
    """The sorted keys of each tagged problem's skills."""
    tags = defaultdict(list)
    for batch in sql.batches(problems):
        rows = Tag.objects.filter(problem__in=batch)
        for problem, skill in rows.values_list("problem", "skill__key"):
            tags[problem].append(skill)
    return {problem: tuple(sorted(skills)) for problem, skills in tags.items()}


class EnsuredProblems(NamedTuple):
    ids: dict[ProblemKey, int]
    created: list[int]
    created_skills: list[int]
    # Ids of the problems that this call tagged, the new ones included.
    tagged: list[int]
    # Every problem's skills, as they now stand.
    tags: dict[int, tuple[str, ...]]


def first_skills(offers: Iterable[Offer]) -> dict[ProblemKey, tuple[str, ...]]:
    """Of the skills that arrive with a problem, the first are those that can tag it."""
    wanted: dict[ProblemKey, tuple[str, ...]] = {}
    for problem, skills in offers:
        wanted[problem] = wanted.get(problem) or skills
    return wanted


def find_problems(curriculum: int, problems: Collection[ProblemKey]) -> dict[ProblemKey, int]:
    ids: dict[ProblemKey, int] = {}
    for hidden in {problem.hidden for problem in problems}:
        keys = (problem.key for problem in problems if problem.hidden == hidden)
        found = find(Problem, {"curriculum_id": curriculum, "hidden": hidden}, keys)
        ids |= {ProblemKey(key, hidden): pk for key, pk in found.items()}
    return ids


def ensure_problems(curriculum: int, offers: Iterable[Offer], *, may_tag: bool = True) -> EnsuredProblems:
    """Find or create problems, under the curriculum's lock. The skills that arrive with one tag it only if it has none.

    Without `may_tag`, only new problems are tagged: the caller may not change what other courses rely on.
    """
    wanted = first_skills(offers)
    ids: dict[ProblemKey, int] = {}
    created: list[int] = []
    for hidden in {problem.hidden for problem in wanted}:
        scope = {"curriculum_id": curriculum, "hidden": hidden}
        found = ensure(Problem, scope, (problem.key for problem in wanted if problem.hidden == hidden))
        ids |= {ProblemKey(key, hidden): pk for key, pk in found.ids.items()}
        created += found.created
    tags = read_tags(ids.values())
    allowed = set(created) - tags.keys()
    # In this order, since `may_tag` may be lazy.
    if (stored := {pk for key, pk in ids.items() if wanted[key]} - tags.keys() - allowed) and may_tag:
        allowed |= stored
    offered = {ids[problem]: skills for problem, skills in wanted.items() if skills and ids[problem] in allowed}
    # One that seems new may be a rival's, which comes with its attempt.
    problems_changed({*(stored & allowed), *_answered(offered.keys() - stored)})
    return EnsuredProblems(ids, created, _add_tags(curriculum, offered), list(offered), tags | offered)


def _answered(problems: Iterable[int]) -> list[int]:
    answered = Attempt.objects.values_list("problem", flat=True).distinct()
    return [pk for batch in sql.batches(problems) for pk in answered.filter(problem__in=batch)]


def _add_tags(curriculum: int, tags: Mapping[int, Collection[str]]) -> list[int]:
    skills = ensure_skills(curriculum, (key for keys in tags.values() for key in keys))
    rows = [(problem, skills.ids[key]) for problem, keys in tags.items() for key in keys]
    sql.insert(Tag, ["problem_id", "skill_id"], rows)
    return skills.created


def set_tags(curriculum: int, tags: Mapping[int, Iterable[str]], *, add: bool = False, by_host: bool = False) -> int:
    """Give each problem exactly these skills, or with `add` these as well, and return how many problems changed.

    New skills are created. Problems that are not mentioned keep their tags. Only the host changes its own.
    """
    wanted = {problem: clean_skill_keys(list(skills)) for problem, skills in tags.items()}
    with sql.writing():
        locks.lock_curricula([curriculum])
        for batch in sql.batches(wanted):
            if Problem.objects.filter(curriculum=curriculum, hidden=False, pk__in=batch).count() != len(batch):
                raise InvalidInput(_("A problem is not in this curriculum."), "problem")
        current = read_tags(wanted)
        if add:
            wanted = {pk: clean_skill_keys([*skills, *current.get(pk, ())]) for pk, skills in wanted.items()}
        changed = {problem: skills for problem, skills in wanted.items() if skills != current.get(problem, ())}
        if not by_host:
            refuse_managed("problem.skills", changed)
        sql.delete_among(Tag.objects, "problem", changed)
        _add_tags(curriculum, changed)
        problems_changed(changed)
    return len(changed)


def problems_changed(problems: Collection[int]) -> None:
    """After the commit, replay every student who answered one of these problems."""
    if problems:
        sql.after_commit(_replay_answerers, list(problems))


def _replay_answerers(problems: list[int]) -> None:
    attempts = Attempt.objects
    students = {pk for batch in sql.batches(problems) for pk in attempts.filter(problem__in=batch).student_ids()}
    log_changed.send(Attempt, students=students)
