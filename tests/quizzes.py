"""A small term of weekly quizzes, with things planted in it for a teacher to find."""

from datetime import date, timedelta

import numpy as np
from scipy.special import expit

from tests.importing.files import load, table

FIRST_DAY = date(2026, 1, 9)
# From this day on, "s00" does far worse, and the class far better on "ratio". "area" stays as weak as it was.
TURN = FIRST_DAY + timedelta(weeks=4)
MISKEYED = "Week 2 | Q. 3"
SKILLS = {"ratio": -0.8, "area": -0.6, "angles": 1.0, "graphs": 1.2}


def term_rows(students=30, weeks=8, seed=0, lift=0.0):
    random = np.random.default_rng(seed)
    ability, rows = random.normal(lift, 1.1, students), []
    ability[0] = 2.5
    for week in range(weeks):
        day = FIRST_DAY + timedelta(weeks=week)
        for number, skill in enumerate([*SKILLS] * 2, 1):
            log_odds = ability + SKILLS[skill] + random.normal(0, 0.3) + 2.2 * (skill == "ratio" and day >= TURN)
            log_odds[0] -= 4.5 * (day >= TURN)
            right = random.random(students) < expit(log_odds)
            if f"Week {week + 1} | Q. {number}" == MISKEYED:
                right = ability < np.quantile(ability, 0.2)
            for student, mark in enumerate(right.tolist()):
                response = "B" if mark else "C" if student % 4 else f"guess {student}"
                when = f"{day} 09:0{number}"
                rows.append([f"s{student:02}", f"Week {week + 1}", f"Q{number}", skill, int(mark), when, response])
    return rows


def load_term(course="c", rows=None, **choices):
    content = table("student,quiz,problem,skills,correct,timestamp,response", *(rows or term_rows()))
    return load(content, course, **choices)
