"""Compares a quiz export's sittings with those that are stored: which are the same, and which it takes back."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kt_plugin.formats.keys import JOINT, UNDATED_SITTING, compose
from kt_plugin.formats.logs import Log
from kt_plugin.models import Attempt, Course, Overlap, Problem, Withdrawal, sql

SITTING = ["quiz", "student", "sitting"]
ANSWER = ["student", "problem", "sitting"]
# Time zones differ by quarters of an hour, and the difference changes by an hour with the season.
ZONE_STEP, SUMMER, DAY = timedelta(minutes=15), timedelta(hours=1), timedelta(days=1)
# Where more of an earlier file's sittings are missing, this one is taken for a part of it, such as one group's.
FEW_MISSING, FEW_MISSING_SHARE = 2, 0.25
# Corrections change at most this share of the cells that are not the commonest mark.
CHANGED_SHARE = 0.34
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d(?::\d\d)?")


def _last_parts(keys: Iterable[str]) -> list[str]:
    return [key.rpartition(JOINT)[2] for key in keys]


def _with_quiz(answers: pd.DataFrame) -> pd.DataFrame:
    """As it is written in the problems' keys."""
    quizzes = {key: key.partition(JOINT)[0] for key in answers["problem"].unique()}
    return answers.assign(quiz=answers["problem"].map(quizzes))


def in_file(log: Log, ids: Mapping[str, int]) -> pd.DataFrame:
    """The answers of the students whom the course has, and with no score, those that the file shows to have none."""
    table = log.table
    columns = [table["student"], table["problem"], _last_parts(table["event_id"]), table["score"]]
    rows = [*zip(*columns, strict=True), *((*each, np.nan) for each in log.findings.unmarked)]
    known = [(ids[key], key, *rest) for key, *rest in rows if key in ids]
    return _with_quiz(pd.DataFrame(known, columns=["student", "key", "problem", "sitting", "score"], dtype=object))


def stored(course: Course, quizzes: Collection[str], students: Collection[int] | None = None) -> pd.DataFrame:
    """The course's answers from exports of these quizzes, by id. `withdrawn` ones are kept only for an undo."""
    problems: dict[int, str] = {}
    for prefix in (compose(quiz, "") for quiz in quizzes):
        keys = Problem.objects.filter(curriculum=course.curriculum_id, key__startswith=prefix).values_list("pk", "key")
        problems |= {pk: key for pk, key in keys if key.startswith(prefix)}
    chosen = {} if students is None else {"student__in": students}
    rows: list[tuple[Any, ...]] = []
    for batch in sql.batches(problems):
        attempts = Attempt.objects.filter(course=course.pk, problem__in=batch, **chosen)
        for *row, correct, score in attempts.values_list(
            "pk", "student", "problem", "event_id", "imported_by", "correct", "score"
        ):
            rows.append((*row, score or float(correct), False))
        kept = Withdrawal.objects.filter(student__course=course.pk, problem__in=batch, **chosen)
        rows += [
            (*row, np.nan, True) for row in kept.values_list("pk", "student", "problem", "event_id", "imported_by")
        ]
    answers = [
        (pk, student, problems[problem], event.rpartition(JOINT)[2], source or 0, score, withdrawn)
        for pk, student, problem, event, source, score, withdrawn in rows
        if event and event.startswith(problems[problem] + JOINT)
    ]
    frame = pd.DataFrame(answers, columns=["id", *ANSWER, "source", "score", "withdrawn"], dtype=object)
    return _with_quiz(frame.astype({"id": "int64", "source": "int64", "withdrawn": bool}))


def _sittings(answers: pd.DataFrame) -> set[tuple[str, int, str]]:
    return set(answers[SITTING].itertuples(index=False, name=None))


