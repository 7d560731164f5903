"""A seeded class of simulated students, whose knowledge and the cause of whose every error are known."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtri

from kt_plugin.errors import InvalidInput
from kt_plugin.limits import SKILL_SEPARATOR

CAUSES = ("", "rushed", "slip", "not_known")
RIGHT_WHEN_RUSHED = 0.1
RIGHT_ON_RETRY = 0.6
ANSWERS_PER_SITTING = 10
HOUR = 3600
DAY = 24 * HOUR


class Simulation(NamedTuple):
    """`log` has our own log columns, student by student in the order answered, and the planted truth beside them.

    `known` says whether the student knew all the problem's skills. `cause` is one of CAUSES: empty for right answers
    and retries. `skills` has the true prior, learn, guess and slip by skill key, and `problems` maps keys to tags.
    """

    log: pd.DataFrame
    skills: pd.DataFrame
    problems: dict[str, tuple[str, ...]]


def simulate(
    *,
    students: int = 25,
    skills: int = 8,
    problems_per_skill: int = 8,
    answers_per_skill: int = 10,
    multi_skill_share: float = 0.0,
    problems: Mapping[str, Sequence[str]] | None = None,
    difficulties: Mapping[str, float] | None = None,
    slip: float | tuple[float, float] = (0.05, 0.15),
    rushed_share: float = 0.04,
    retry_share: float = 0.2,
    behind_share: float = 0.0,
    difficulty_spread: float = 0.0,
    ability_spread: float = 0.0,
    start: datetime = datetime(2025, 9, 1, 8, tzinfo=UTC),
    weeks: int = 6,
    seed: int = 0,
) -> Simulation:
    """Students work through the skills in order, with some overlap, over `weeks` weeks from `start`.

    `problems` (key to skill keys, the main skill first) replaces the curriculum that `skills`, `problems_per_skill`
    and `multi_skill_share` would make up. Each student gives `answers_per_skill` first attempts on each main skill,
    except for the `behind_share` who stop early. `slip` is one rate, or a range from which each skill's is drawn.
    `retry_share` is a share of wrong answers. `difficulties` by problem key, and both spreads, are in log-odds.
    With no rushing, spreads, difficulties or multi-skill problems, the answers follow BKT exactly.
    """
    rng = np.random.default_rng(seed)
    if problems is None:
        problems = _made_up_curriculum(rng, skills, problems_per_skill, multi_skill_share)
    tags = {key: tuple(dict.fromkeys(keys)) for key, keys in problems.items()}
    if min(students, answers_per_skill, weeks) < 1 or not tags or not all(tags.values()):
        raise InvalidInput(
            "A simulation needs a student, an answer, a week and a problem, and a skill on each problem."
        )
    truth = _true_parameters(rng, tags, slip)
    tagged = _tag_matrix(tags, truth.index)
    difficulty = rng.normal(0, difficulty_spread, len(tags)) + [(difficulties or {}).get(key, 0.0) for key in tags]
    ability = rng.normal(0, ability_spread, (students, 1))

    # From here on, arrays are [student, answer].
    problem = _assignments(rng, tagged[:, 0], students, answers_per_skill)
    known = _knowledge(rng, truth, tagged, problem, ability)
    rushed = rng.random(problem.shape, np.float32) < rushed_share * rng.gamma(1.5, 1 / 1.5, (students, 1))
    main = truth.iloc[tagged[:, 0]]
    chance = np.where(known, 1 - main["slip"].to_numpy()[problem], main["guess"].to_numpy()[problem])
    chance = np.where(rushed, RIGHT_WHEN_RUSHED, expit(logit(chance) + ability / 2 - difficulty[problem]))
    correct = rng.random(problem.shape, np.float32) < chance
    cause = np.select([correct, rushed, known, ~known], np.arange(len(CAUSES), dtype=np.int8))
    duration = _durations(rng, difficulty, problem, known, rushed)
    retried = ~correct & (rng.random(problem.shape, np.float32) < retry_share)
    retry_duration = np.where(retried, np.ceil(duration * rng.uniform(0.3, 0.9, problem.shape)), 0)
    finished = start.timestamp() + _finishing_times(rng, duration + retry_duration, weeks)

    length = problem.shape[1]
    reached = np.where(rng.random(students) < behind_share, rng.uniform(0.4, 0.9, students), 1) * length
    cell = np.repeat(np.arange(problem.size), ((np.arange(length) < reached[:, None]) * (1 + retried)).ravel())
    retry = np.diff(cell, prepend=-1) == 0
    numbers = _numbers(students)
    seconds = finished.take(cell) - np.where(retry, 0, retry_duration.take(cell))
    log = {
        "student": pd.Categorical([f"sim-{number}" for number in numbers]).take(cell // length),
        "student_name": pd.Categorical([f"Simulated student {number}" for number in numbers]).take(cell // length),
        "problem": pd.Categorical(list(tags)).take(problem.take(cell)),
        "skills": pd.Categorical([SKILL_SEPARATOR.join(keys) for keys in tags.values()]).take(problem.take(cell)),
        "correct": np.where(retry, rng.random(len(cell), np.float32) < RIGHT_ON_RETRY, correct.take(cell)),
        "timestamp": pd.DatetimeIndex(seconds.astype("datetime64[s]"), tz=UTC).as_unit("us"),
        "duration": np.where(retry, retry_duration.take(cell), duration.take(cell)),
        "attempt_number": retry.astype(np.int32) + 1,
        "known": known.take(cell),
        "cause": pd.Categorical(CAUSES).take(np.where(retry, 0, cause.take(cell))),
    }
    return Simulation(pd.DataFrame(log, copy=False), truth, tags)


def _numbers(count: int) -> list[str]:
    width = max(2, len(str(count)))
    return [f"{number:0{width}}" for number in range(1, count + 1)]


def _made_up_curriculum(
    rng: np.random.Generator, skills: int, problems_per_skill: int, multi_skill_share: float
) -> dict[str, list[str]]:
    keys = [f"skill-{number}" for number in _numbers(skills)]
    problems = {}
    for index, skill in enumerate(keys):
        for number in _numbers(problems_per_skill):
            shared = skills > 1 and rng.random() < multi_skill_share
            others = [keys[(index + rng.integers(1, skills)) % skills]] if shared else []
            problems[f"{skill}-q{number}"] = [skill, *others]
    return problems


def _true_parameters(
    rng: np.random.Generator, tags: Mapping[str, Sequence[str]], slip: float | tuple[float, float]
) -> pd.DataFrame:
    keys = pd.Index(list(dict.fromkeys(skill for skills in tags.values() for skill in skills)), name="skill")
    slips = slip if isinstance(slip, tuple) else (slip, slip)
    ranges = {"prior": (0.15, 0.55), "learn": (0.1, 0.3), "guess": (0.1, 0.25), "slip": slips}
    return pd.DataFrame({name: rng.uniform(low, high, len(keys)) for name, (low, high) in ranges.items()}, index=keys)


def _tag_matrix(tags: Mapping[str, Sequence[str]], skills: pd.Index) -> np.ndarray:
    """[problem, tag] positions in `skills`, padded with -1."""
    position = {skill: index for index, skill in enumerate(skills)}
    matrix = np.full((len(tags), max(map(len, tags.values()))), -1, np.int32)
    for row, keys in zip(matrix, tags.values(), strict=True):
        row[: len(keys)] = [position[key] for key in keys]
    return matrix


def _assignments(rng: np.random.Generator, main_skill: np.ndarray, students: int, answers_per_skill: int) -> np.ndarray:
    """Each student goes round a skill's problems from a place of their own, so none repeats before it has to."""
    by_skill = np.argsort(main_skill, kind="stable")
    _, first, count = np.unique(main_skill[by_skill], return_index=True, return_counts=True)
    turn = rng.integers(0, count, (students, len(count)))[:, :, None] + np.arange(answers_per_skill)
    problem = by_skill[first[:, None] + turn % count[:, None]]
    due = np.arange(len(count))[:, None] + 2.5 * rng.random(problem.shape, np.float32)
    return np.take_along_axis(problem.reshape(students, -1), due.reshape(students, -1).argsort(kind="stable"), axis=1)


