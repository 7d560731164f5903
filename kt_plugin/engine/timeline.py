"""A class on each skill through time. `ends` are the sorted last moments of the periods that its log is cut into."""

import numpy as np

from .log import UNTAGGED, Catalog
from .mark_log import MarkLog, group_means, pair_numbers
from .model import Model
from .odds import Numbers
from .proficiency import QUESTION_SPREAD, pooled
from .replay import states_after
from .state import PROGRESS, State

_CELL = [("skill", "i8"), ("end", "f8"), ("students", "i4")]
# The class's proficiency at a period's end, and its mean mark within the period, or NaN if that rests on too few.
LEVEL = np.dtype([*_CELL, *((name, "f8") for name in ("mean_score", "level", "low", "high"))])
# The mean marks of the same students just before a period, and from it on. `error` is the difference's standard error.
SHIFT = np.dtype([*_CELL, *((name, "f8") for name in ("before", "after", "error"))])

FEWEST_STUDENTS = 5
# Each side of a shift has at most this many of the skill's periods, so that it is not an older change that shows.
WINDOW = 5
# `QUESTION_SPREAD` counts as this many questions, and a spread below the least is not believed.
PSEUDO_COUNT, LEAST_SPREAD = 4, 0.05
# A shift is clear from this many standard errors, and this size.
STANDARD_ERRORS, SMALLEST_SHIFT = 2.5, 0.05


def margin(error: Numbers) -> Numbers:
    return np.maximum(STANDARD_ERRORS * error, SMALLEST_SHIFT)


def class_levels(model: Model, catalog: Catalog, answers: np.ndarray, ends: np.ndarray, compiled: bool) -> np.ndarray:
    """A LEVEL row for each period and each skill practised in it, from dated answers that are `in_order`."""
    periods, states, parts = ends.searchsorted(answers["time"]), dict[int, State](), [np.empty(0, LEVEL)]
    progress: dict[int, bytes] = {}
    so_far: dict[int, np.ndarray] = {}
    for period, end in enumerate(ends):
        theirs = answers[periods == period]
        moved = states_after(model, catalog, theirs, states, compiled=compiled)
        states |= moved
        progress |= {student: state.progress().tobytes() for student, state in moved.items()}
        rows = np.frombuffer(b"".join(progress.values()), PROGRESS)
        rows = rows[np.isin(rows["skill"], catalog.tags.take(catalog.rows(np.unique(theirs["problem"]))).skills)]
        skills, groups, students = np.unique(rows["skill"], return_inverse=True, return_counts=True)
        levels = np.empty(len(skills), LEVEL)
        levels["skill"], levels["end"], levels["students"] = skills, end, students
        untrained = ~model.knows_skills(skills)[groups]
        levels["level"], levels["low"], levels["high"] = pooled(rows, groups, len(skills), untrained)
        totals = np.array([np.bincount(groups, rows[name], len(skills)) for name in ("total_score", "attempts")]).T
        marks, attempts = (totals - np.reshape([so_far.get(pk, (0, 0)) for pk in skills.tolist()], (-1, 2))).T
        so_far |= zip(skills.tolist(), totals, strict=True)
        levels["mean_score"] = marks / np.where(attempts >= FEWEST_STUDENTS, attempts, np.nan)
        parts.append(levels[attempts > 0])
    return np.concatenate(parts)


def skill_shifts(marks: MarkLog, ends: np.ndarray) -> np.ndarray:
    """A SHIFT row for each period in which a skill was practised, where enough students had practised it before."""
    kept = (marks.tags.skills != UNTAGGED) & ~np.isnan(marks.tags.spread(marks.time))
    columns = (marks.student, marks.problem, marks.score, ends.searchsorted(marks.time))
    student, problem, score, period = (marks.tags.spread(column)[kept] for column in columns)
    ids, skill = np.unique(marks.tags.skills[kept], return_inverse=True)
    count, parts = len(ids), [np.empty(0, SHIFT)]
    cells, questions, lessons = (pair_numbers(skill, each) for each in (student, problem, period))
    cell_skill, question_skill, lesson_skill = (_owners(each, skill) for each in (cells, questions, lessons))
    # Which of its skill's periods each mark is from.
    turn = lessons - lesson_skill.searchsorted(skill)
    question_variance = _question_variance(questions, lessons, score)
    for at in range(1, turn.max(initial=0) + 1):
        sides = [np.flatnonzero((turn >= start) & (turn < start + WINDOW)) for start in (at - WINDOW, at)]
        answers = np.array([np.bincount(cells[rows], minlength=len(cell_skill)) for rows in sides])
        totals = np.array([np.bincount(cells[rows], score[rows], len(cell_skill)) for rows in sides])
        paired = answers.all(axis=0)
        before, after = totals[:, paired] / answers[:, paired]
        owners, shifts = cell_skill[paired], np.empty(count, SHIFT)
        shifts["skill"], shifts["students"] = ids, np.bincount(owners, minlength=count)
        shifts["end"][skill[turn == at]] = ends[period[turn == at]]
        shifts["before"], shifts["after"] = group_means(owners, before, count), group_means(owners, after, count)
        deviations = after - before - (shifts["after"] - shifts["before"])[owners]
        by_students = group_means(owners, deviations**2, count) / np.maximum(shifts["students"] - 1, 1)
        # Other questions may simply be easier. This is 0 where the same ones were asked again.
        asked = (np.bincount(questions[rows], minlength=len(question_skill)) for rows in sides)
        shares = [each / np.maximum(np.bincount(question_skill, each, count), 1)[question_skill] for each in asked]
        by_questions = question_variance * np.bincount(question_skill, (shares[1] - shares[0]) ** 2, count)
        shifts["error"] = np.sqrt(by_students + by_questions)
        parts.append(shifts[shifts["students"] >= FEWEST_STUDENTS])
    return np.concatenate(parts)


def _owners(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each group, the value that all of its rows have."""
    owners = np.empty(groups.max(initial=-1) + 1, np.int64)
    owners[groups] = values
    return owners


def _question_variance(questions: np.ndarray, lessons: np.ndarray, score: np.ndarray) -> float:
    """Of the mean marks of questions on one skill in one period, beyond what sampling their students gives."""
    asked = pair_numbers(lessons, questions)
    answers, means = np.bincount(asked), group_means(asked, score)
    noise = group_means(asked, (score - means[asked]) ** 2) / np.maximum(answers - 1, 1)
    lesson, means, noise = (each[answers >= FEWEST_STUDENTS] for each in (_owners(asked, lessons), means, noise))
    sizes = np.bincount(lesson)[lesson]
    excess = ((means - group_means(lesson, means)[lesson]) ** 2 - noise * (1 - 1 / sizes)).sum()
    return max((excess + PSEUDO_COUNT * QUESTION_SPREAD**2) / ((1 - 1 / sizes).sum() + PSEUDO_COUNT), LEAST_SPREAD**2)