def same_sittings(theirs: pd.DataFrame, ours: pd.DataFrame) -> dict[tuple[str, int, str], str]:
    """For the file's sittings that are stored under another key, that key.

    The file may be from another time zone or in another language, or one of the two may have no dates.
    """
    new, old = _sittings(theirs), _sittings(ours)
    unmatched: dict[tuple[str, int], tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, sittings in enumerate((new - old, old - new)):
        for quiz, student, sitting in sorted(sittings):
            unmatched[quiz, student][side].append(sitting)
    same, newly_dated, shifted, comparable = {}, {}, [], 0
    for who, (in_file, in_course) in unmatched.items():
        if len(in_file) == len(in_course) == 1 and not _TIME.match(in_file[0]):
            same[*who, in_file[0]] = in_course[0]
        elif in_file and len(in_course) == 1 and not _TIME.match(in_course[0]):
            newly_dated[*who, in_file[0]] = in_course[0]
        elif in_file:
            comparable += min(len(in_file), len(in_course))
            shifted += [
                (shift, who, one, other)
                for one in in_file
                for other in in_course
                if (shift := _shift(one, other)) is not None
            ]
    # With other marks, a sitting that has a date is a resit of the one that has none.
    if newly_dated:
        pairs = aligned(theirs[_among_sittings(theirs, newly_dated)], newly_dated).merge(ours, on=ANSWER)
        same |= newly_dated if agree(pairs["score_x"], pairs["score_y"]) else {}
    counts, used = Counter(shift for shift, *_pair in shifted), set()
    for shift, who, one, other in sorted(shifted, key=lambda each: -counts[each[0]]):
        agreeing = counts[shift] + max(counts[shift - SUMMER], counts[shift + SUMMER])
        if 2 * agreeing >= comparable and (*who, one) not in same and (who, other) not in used:
            same[*who, one] = other
            used.add((who, other))
    return same


def _among_sittings(answers: pd.DataFrame, sittings: Collection[tuple[str, int, str]]) -> np.ndarray:
    return np.array([each in sittings for each in answers[SITTING].itertuples(index=False, name=None)], bool)


def agree(one: pd.Series, other: pd.Series) -> bool:
    """Whether two lists of marks are the same but for some corrections."""
    one, other = (side.astype(float).round(6).fillna(-1) for side in (one, other))
    # A cancelled question says nothing either way, so long as enough is left to go by.
    if 2 * (marked := (one >= 0) & (other >= 0)).sum() >= len(one):
        one, other = one[marked], other[marked]
    if one.empty:
        return False
    usual = other.mode()[0]
    return (one != other).sum() <= CHANGED_SHARE * ((one != usual) | (other != usual)).sum()


def _shift(one: str, other: str) -> timedelta | None:
    """How far apart two sittings are, if only a time zone could make them so."""
    times, others = ([*map(datetime.fromisoformat, _TIME.findall(key))] for key in (one, other))
    rest, other_rest = (re.findall(r"\d+", _TIME.sub("", key)) for key in (one, other))
    # A lone time to the minute is too little to go by.
    if not times or len(times) != len(others) or rest != other_rest or not (len(times) > 1 or times[0].second):
        return None
    shifts = {time - theirs for time, theirs in zip(times, others, strict=True)}
    shift = shifts.pop()
    return shift if not shifts and abs(shift) < DAY and not shift % ZONE_STEP else None


def aligned(theirs: pd.DataFrame, same: Mapping[tuple[str, int, str], str]) -> pd.DataFrame:
    keys = [same.get(each, each[2]) for each in theirs[SITTING].itertuples(index=False, name=None)]
    return theirs.assign(sitting=pd.Series(keys, theirs.index, object))


def align_ids(log: Log, ids: Mapping[str, int], same: Mapping[tuple[str, int, str], str]) -> pd.Series:
    """The log's event ids, with the stored keys of its sittings."""

    def under_stored_key(student: str, event_id: str) -> str:
        head, joint, sitting = event_id.rpartition(JOINT)
        return head + joint + same.get((head.partition(JOINT)[0], ids.get(student, 0), sitting), sitting)

    return pd.Series(map(under_stored_key, log.table["student"], log.table["event_id"]), log.table.index, object)


class TakenBack(NamedTuple):
    """By id: the attempts that go, and of those that are withdrawn already, which stay so and which come back."""

    going: Sequence[int] = ()
    gone: Sequence[int] = ()
    returning: Sequence[int] = ()
    # The numbers of sittings that the file lacks.
    sittings_going: int = 0
    sittings_staying: int = 0


def taken_back(course: Course, theirs: pd.DataFrame, ours: pd.DataFrame, missing: str) -> TakenBack:
    """Answers that now have no mark, and sittings that were deleted. `missing` is withdraw, keep, or else empty."""
    ours = ours[ours["source"] > 0]
    marked, lacking = _among(ours, theirs[theirs["score"].notna()], ANSWER), ~_among_sittings(ours, _sittings(theirs))
    unmarked, deleted = _among(ours, theirs, ANSWER) & ~marked, lacking & (missing == "withdraw")
    if not missing and lacking.any():
        deleted = _deleted(course, theirs, ours, lacking)
    live, taken = ~ours["withdrawn"].to_numpy(), unmarked | deleted
    going, gone, returning = (ours["id"][which].tolist() for which in (taken & live, taken & ~live, marked & ~live))
    counts = (len(_sittings(ours[live & which])) for which in (deleted, lacking & ~deleted))
    return TakenBack(going, gone, returning, *counts)


def _among(answers: pd.DataFrame, others: pd.DataFrame, on: list[str]) -> np.ndarray:
    known = set(others[on].itertuples(index=False, name=None))
    return np.array([each in known for each in answers[on].itertuples(index=False, name=None)], bool)


def _deleted(course: Course, theirs: pd.DataFrame, ours: pd.DataFrame, lacking: np.ndarray) -> np.ndarray:
    """The few sittings that are missing from what is otherwise an earlier import's file again."""
    deleted, ids = np.zeros(len(ours), bool), ours["id"].to_numpy()
    latest = max((key for key in theirs["sitting"] if key != UNDATED_SITTING), default="")
    for source in ours["source"][lacking].unique().tolist():
        in_source = ours["source"].to_numpy() == source
        for first, last in Overlap.objects.filter(source=source, source__course=course.pk).values_list("first", "last"):
            in_source |= (ids >= first) & (ids <= last)
        for quiz in ours["quiz"][in_source & lacking].unique():
            in_both = in_source & (ours["quiz"] == quiz).to_numpy()
            absent, repeated = (_sittings(ours[in_both & which]) for which in (lacking, ~lacking))
            few = min(len(repeated) - 1, max(FEW_MISSING, FEW_MISSING_SHARE * (len(absent) + len(repeated))))
            # An export from before the last few sittings lacks them too.
            is_older = len(absent) > 1 and bool(latest) and all(sitting > latest for *_who, sitting in absent)
            if len(absent) <= few and not is_older:
                deleted |= in_both & lacking
    return deleted
