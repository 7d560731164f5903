"""A simulation: the problems that learners take to reach the same true knowledge, under our policy and two others."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from benchmarks.learners import DAY, KINDS, PROBLEMS_PER_SKILL, SKILLS, Kind, Learner, Syllabus
from benchmarks.markdown import print_table
from kt_plugin.engine import sequencing
from kt_plugin.engine.log import ANSWER, Catalog, ProblemFacts, in_order
from kt_plugin.engine.model import Model
from kt_plugin.engine.predict import predict
from kt_plugin.engine.replay import advance
from kt_plugin.engine.state import State
from kt_plugin.engine.status import Criterion, judge
from kt_plugin.engine.training import fit

# Tune on the first seeds. Only the others are reported.
TUNING_SEEDS, REPORTED_SEEDS = range(4), range(200, 210)
LEARNERS, EARLIER_CLASS = 12, 60
PER_DAY, DAYS, SECONDS_EACH = 20, 30, 90
# The true knowledge to reach, as a mean over the skills. Whoever never does counts as taking every problem.
GOALS = (0.8, 0.9)
TARGET = 0.7
PROBLEMS = range(SKILLS * PROBLEMS_PER_SKILL)
CATALOG = Catalog.of(ProblemFacts(problem, (problem // PROBLEMS_PER_SKILL,)) for problem in PROBLEMS)


class Policy(Protocol):
    def choose(self, students: Sequence[int], now: float) -> list[int | None]:
        """A problem for each student, or None for nothing more today."""

    def note(self, answers: np.ndarray) -> None: ...


class RandomOrder:
    """No problem comes twice until all have come."""

    def __init__(self, students: int, seed: int) -> None:
        random = np.random.default_rng(seed)
        self.queues = [iter(np.tile(random.permutation(PROBLEMS), DAYS).tolist()) for _student in range(students)]

    def choose(self, students: Sequence[int], now: float) -> list[int | None]:
        return [next(self.queues[student]) for student in students]

    def note(self, answers: np.ndarray) -> None:
        pass


class ThreeInARow:
    """Skills in the order of teaching, each until three are right in a row, or for `patience` problems at a time.

    It then returns to those that were left unfinished, and when there are none, goes through them all again.
    """

    def __init__(self, students: int, seed: int, patience: int = 20) -> None:
        random = np.random.default_rng(seed)
        self.patience, self.queues = patience, [list(range(SKILLS)) for _student in range(students)]
        self.shuffled = random.permuted(np.tile(np.arange(PROBLEMS_PER_SKILL), (students, SKILLS, 1)), axis=2)
        self.given, (self.runs, self.tries) = np.zeros((students, SKILLS), int), np.zeros((2, students), int)

    def choose(self, students: Sequence[int], now: float) -> list[int | None]:
        cells = ((student, self.queues[student][0]) for student in students)
        return [
            cell[1] * PROBLEMS_PER_SKILL + int(self.shuffled[cell][self.given[cell] % PROBLEMS_PER_SKILL])
            for cell in cells
        ]

    def note(self, answers: np.ndarray) -> None:
        for student, right in answers[["student", "score"]].tolist():
            queue = self.queues[student]
            self.given[student, queue[0]] += 1
            self.tries[student] += 1
            self.runs[student] = self.runs[student] + 1 if right else 0
            if self.runs[student] == 3 or self.tries[student] == self.patience:
                left = queue.pop(0)
                queue += [left] if self.runs[student] < 3 else [] if queue else range(SKILLS)
                self.runs[student] = self.tries[student] = 0


class Ours:
    """The engine's policy on the engine's states, as `api.recommend` gives it with `count=1`."""

    def __init__(self, students: int, model: Model, syllabus: Syllabus) -> None:
        self.model, self.syllabus = model, sequencing.Syllabus(range(SKILLS), syllabus.prerequisites)
        self.states = dict.fromkeys(range(students), State.empty())
        self.histories = [np.empty(0, sequencing.HISTORY)] * students

    def choose(self, students: Sequence[int], now: float) -> list[int | None]:
        return [self._choose(student, now) for student in students]

    def _choose(self, student: int, now: float) -> int | None:
        state = self.states[student]
        rows = state.progress()
        learner = sequencing.Learner.of(rows, judge(rows, Criterion()), self.histories[student], now)
        plan = sequencing.Plan(learner, self.syllabus)

        def ranked(step: sequencing.Step) -> list[int]:
            problems = PROBLEMS[step.skill * PROBLEMS_PER_SKILL :][:PROBLEMS_PER_SKILL]
            marks = predict(self.model, CATALOG, [state], problems, now).mean_mark[0].tolist()
            found = [sequencing.Candidate(each, [step.skill], mark) for each, mark in zip(problems, marks, strict=True)]
            return sequencing.rank_problems(plan, step.skill, found, sequencing.aim(step.reason, TARGET))

        return next(iter(sequencing.deal(plan.steps, ranked, 1) or sequencing.deal(plan.extras(), ranked, 1)), None)

    def note(self, answers: np.ndarray) -> None:
        replay = advance(self.model, CATALOG, answers, self.states)
        self.states |= replay.states
        rows = np.empty(len(answers), sequencing.HISTORY)
        for name in ("id", "student", "problem", "time", "score"):
            rows[name] = answers[name]
        rows["skill"], rows["retry"] = answers["problem"] // PROBLEMS_PER_SKILL, replay.trace["retry"]
        for row in rows:
            self.histories[row["student"]] = np.append(self.histories[row["student"]], row)


class Oracle(ThreeInARow):
    """No real policy, but a yardstick: it sees the truth, and gives the first of the skills that are least known."""

    def __init__(self, learners: Sequence[Learner], seed: int) -> None:
        super().__init__(len(learners), seed)
        self.learners = learners

    def choose(self, students: Sequence[int], now: float) -> list[int | None]:
        for student in students:
            self.queues[student] = [int(self.learners[student].knowledge.argmin())]
        return super().choose(students, now)


class Run(NamedTuple):
    # The problems that each learner took to reach each goal, as [learner, goal].
    taken: np.ndarray
    answers: np.ndarray
    # For each learner, the skills that they did not know at the end and had never been given.
    starved: list[int]


def drive(policy: Policy, learners: Sequence[Learner], goals: Sequence[float] = GOALS, days: int = DAYS) -> Run:
    """Each learner works until they reach the last goal."""
    taken, done = np.full((len(learners), len(goals)), PER_DAY * days), np.zeros(len(learners), int)
    given, log = np.zeros((len(learners), SKILLS), bool), []

    def goes_on(student: int) -> bool:
        reached = learners[student].knowledge.mean() >= np.array(goals)
        taken[student, reached] = np.minimum(taken[student, reached], done[student])
        return bool(taken[student, -1] == PER_DAY * days)

    working = list(filter(goes_on, range(len(learners))))
    for day in range(days):
        today = working
        for turn in range(PER_DAY):
            now, rows = (day + 1) * DAY + turn * SECONDS_EACH, []
            for student, problem in zip(today, policy.choose(today, now), strict=True):
                if problem is not None:
                    right = learners[student].answer(problem)
                    rows.append((len(log) + len(rows) + 1, student, problem, now, right, np.nan, 0, -1))
                    done[student] += 1
                    given[student, problem // PROBLEMS_PER_SKILL] = True
            if not rows:
                break
            policy.note(np.array(rows, ANSWER))
            log += rows
            today = [row[1] for row in rows if goes_on(row[1])]
        working = list(filter(goes_on, working))
        for learner in learners:
            learner.sleep()
    starved = [int((~given[student] & (learners[student].knowledge < 0.5)).sum()) for student in working]
    return Run(taken, in_order(np.array(log, ANSWER)), starved)


def early_repeats(answers: np.ndarray) -> int:
    """How often a solved problem came back while its skill had unseen ones."""
    seen: dict[tuple[int, int], dict[int, bool]] = {}
    count = 0
    for student, problem, right in answers[["student", "problem", "score"]].tolist():
        theirs = seen.setdefault((student, problem // PROBLEMS_PER_SKILL), {})
        count += theirs.get(problem, False) and len(theirs) < PROBLEMS_PER_SKILL
        theirs[problem] = theirs.get(problem, False) or bool(right)
    return count


def a_class(kind: Kind, syllabus: Syllabus, seed: int, numbers: Iterable[int]) -> list[Learner]:
    return [Learner(kind, syllabus, [seed, number]) for number in numbers]


def trained_model(kind: Kind, syllabus: Syllabus, seed: int) -> Model:
    """On an earlier class of other learners, who had ten days of three in a row."""
    earlier = a_class(kind, syllabus, seed, range(1000, 1000 + EARLIER_CLASS))
    return fit(CATALOG, drive(ThreeInARow(EARLIER_CLASS, seed), earlier, [np.inf], 10).answers, carelessness=False)


def compare(kind: Kind, seed: int) -> dict[str, Run]:
    """The same learners, on the same course, under each policy."""
    syllabus = Syllabus.draw(np.random.default_rng(seed))
    policies: dict[str, Policy] = {
        "Random order": RandomOrder(LEARNERS, seed),
        "Three in a row": ThreeInARow(LEARNERS, seed),
        "Ours": Ours(LEARNERS, trained_model(kind, syllabus, seed), syllabus),
    }
    runs = {name: drive(policy, a_class(kind, syllabus, seed, range(LEARNERS))) for name, policy in policies.items()}
    seen_through = a_class(kind, syllabus, seed, range(LEARNERS))
    return runs | {"Knowing the truth": drive(Oracle(seen_through, seed), seen_through)}


def _row(name: str, goal: int, draws: Sequence[dict[str, Run]]) -> dict[str, str]:
    means = {policy: np.array([draw[policy].taken[:, goal].mean() for draw in draws]) for policy in draws[0]}
    *baselines, ours, _oracle = means.values()
    better = min(baselines, key=np.mean)
    error = (ours - better).std(ddof=1) / np.sqrt(len(draws)) / better.mean()
    never = (sum(int((draw[policy].taken[:, goal] == PER_DAY * DAYS).sum()) for draw in draws) for policy in means)
    return {
        "Learners": name,
        **{policy: f"{taken.mean():.0f}" for policy, taken in means.items()},
        "Ours against the better": f"{ours.mean() / better.mean() - 1:+.0%} ± {error:.0%}",
        "Never got there": "; ".join(map(str, never)),
    }


def run(data: Path | None = None, seeds: Iterable[int] = REPORTED_SEEDS) -> None:
    results = {name: [compare(kind, seed) for seed in seeds] for name, kind in KINDS.items()}
    for goal, level in enumerate(GOALS):
        rows = (_row(name, goal, draws) for name, draws in results.items())
        print_table(f"Simulated: problems to reach a true knowledge of {level:.0%}", rows)
    ours = [draw["Ours"] for draws in results.values() for draw in draws]
    facts = {
        "Answers": sum(len(each.answers) for each in ours),
        "Solved problems that came back early": sum(early_repeats(each.answers) for each in ours),
        "Skills starved": sum(sum(each.starved) for each in ours),
    }
    print_table("Under our policy", [facts])


if __name__ == "__main__":
    run()
