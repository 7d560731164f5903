"""The step: note the situation before each answer, then move the student's records on.

Scoring is done afterwards, on arrays of situations, so no record depends on a prediction of the blend.
"""

import math
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from . import bkt
from .behaviour import known_durations
from .compiler import in_threads, piece, runnable
from .log import UNTAGGED, Catalog, run_starts, student_numbers
from .memory import Recall, is_remembered, recall
from .model import Model
from .odds import Record
from .situation import Questions, Situation
from .state import ANSWER_BITS, DECAYS, OCCASIONS, SKILL, STUDENT, State, Table, student_records

# The variance of a newcomer's ability, in log-odds, and the share of its certainty that each answer lets lapse.
STUDENT_VARIANCE, STUDENT_DRIFT = 0.5, 0.002
SKILL_VARIANCE, SKILL_DRIFT = 0.8, 0.1
HABIT_DECAY = 0.8
NEW_SKILL, AFTER_WRONG, AFTER_RIGHT, REPEAT_OF_WRONG, REPEAT_OF_RIGHT = range(len(OCCASIONS))
# Situations take about 700 bytes an answer, so long logs are walked a few students at a time.
BATCH = 8192


class Walk(NamedTuple):
    """What a run of answers met. All but `recall` and the students' final records cover only the `attempts`."""

    attempts: np.ndarray
    descriptors: np.ndarray
    durations: np.ndarray
    situation: Situation
    contextual_slips: np.ndarray  # Of the error two answers back on each tag's skill; NaN for none.
    recall: Recall
    student_ids: list[int]
    students: np.ndarray
    skills: Table

    def states(self) -> dict[int, State]:
        count, memory = len(self.students), self.recall.table
        remembered = is_remembered(memory.records["position"], self.students["answers"][memory.owners])
        packed, size = self.students.tobytes(), STUDENT.itemsize
        students = [packed[start : start + size] for start in range(0, len(packed), size)]
        skills = self.skills.close(count, self.skills.records["attempts"] > 0)
        return dict(zip(self.student_ids, map(State, students, skills, memory.close(count, remembered)), strict=True))

    def completed_slips(self) -> tuple[np.ndarray, np.ndarray]:
        """The ids of the errors whose contextual slip these answers completed, and the slips."""
        completed = ~np.isnan(self.contextual_slips)
        return self.situation.skills["error_id"][completed, 1], self.contextual_slips[completed]


