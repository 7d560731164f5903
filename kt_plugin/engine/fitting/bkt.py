"""BKT's four parameters for each skill, by bounded EM from fixed starts.

Students who begin a skill with the same run of right and wrong answers share those nodes of a prefix tree, so each
pass of EM visits every distinct history once. Partial credit starts a branch of its own.
"""

import math
from typing import NamedTuple

import numpy as np

from ..bkt import likelihood
from ..compiler import in_threads, piece, runnable
from ..log import offsets
from ..marks import is_right
from ..model import BKT_FIELDS, SKILL_DEFAULTS
from .evidence import Evidence

# Parameters travel here as vectors in the order of BKT_FIELDS.
DEFAULTS = np.array([SKILL_DEFAULTS[name] for name in BKT_FIELDS])
# With these bounds and the cap on mastery, five errors in a row always bring mastery under 0.95.
LOWEST, HIGHEST = np.array([0.01, 0.001, 0.01, 0.01]), np.array([0.94, 0.39, 0.3, 0.3])
STARTS = np.array([DEFAULTS, [0.75, 0.05, 0.28, 0.2], [0.15, 0.3, 0.1, 0.05]])
# How many imagined observations of each parameter hold a skill to the pooled value.
SHRINKAGE = np.array([4.0, 10.0, 10.0, 10.0])
# A skill with this many attempts has half a vote on the pooled values; the defaults have a whole one.
HALF_A_VOTE = 50
TRIAL_PASSES, MOST_PASSES, TOLERANCE = 6, 200, 2e-4
IMAGINED_MARKS = 10
TINY = 1e-200

NODE = np.dtype([("parent", "i4"), ("students", "f4"), ("continuing", "f4"), ("score", "f4")])


class Histories(NamedTuple):
    """One skill's prefix tree. Node 0 is the start, and parents come before their children."""

    nodes: np.ndarray
    compiled: bool

    def improve(self, parameters: np.ndarray, pooled: np.ndarray, passes: int) -> np.ndarray:
        parameters = parameters.copy()
        runnable(_improve, self.compiled)(self.nodes, parameters, pooled, passes, *np.empty((2, len(self.nodes))))
        return parameters

    def log_posterior(self, parameters: np.ndarray, pooled: np.ndarray) -> float:
        fit = runnable(_log_likelihood, self.compiled)(self.nodes, parameters, np.empty(len(self.nodes)))
        return fit + SHRINKAGE @ (pooled * np.log(parameters) + (1 - pooled) * np.log1p(-parameters))

    def best_start(self) -> np.ndarray:
        trials = [self.improve(start, DEFAULTS, TRIAL_PASSES) for start in STARTS]
        return max(trials, key=lambda parameters: self.log_posterior(parameters, DEFAULTS))


def fit_bkt(evidence: Evidence, skills: np.ndarray, compiled: bool) -> None:
    """Fill in the BKT columns of `skills`, whose last row takes the pooled values."""
    trees = histories(evidence, compiled)
    rough = np.array(in_threads(Histories.best_start, trees, compiled))
    votes = skills["attempts"][:-1] / (skills["attempts"][:-1] + HALF_A_VOTE)
    pooled = (DEFAULTS + votes @ rough) / (1 + votes.sum())
    fitted = in_threads(lambda row: trees[row].improve(rough[row], pooled, MOST_PASSES), range(len(trees)), compiled)
    for name, column in zip(BKT_FIELDS, np.array([*fitted, pooled]).T, strict=True):
        skills[name] = column
    full, marks = (evidence.by_skill(evidence.by_problem(each)) for each in (is_right(evidence.score), evidence.score))
    share = (full.sum() + 1) / (marks.sum() + 1)
    skills["full_share"] = np.append((full + IMAGINED_MARKS * share) / (marks + IMAGINED_MARKS), share)


def histories(evidence: Evidence, compiled: bool) -> list[Histories]:
    count = len(evidence.skill_ids)
    roots = offsets(evidence.by_skill(evidence.by_problem()).astype(np.int64) + 1)
    nodes, children = np.zeros(roots[-1], NODE), np.zeros((roots[-1], 2), np.int32)
    sizes, last_student, cursor = np.ones(count, np.int64), np.full(count, -1), np.zeros(count, np.int64)
    attempts = evidence.student, evidence.problem, evidence.score
    tags = evidence.tags.starts, evidence.tags.skills
    runnable(_grow, compiled)(*attempts, *tags, roots, nodes, children, sizes, last_student, cursor)
    return [Histories(nodes[root : root + size], compiled) for root, size in zip(roots, sizes, strict=False)]