def _knowledge(
    rng: np.random.Generator, truth: pd.DataFrame, tagged: np.ndarray, problem: np.ndarray, ability: np.ndarray
) -> np.ndarray:
    """Every answer is a chance to learn each of its skills, and a problem is known when all of them are."""
    prior, learn = (expit(logit(truth[name].to_numpy()) + ability) for name in ("prior", "learn"))
    practice_needed = np.where(rng.random(prior.shape) < prior, 0, rng.geometric(learn))
    student = np.arange(len(problem))[:, None]
    # The padding of `tagged` lands on this last column, which needs no practice.
    practice_needed = np.pad(practice_needed, ((0, 0), (0, 1)))
    known = np.empty(problem.shape, bool)
    for turn in range(problem.shape[1]):
        skills = tagged[problem[:, turn]]
        known[:, turn] = (practice_needed[student, skills] <= 0).all(axis=1)
        practice_needed[student, skills] -= 1
    return known


def _durations(
    rng: np.random.Generator, difficulty: np.ndarray, problem: np.ndarray, known: np.ndarray, rushed: np.ndarray
) -> np.ndarray:
    """Log-normal seconds: longer on hard problems, for slow workers and on skills not yet known."""
    usual = rng.lognormal(np.log(30) + difficulty / 5, 0.3)[problem]
    pace = rng.lognormal(rng.normal(0, 0.2, (len(problem), 1)) + np.where(known, -0.1, 0.15), 0.35)
    # The slowest rushed answers overlap the quickest honest ones, so no threshold parts them cleanly.
    pace[rushed] = 0.15 * np.exp(0.55 * ndtri(rng.random(rushed.sum())))
    return np.maximum(1, np.round(usual * pace, 1))


def _finishing_times(rng: np.random.Generator, spent: np.ndarray, weeks: int) -> np.ndarray:
    """Whole seconds from the start. There is at most one sitting a day, and it never begins before the last ends."""
    students, length = spent.shape
    days = 7 * weeks
    sittings = min(days, -(-length // ANSWERS_PER_SITTING))
    day = np.arange(sittings) * days // sittings + rng.integers(0, days // sittings, (students, sittings))
    begins = (day * DAY + rng.integers(0, 6 * HOUR, day.shape))[:, np.arange(length) * sittings // length]
    step = np.ceil(spent) + rng.integers(2, 9, spent.shape)
    worked = step.cumsum(axis=1)
    return worked + np.maximum.accumulate(begins - (worked - step), axis=1)
