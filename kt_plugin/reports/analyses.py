"""Runs the analyses that need a whole log, and keeps their results.

A small log's is made again as soon as anything has changed. A large one's is served for a while, with its time.
"""

import io
import time
from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

import numpy as np
from django.db.models import Count, QuerySet, Sum

from kt_plugin.engine import items, timeline, trends
from kt_plugin.engine.compiler import worth_compiling
from kt_plugin.engine.first_marks import FirstMarks, group_means
from kt_plugin.engine.log import Catalog
from kt_plugin.models import Analysis, Course, Student, StudentState, sql
from kt_plugin.models.changes import analysis_due
from kt_plugin.models.fields import from_epoch
from kt_plugin.models.log import as_answers, catalog_for, read_stored
from kt_plugin.models.versions import load_model_or_defaults
from kt_plugin.reports import periods

Arrays = dict[str, np.ndarray]

# Raise it when an analysis changes, so that kept results are made again.
LAYOUT = 1
# A page analyses this many answers itself. A larger log's result may be a second old for each 200 of its answers.
QUICK, ANSWERS_PER_SECOND = 20_000, 200
ASKED = np.dtype([("id", "i8"), ("students", "i4"), ("mean_score", "f8"), ("time", "f8"), ("set_aside", "?")])


class Analysed(NamedTuple):
    arrays: Arrays
    # There have been changes since `made_at`, which is None if the first result has yet to come.
    stale: bool = False
    made_at: datetime | None = None


def _first_marks(stored: np.ndarray) -> tuple[Catalog, FirstMarks]:
    catalog = catalog_for(stored)
    return catalog, FirstMarks.of(catalog, stored[~stored["retry"]])


def _questions(course: Course, stored: np.ndarray) -> Arrays:
    found = items.analyse_items(*_first_marks(stored))
    return {"items": found[~np.isnan(found["discrimination"]) | (found["fault"] > 0)]}


def changes(course: Course, stored: np.ndarray, since: float | None = None) -> Arrays:
    catalog, marks = _first_marks(stored)
    asked = np.empty(len(catalog.ids), ASKED)
    asked["id"], asked["students"] = catalog.ids, np.bincount(marks.problem, minlength=len(asked))
    asked["mean_score"], asked["time"] = group_means(marks.problem, marks.score, len(asked)), np.nan
    np.fmin.at(asked["time"], marks.problem, marks.time)
    asked["set_aside"] = catalog.descriptors["set_aside"]
    marks, since = marks.only(~asked["set_aside"][marks.problem]), since or periods.recently(stored["time"])
    return {
        "asked": asked[asked["students"] > 0],
        "since": np.array(since),
        "changes": trends.changes_since(marks, since),
        "shifts": timeline.skill_shifts(marks, periods.ends(stored["time"])),
    }


def _levels(course: Course, stored: np.ndarray) -> Arrays:
    answers = as_answers(stored[~np.isnan(stored["time"])])
    model, ends = load_model_or_defaults(course.curriculum.active_version_id), periods.ends(answers["time"])
    return {"levels": timeline.class_levels(model, catalog_for(answers), answers, ends, worth_compiling(len(answers)))}


KINDS: dict[str, Callable[[Course, np.ndarray], Arrays]] = {
    "questions": _questions,
    "changes": changes,
    "levels": _levels,
}


def _subject(kind: str, course: Course) -> tuple[str, QuerySet[Student]]:
    """Questions are judged from all courses on the curriculum, which pool their evidence as they do in training."""
    active = Student.objects.filter(active=True)
    if kind == "questions":
        return f"{kind} {course.curriculum_id}", active.filter(course__curriculum=course.curriculum_id)
    return f"{kind} {course.pk}", active.filter(course=course)


def read_log(kind: str, course: Course, at: datetime | None = None) -> np.ndarray:
    return read_stored(_subject(kind, course)[1].values_list("pk", flat=True), at)


def _signature(students: QuerySet[Student]) -> tuple[str, int]:
    """Every change to a log, a tag or the model raises a state's revision. Also gives the number of answers."""
    states = StudentState.objects.filter(student__in=students)
    totals = states.aggregate(Count("pk"), Sum("pk"), Sum("revision"), answers=Sum("attempts", default=0))
    return " ".join(str(total) for total in totals.values()), totals["answers"]


def analysed(kind: str, course: Course, at: datetime | None = None, *, may_be_stale: bool = True) -> Analysed:
    """One as of a date is never kept."""
    if at:
        return Analysed(KINDS[kind](course, read_log(kind, course, at)))
    name, students = _subject(kind, course)
    signature, answers = _signature(students)
    kept = Analysis.objects.filter(name=name, layout=LAYOUT, curriculum=course.curriculum_id).first()
    if kept and kept.signature == signature:
        return Analysed(_unpacked(kept))
    if may_be_stale and answers > QUICK:
        long_ago = time.time() - answers / ANSWERS_PER_SECOND
        if kept and max(kept.made or 0, kept.asked or 0) > long_ago:
            return _stale(kept)
        # A worker that was asked that long ago is not coming.
        if not (kept and kept.asked) and any(sent for _, sent in analysis_due.send(Analysis, kind=kind, course=course)):
            kept = kept or _packed(name, course, KINDS[kind](course, read_stored([])), signature="")
            sql.after_commit(_note_asking, kept)
            return _stale(kept)
    started, arrays = time.time(), KINDS[kind](course, read_log(kind, course))
    sql.after_commit(_keep, _packed(name, course, arrays, signature=signature, made=started))
    return Analysed(arrays)


def _stale(kept: Analysis) -> Analysed:
    return Analysed(_unpacked(kept), True, from_epoch(kept.made) if kept.made else None)


def _packed(name: str, course: Course, arrays: Arrays, **facts: object) -> Analysis:
    file = io.BytesIO()
    np.savez(file, **arrays)  # type: ignore[arg-type]
    return Analysis(name=name, curriculum_id=course.curriculum_id, arrays=file.getvalue(), layout=LAYOUT, **facts)


def _unpacked(kept: Analysis) -> Arrays:
    return dict(np.load(io.BytesIO(kept.arrays)))


def _keep(analysis: Analysis) -> None:
    sql.retrying(analysis.save)


def _note_asking(kept: Analysis) -> None:
    """The worker may have finished already, and its result must stay."""
    Analysis.objects.bulk_create([kept], ignore_conflicts=True)
    Analysis.objects.filter(name=kept.name, signature=kept.signature).update(asked=time.time())


def analyse(kind: str, course: int) -> None:
    """A worker's job."""
    if found := Course.objects.select_related("curriculum").filter(pk=course).first():
        analysed(kind, found, may_be_stale=False)


def refresh(curriculum: int) -> None:
    """Bring up to date those that anyone has looked at."""
    kept = set(Analysis.objects.filter(curriculum=curriculum).values_list("name", flat=True))
    for course in Course.objects.filter(curriculum=curriculum, archived=False).select_related("curriculum"):
        for kind in KINDS:
            if (name := _subject(kind, course)[0]) in kept:
                kept.remove(name)
                analysed(kind, course, may_be_stale=False)