def batches(answers: np.ndarray) -> Iterator[np.ndarray]:
    """Cut a log between students, about every BATCH answers."""
    if len(answers) <= BATCH:
        yield np.ascontiguousarray(answers)
        return
    starts = np.flatnonzero(run_starts(answers["student"]))
    for start, end in pairwise([*starts[run_starts(starts // BATCH)], len(answers)]):
        yield np.ascontiguousarray(answers[start:end])


def find_evidence(catalog: Catalog, answers: np.ndarray, compiled: bool) -> np.ndarray:
    """Which answers of a whole log are not retries."""

    def retries(batch: np.ndarray) -> np.ndarray:
        owners = student_numbers(batch["student"])
        states = [State.empty()] * (owners.max(initial=-1) + 1)
        hidden = catalog.descriptors["hidden"][catalog.rows(batch["problem"])]
        return recall(batch, hidden, owners, states, student_records(states), compiled).retry

    return ~np.concatenate(in_threads(retries, batches(answers), compiled))


def walk(model: Model, catalog: Catalog, answers: np.ndarray, states: Mapping[int, State], compiled: bool) -> Walk:
    firsts = run_starts(answers["student"])
    student_ids, owners = answers["student"][firsts].tolist(), firsts.cumsum() - 1
    newcomer = State.empty()
    before = [states.get(student, newcomer) for student in student_ids]
    students = student_records(before)
    rows = catalog.rows(answers["problem"])
    recalled = recall(answers, catalog.descriptors["hidden"][rows], owners, before, students, compiled)

    kept = (~recalled.retry).nonzero()[0]
    attempts, rows, owners = answers.take(kept), rows[kept], owners[kept]
    questions = Questions.of(model, catalog.tags.take(rows), attempts["problem"])
    skills, durations = questions.open_skills(before, owners), known_durations(attempts["duration"])
    students_met, skills_met = np.empty(len(kept), STUDENT), np.empty(len(skills.slots), SKILL)
    slips, memories = np.empty(len(skills.slots)), recalled.before.take(kept)
    runnable(_walk, compiled)(
        attempts,
        durations,
        memories,
        questions.problems,
        questions.skills,
        questions.tags.starts,
        owners,
        students,
        skills.slots,
        skills.records,
        students_met,
        skills_met,
        slips,
    )
    # `recall` had already moved this count on to the end of the run.
    students_met["answers"] = recalled.answers[kept]
    situation = Situation(questions, students_met, skills_met, memories, attempts["time"])
    descriptors = catalog.descriptors.take(rows)
    return Walk(attempts, descriptors, durations, situation, slips, recalled, student_ids, students, skills)


def _walk(
    attempts: np.ndarray,
    durations: np.ndarray,
    memories: np.ndarray,
    problems: np.ndarray,
    parameters: np.ndarray,
    tag_starts: np.ndarray,
    owners: np.ndarray,
    students: np.ndarray,
    slots: np.ndarray,
    skills: np.ndarray,
    students_met: np.ndarray,
    skills_met: np.ndarray,
    slips: np.ndarray,
) -> None:
    for row in range(len(attempts)):
        attempt, problem, student = attempts[row], problems[row], students[owners[row]]
        first, end = tag_starts[row], tag_starts[row + 1]
        share = 1 / (end - first)
        students_met[row] = student
        log_odds = problem["easiness"] + student["ability"]
        variance = STUDENT_VARIANCE - student["certainty"]
        started = went_well = True
        for tag in range(first, end):
            skill = skills[slots[tag]]
            skills_met[tag] = skill
            started, went_well = started and skill["attempts"] > 0, went_well and skill["streak"] > 0
            log_odds += share * skill["ability"]
            variance += share * share * (SKILL_VARIANCE - skill["certainty"])

        expected = _chance(log_odds)
        surprise = (1.0 if attempt["correct"] else 0.0) - expected
        information = expected * (1 - expected)
        damping = 1 / (1 + information * variance)
        _update_ability(student, STUDENT_VARIANCE, STUDENT_DRIFT, surprise * damping, information * damping)
        _tally(student, attempt, durations[row], surprise)
        _note_habits(student, attempt, durations[row], problem)
        _note_occasion(student, attempt, problem, _occasion(memories[row], started, went_well))
        for tag in range(first, end):
            skill = skills[slots[tag]]
            pull = share * damping
            _update_ability(skill, SKILL_VARIANCE, SKILL_DRIFT, surprise * pull, information * share * pull)
            slips[tag] = _follow_errors(skill, attempt, parameters[tag], end - first == 1)
            _practise(skill, attempt["correct"], parameters[tag], problem, student["attempts"])
            _tally(skill, attempt, durations[row], surprise)


@piece
def _chance(log_odds: float) -> float:
    """Unlike numpy's functions, math's round as numba's do, so a state has the same bytes however it was made."""
    return 0.5 + 0.5 * math.tanh(0.5 * log_odds)


@piece
def _update_ability(record: Record, first_variance: float, drift: float, surprise: float, information: float) -> None:
    """One Kalman step on the logit."""
    variance = first_variance - record["certainty"]
    record["ability"] += variance * surprise
    record["certainty"] = (record["certainty"] + variance * variance * information) * (1 - drift)


@piece
def _tally(record: Record, attempt: Record, duration: float, surprise: float) -> None:
    right = 1 if attempt["correct"] else 0
    record["attempts"] += 1
    record["right"] += right
    record["recent"] = record["recent"] % (1 << ANSWER_BITS - 1) * 2 + right
    record["streak"] = max(record["streak"], 0) + 1 if right else min(record["streak"], 0) - 1
    if not math.isnan(attempt["time"]):
        record["last_time"] = attempt["time"]
    form = record["form"]
    for index in range(len(DECAYS)):
        form[index] = DECAYS[index] * form[index] + (1 - DECAYS[index]) * surprise
    record["duration_before"] = record["last_duration"]
    record["last_duration"] = duration
    if not math.isnan(duration):
        record["total_duration"] += duration


@piece
def _note_habits(student: Record, attempt: Record, duration: float, problem: Record) -> None:
    student["level_attempts"][problem["difficulty"]] += 1
    if attempt["correct"]:
        student["level_right"][problem["difficulty"]] += 1
    pace = 0.0
    if not math.isnan(duration):
        student["timed"] += 1
        if problem["usual_duration"] > 0:
            pace = math.log((1 + duration) / (1 + problem["usual_duration"]))
    student["last_pace"] = pace
    student["pace"] = HABIT_DECAY * student["pace"] + (1 - HABIT_DECAY) * pace
    student["hint_use"] = HABIT_DECAY * student["hint_use"] + (1 - HABIT_DECAY if attempt["hints"] > 0 else 0.0)


@piece
def _occasion(memory: Record, skills_started: bool, skills_went_well: bool) -> int:
    if memory["position"] > 0:
        return REPEAT_OF_RIGHT if memory["last_right"] else REPEAT_OF_WRONG
    if skills_started:
        return AFTER_RIGHT if skills_went_well else AFTER_WRONG
    return NEW_SKILL


@piece
def _note_occasion(student: Record, attempt: Record, problem: Record, occasion: int) -> None:
    surplus = (1.0 if attempt["correct"] else 0.0) - _chance(problem["easiness"])
    student["occasion_attempts"][occasion] += 1
    student["occasion_surplus"][occasion] += surplus
    if occasion == NEW_SKILL:
        student["starting_form"] = HABIT_DECAY * student["starting_form"] + (1 - HABIT_DECAY) * surplus


@piece
def _follow_errors(skill: Record, attempt: Record, parameters: Record, only_skill: bool) -> float:
    """Queue this answer if it is an error, and give the contextual slip of the error two answers back, if any."""
    ids, masteries = skill["error_id"], skill["error_mastery"]
    slip = np.nan
    if masteries[1] > 0:
        slip = bkt.contextual_slip(masteries[1], skill["recent"] % 2 == 1, attempt["correct"], parameters)
    ids[1], masteries[1] = ids[0], masteries[0]
    queued = only_skill and not attempt["correct"] and skill["id"] != UNTAGGED
    ids[0], masteries[0] = (attempt["id"], skill["mastery"]) if queued else (0, 0.0)
    return slip


@piece
def _practise(skill: Record, correct: bool, parameters: Record, problem: Record, position: int) -> None:
    skill["mastery"] = bkt.after_answer(skill["mastery"], correct, parameters)
    skill["position"] = position
    skill["total_easiness"] += problem["easiness"]
    if correct and skill["attempts"] < ANSWER_BITS:
        skill["first"] += 1 << int(skill["attempts"])
