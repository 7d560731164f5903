"""The demo's department: simulated sections with a weekly quiz, and the changes that a head of maths would look for."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

CURRICULUM = "demo-maths"
SECTIONS = {f"demo-maths-{letter.lower()}": f"Weekly quizzes, simulated section {letter}" for letter in "ABCD"}
STUDENTS, WEEKS, FIRST_NUMBER = 26, 10, 101


class Skill(NamedTuple):
    unit: str
    prerequisites: str
    # In log-odds.
    easiness: float
    # From two small numbers: a question, its answer, and the usual mistake.
    question: Callable[[int, int], tuple[str, int, int]]


SKILLS = {
    "Negative numbers": Skill("Number", "", 1.9, lambda a, b: (f"Work out {a} - (-{b})", a + b, a - b)),
    "Order of operations": Skill("Number", "", 1.2, lambda a, b: (f"Work out {a} + {b} * 3", a + 3 * b, 3 * (a + b))),
    "Percentages": Skill("Proportion", "", 1.6, lambda a, b: (f"What is {10 * a}% of {10 * b}?", a * b, 10 * a * b)),
    "Sharing in a ratio": Skill(
        "Proportion",
        "",
        -0.7,
        lambda a, b: (f"Share {a * b * (a + 1)} in the ratio 1:{a}. What is the smaller share?", a * b, b * (a + 1)),
    ),
    "Substitution": Skill(
        "Algebra",
        "Negative numbers; Order of operations",
        0.9,
        lambda a, b: (f"If x = {b}, what is the value of {a}x?", a * b, 10 * a + b),
    ),
    "Solving equations": Skill(
        "Algebra", "Substitution", -0.2, lambda a, b: (f"Solve {a}x + {a} = {a * (b + 1)}", b, b + 2)
    ),
}
# From this week on, the first section has had one skill taught again, and some students do worse or better.
TURNING_WEEK, RETAUGHT = 7, "Sharing in a ratio"
SLIPPING, IMPROVING = (3, 17), (9,)
# By week and question. The first has its usual mistake as its key, and the others have no skill yet.
MISKEYED, UNTAGGED = (9, 1), {(10, 3), (10, 6)}


def skill_map() -> pd.DataFrame:
    rows = [(name, skill.unit, skill.prerequisites) for name, skill in SKILLS.items()]
    return pd.DataFrame(rows, columns=["skill", "unit", "prerequisites"])


def quiz_log(section: int, now: datetime) -> pd.DataFrame:
    """In our own columns, but with each student's `number`. Its last quiz was two days ago."""
    random = np.random.default_rng(section)
    ability = random.normal(0, 0.9, STUDENTS)
    ability[list(SLIPPING)], ability[list(IMPROVING)] = 1.6, -1.4
    grasp = ability[:, None] + random.normal(0, 0.5, (STUDENTS, len(SKILLS))) + [s.easiness for s in SKILLS.values()]
    rows: list[dict[str, Any]] = []
    for week in range(1, WEEKS + 1):
        if week == TURNING_WEEK and section == 0:
            grasp[:, list(SKILLS).index(RETAUGHT)] += 2.3
            grasp[list(SLIPPING)] -= 3
            grasp[list(IMPROVING)] += 2.5
        present = np.flatnonzero(random.random(STUDENTS) > 0.04)
        sitting = {"quiz": f"Week {week}", "timestamp": now - timedelta(weeks=WEEKS - week, days=2)}
        rows += (sitting | answer for answer in _answers(week, present, grasp, random))
    log = pd.DataFrame(rows)
    return log.assign(number=log.pop("place") + FIRST_NUMBER + section * STUDENTS)


def _answers(
    week: int, present: np.ndarray, grasp: np.ndarray, random: np.random.Generator
) -> Iterator[dict[str, Any]]:
    # Every section sits the same paper.
    paper = np.random.default_rng([1, week])
    for number, name in enumerate([*SKILLS] * 2, 1):
        text, right, mistake = SKILLS[name].question(*paper.choice(range(2, 10), 2, replace=False).tolist())
        key = mistake if (week, number) == MISKEYED else right
        question = {"problem": f"Q{number}", "problem_title": text, "skills": name * ((week, number) not in UNTAGGED)}
        chances = expit(grasp[:, list(SKILLS).index(name)] + paper.normal(0, 0.3))
        for place in present.tolist():
            wrong = mistake if random.random() < 0.6 else right + int(random.choice([-2, -1, 1, 10]))
            response = right if random.random() < chances[place] else wrong
            yield question | {"place": place, "response": response, "correct": int(response == key)}
