"""Writes a matched log. Whatever locks a row that live answers need comes last."""

from typing import NamedTuple

import numpy as np

from kt_plugin.models import Course, Import, Overlap, Student, sql
from kt_plugin.services import content
from kt_plugin.services.attempts import bulk
from kt_plugin.services.content import ProblemKey
from kt_plugin.services.people.students import ensure_students
from kt_plugin.services.states import store
from kt_plugin.sources.files import history, placing
from kt_plugin.sources.files.history import Aspect, Overtaken
from kt_plugin.sources.files.outcomes import Progress
from kt_plugin.sources.files.sheet import Fate, Sheet

ROWS_AT_ONCE = 20_000


class Cast(NamedTuple):
    """The students and problems of the rows that are taken, by their numbers on the sheet."""

    students: dict[int, str]
    problems: dict[int, ProblemKey]
    # The first skills that arrive with each problem, and every set of skills that does.
    wanted: dict[ProblemKey, tuple[str, ...]]
    offers: list[tuple[ProblemKey, tuple[str, ...]]]

    @classmethod
    def of(cls, sheet: Sheet) -> "Cast":
        taken = sheet.taken()
        students, problems, offered = (
            np.flatnonzero(np.bincount(numbers[taken])).tolist()
            for numbers in (sheet.student, sheet.problem, sheet.offer)
        )
        offers = [sheet.offers[n] for n in offered]
        wanted: dict[ProblemKey, tuple[str, ...]] = {}
        for problem, skills in offers:
            wanted[problem] = wanted.get(problem) or skills
        return cls(
            {n: sheet.student_keys[n] for n in students}, {n: sheet.problem_keys[n] for n in problems}, wanted, offers
        )


def store_log(
    record: Import, sheet: Sheet, cast: Cast, former_marks: dict[int, float], may_tag: bool, progress: Progress
) -> None:
    course = sheet.course
    people = ensure_students(course, cast.students.values())
    sheet.student_ids[list(cast.students)] = [people.ids[key] for key in cast.students.values()]
    history.note_existence(record, Aspect.STUDENT, people.ids.values(), people.created)
    problems = content.ensure_problems(course.curriculum_id, cast.wanted, may_tag=False)
    sheet.problem_ids[list(cast.problems)] = [problems.ids[key] for key in cast.problems.values()]
    _insert_new(record, sheet, progress)
    bulk.check_references(sheet.count(Fate.NEW))
    _note_overlap(record, sheet)

    _tag(record, course, cast, problems, may_tag)
    _name(record, sheet, None if may_tag else set(problems.created))
    touched = np.bincount(sheet.student[(sheet.fate == Fate.NEW) | (sheet.fate == Fate.REGRADED)])
    students = np.unique(sheet.student_ids[np.flatnonzero(touched)]).tolist()
    for batch in sql.batches(students):
        store.mark_stale(batch)
        unmoved = Student.objects.filter(pk__in=batch, course=course, course__curriculum=course.curriculum_id)
        if unmoved.count() < len(batch):
            raise Overtaken
    _regrade(record, sheet, former_marks)


def _insert_new(record: Import, sheet: Sheet, progress: Progress) -> None:
    rows = sheet.by_student(sheet.fate == Fate.NEW)
    for start in range(0, len(rows), ROWS_AT_ONCE):
        progress("storing", start / len(rows))
        batch = rows[start : start + ROWS_AT_ONCE]
        ids = {"student": sheet.student_ids[sheet.student[batch]], "problem": sheet.problem_ids[sheet.problem[batch]]}
        bulk.insert_attempts(record.course_id, sheet.table.iloc[batch].assign(**ids), record.pk)


def _note_overlap(record: Import, sheet: Sheet) -> None:
    ids = np.sort(sheet.twin[sheet.twin > 0])
    if len(ids):
        ends = np.flatnonzero(np.diff(ids) > 1)
        runs = zip(ids[np.append(0, ends + 1)].tolist(), ids[np.append(ends, -1)].tolist(), strict=True)
        sql.insert(Overlap, ["source_id", "first", "last"], [(record.pk, *run) for run in runs])


def _tag(record: Import, course: Course, cast: Cast, new: content.EnsuredProblems, may_tag: bool) -> None:
    untagged = {key: skills for key, skills in cast.wanted.items() if skills and new.ids[key] not in new.tags}
    old = content.ensure_problems(course.curriculum_id, untagged if may_tag else {})
    tags, tagged = new.tags | old.tags, {*new.tagged, *old.tagged}
    stated = {
        new.ids[key]: skills for key, skills in cast.wanted.items() if skills and skills == tags.get(new.ids[key])
    }
    texts = {pk: history.joined(skills) for pk, skills in stated.items()}
    history.note(record, Aspect.TAGS, {pk: ("" if pk in tagged else text, text) for pk, text in texts.items()})
    history.note_existence(record, Aspect.PROBLEM, new.ids.values(), new.created)
    skills = placing.find_skills(course, {key for keys in stated.values() for key in keys})
    history.note_existence(record, Aspect.SKILL, skills.values(), new.created_skills + old.created_skills)


def _name(record: Import, sheet: Sheet, may_title: set[int] | None) -> None:
    """A log fills in names and titles that are missing, and overwrites none."""
    names = sheet.first_texts("student_name", sheet.student)
    offered = {int(sheet.student_ids[n]): name for n, name in names.items()}
    history.set_texts(record, Aspect.NAME, offered, lambda student, name: not name)
    titles = sheet.first_texts("problem_title", sheet.problem)
    offered = {int(sheet.problem_ids[n]): title for n, title in titles.items()}
    history.set_texts(
        record, Aspect.TITLE, offered, lambda pk, title: not title and (may_title is None or pk in may_title)
    )


def _regrade(record: Import, sheet: Sheet, former_marks: dict[int, float]) -> None:
    earlier = Aspect.MARK.changes().filter(source__course=record.course_id).values_list("attempt", flat=True)
    rows = np.flatnonzero(np.isin(sheet.twin, [*former_marks, *earlier]))
    marks = dict(zip(sheet.twin[rows].tolist(), sheet.table["score"].to_numpy()[rows].tolist(), strict=True))
    history.write_marks({pk: marks[pk] for pk in former_marks})
    history.note(
        record, Aspect.MARK, {pk: (repr(former_marks.get(pk, mark)), repr(mark)) for pk, mark in marks.items()}
    )