def _grow(
    students: np.ndarray,
    problems: np.ndarray,
    scores: np.ndarray,
    tag_starts: np.ndarray,
    tag_skills: np.ndarray,
    roots: np.ndarray,
    nodes: np.ndarray,
    children: np.ndarray,
    sizes: np.ndarray,
    last_student: np.ndarray,
    cursor: np.ndarray,
) -> None:
    for row in range(len(students)):
        outcome = int(scores[row])
        shared = outcome == scores[row]
        for tag in range(tag_starts[problems[row]], tag_starts[problems[row] + 1]):
            skill = tag_skills[tag]
            root = roots[skill]
            parent = cursor[skill] if last_student[skill] == students[row] else 0
            child = children[root + parent, outcome] if shared else 0
            if child == 0:
                child = sizes[skill]
                sizes[skill] += 1
                nodes[root + child]["parent"], nodes[root + child]["score"] = parent, scores[row]
                if shared:
                    children[root + parent, outcome] = child
            nodes[root + parent]["continuing"] += 1
            nodes[root + child]["students"] += 1
            cursor[skill], last_student[skill] = child, students[row]


@piece
def _chances(unknown: float, score: float, guess: float, slip: float) -> tuple[float, float]:
    """P(this answer, and the skill unknown) and P(this answer)."""
    if 0 < score < 1:
        if_unknown, if_known = likelihood(guess, score), likelihood(1 - slip, score)
    else:  # The same, with no powers to take.
        if_unknown, if_known = (guess, 1 - slip) if score else (1 - guess, slip)
    return unknown * if_unknown, if_known + unknown * (if_unknown - if_known)


@piece
def _forward(nodes: np.ndarray, parameters: np.ndarray, unknown: np.ndarray) -> None:
    """P(unknown at the next answer | the answers so far). Its complement would round to 1 after a good run."""
    prior, learn, guess, slip = parameters[0], parameters[1], parameters[2], parameters[3]
    unknown[0] = 1 - prior
    for index in range(1, len(nodes)):
        node = nodes[index]
        joint, total = _chances(unknown[node["parent"]], np.float64(node["score"]), guess, slip)
        unknown[index] = joint * (1 - learn) / total + TINY


@piece
def _backward(
    nodes: np.ndarray, learn: float, unknown: np.ndarray, still: np.ndarray
) -> tuple[tuple[float, float, float, float], tuple[float, float, float, float]]:
    """The expected number of times that each parameter's event happened, and that it could have."""
    learned = could_learn = guessed = could_guess = right = answers = 0.0
    for index in range(len(nodes)):
        still[index] = 0.0  # Of the students who go on from a node, how many are expected still not to know.
    for index in range(len(nodes) - 1, 0, -1):
        node = nodes[index]
        students, continuing = np.float64(node["students"]), np.float64(node["continuing"])
        here = unknown[index] * (1 / (1 - learn))
        learning = (continuing - still[index]) * here * learn / (1 - unknown[index])
        not_knowing = (students - continuing) * here + still[index] + learning
        still[node["parent"]] += not_knowing
        learned += learning
        could_learn += learning + still[index]
        guessed += not_knowing * np.float64(node["score"])
        could_guess += not_knowing
        right += students * np.float64(node["score"])
        answers += students
    starters, could_slip = np.float64(nodes[0]["continuing"]), answers - could_guess
    slipped = could_slip - (right - guessed)
    return (starters - still[0], learned, guessed, slipped), (starters, could_learn, could_guess, could_slip)


def _improve(
    nodes: np.ndarray, parameters: np.ndarray, pooled: np.ndarray, passes: int, unknown: np.ndarray, still: np.ndarray
) -> None:
    for _ in range(passes):
        _forward(nodes, parameters, unknown)
        happened, possible = _backward(nodes, parameters[1], unknown, still)
        moved = 0.0
        for index in range(len(parameters)):
            share = (happened[index] + SHRINKAGE[index] * pooled[index]) / (possible[index] + SHRINKAGE[index])
            share = min(max(share, LOWEST[index]), HIGHEST[index])
            moved = max(moved, abs(share - parameters[index]))
            parameters[index] = share
        if moved < TOLERANCE:
            break


def _log_likelihood(nodes: np.ndarray, parameters: np.ndarray, unknown: np.ndarray) -> float:
    _forward(nodes, parameters, unknown)
    total = 0.0
    for index in range(1, len(nodes)):
        node = nodes[index]
        chance = _chances(unknown[node["parent"]], np.float64(node["score"]), parameters[2], parameters[3])[1]
        total += np.float64(node["students"]) * math.log(chance)
    return total
