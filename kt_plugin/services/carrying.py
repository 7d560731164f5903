"""Takes attempts along when their student or course goes to another course or curriculum."""

from collections.abc import Collection

from django.db.models import Exists, F, OuterRef, Q, QuerySet, Subquery

from kt_plugin import limits
from kt_plugin.models import Attempt, Pending, Problem, Skill, Student, locks, sql
from kt_plugin.models.attempts import AttemptQuerySet
from kt_plugin.models.skill_map import Outline
from kt_plugin.services import skill_map
from kt_plugin.services.content import ProblemKey, ensure_problems, read_tags
from kt_plugin.services.edits import write_columns


def carry_over(attempts: QuerySet[Attempt], curriculum: int, and_all_of: int | None = None) -> None:
    """Point the attempts at the curriculum's problems, copying those that it lacks. The caller replays the students."""
    wanted = Q(pk__in=attempts.values("problem")) | Q(curriculum=and_all_of)
    if not (problems := list(Problem.objects.filter(wanted).exclude(curriculum=curriculum))):
        return
    tags = read_tags(problem.pk for problem in problems)
    keys = {problem: ProblemKey(problem.key, problem.hidden) for problem in problems}
    ensured = ensure_problems(curriculum, ((keys[problem], tags.get(problem.pk, ())) for problem in problems))
    created, columns = set(ensured.created), ("title", "set_aside", *Problem.DESCRIPTORS)
    details = {ensured.ids[key]: [getattr(problem, name) for name in columns] for problem, key in keys.items()}
    write_columns(Problem, columns, {pk: values for pk, values in details.items() if pk in created and any(values)})

    twin = Problem.objects.filter(curriculum=curriculum, key=OuterRef("key"), hidden=OuterRef("hidden")).values("pk")
    own = Problem.objects.filter(pk=OuterRef("problem")).values(twin=Subquery(twin))
    # The plain update, which does not ask for a replay.
    QuerySet.update(attempts, problem=Subquery(own))

    titled = Skill.objects.filter(curriculum__in={problem.curriculum_id for problem in problems}).exclude(title="")
    titles = dict(titled.values_list("key", "title"))
    untitled = Skill.objects.filter(curriculum=curriculum, title="").values_list("pk", "key")
    write_columns(Skill, ["title"], {pk: [titles[key]] for pk, key in untitled if key in titles})


def carry_map(source: int, curriculum: int, *, whole: bool) -> None:
    """Fill the gaps in the curriculum's skill map from the source's. What its own map says stays.

    With `whole`, the units and mapped skills that no problem brought come along too.
    """
    old = Outline.read(source)
    mapped = {*old.places(), *(skill for link in old.links() for skill in link)}
    if not (mapped or old.units):
        return
    with skill_map.editing(curriculum) as draft:
        if whole:
            draft.add_skills([old.skills[pk] for pk in sorted(mapped)])
        skills, units = ({name.key: pk for pk, name in names.items()} for names in (draft.skills, draft.units))
        twins = {pk: skills[name.key] for pk, name in old.skills.items() if name.key in skills}
        placed = draft.places()
        for unit, members in old.members.items():
            loose = [twins[pk] for pk in members if pk in twins and twins[pk] not in placed]
            name = old.units[unit] if unit else None
            is_wanted = loose or (whole and not members)
            if name and name.key not in units and is_wanted and len(draft.units) < limits.UNITS:
                units[name.key] = draft.add_unit(*name)
            draft.put(loose, units.get(name.key) if name else None)
        links = [
            (twins[skill], twins[needed]) for skill, needed in sorted(old.links()) if {skill, needed} <= twins.keys()
        ]
        draft.link_where_possible([link for link in links if not draft.prerequisites.get(link[0])])


def strays(students: Collection[int]) -> AttemptQuerySet:
    """Answers that were stored on the old side during a move. They are still pending, and so quick to find."""
    pending = Attempt.objects.filter(student__in=students, pending__gt=Pending.NO)
    return pending.exclude(course=F("student__course"), problem__curriculum=F("student__course__curriculum"))


def bring_strays(student: int) -> None:
    place = Student.objects.filter(pk=student).values_list("course", "course__curriculum")
    with sql.writing():
        locks.lock_curricula([curriculum for _course, curriculum in place.all()])
        for course, curriculum in place:
            theirs = Attempt.objects.filter(pk__in=list(strays([student]).values_list("pk", flat=True)))
            twins = Attempt.objects.filter(course=course, event_id=OuterRef("event_id")).exclude(pk=OuterRef("pk"))
            # It was sent again after the move, or else another student there has an answer with its id.
            QuerySet.delete(theirs.filter(Exists(twins.filter(student=student))))
            clashing = list(theirs.filter(Exists(twins)).values_list("pk", flat=True))
            QuerySet.update(theirs.filter(pk__in=clashing), event_id=None)
            QuerySet.update(theirs, course=course)
            carry_over(theirs, curriculum)
