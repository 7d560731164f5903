"""How often planted faults, falls and re-teaches are found in a simulated department, and how often others are."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.department import TURNING_POINT, Department, simulate_department
from benchmarks.markdown import print_table
from kt_plugin.engine import items, timeline, trends
from kt_plugin.engine.mark_log import MarkLog
from kt_plugin.offline.logs import EncodedLog

# In log-odds. They take about 22 and 34 points off a strong student's mean mark.
FALLS = (2.0, 3.0)
# The mean mark below which a teacher would think of teaching a skill again.
WEAK = 0.6
SEEDS = range(2000, 2050)


class Found(NamedTuple):
    """By key. `plain` are the students whose marks, less each question's mean, moved by 2.5 standard errors."""

    warned: set[str]
    slipping: set[str]
    improving: set[str]
    plain: pd.Series
    # For each skill that can be compared across the turning point, whether it clearly rose.
    rose: dict[str, bool]


def find(department: Department) -> Found:
    log = EncodedLog.of(department.log)
    marks, since = MarkLog.firsts(log.catalog, log.answers), TURNING_POINT.timestamp()
    problems = {facts.id: key for key, facts in log.content.problems.items()}
    skills = {pk: key for key, pk in log.content.skills.items()}
    judged = items.analyse_items(log.catalog, marks)
    marks = marks.only(judged["fault"][marks.problem] == items.Fault.NONE)
    changes = trends.changes_since(marks, since)
    shifts = timeline.skill_shifts(marks, np.unique(marks.time))
    # Each skill's first, from the turning point on.
    shifts = shifts[shifts["end"] >= since][::-1]
    return Found(
        {str(problems[pk]) for pk in judged["id"][judged["fault"] > 0]},
        *(set(log.students[changes["student"][changes["trend"] == trend]]) for trend in (-1, 1)),
        _plain_trends(department.log),
        {skills[row["skill"]]: row["after"] - row["before"] >= timeline.margin(row["error"]) for row in shifts},
    )


def _plain_trends(log: pd.DataFrame) -> pd.Series:
    relative = log["score"] - log.groupby("problem")["score"].transform("mean")
    halves = relative.groupby([log["student"], log["timestamp"] >= TURNING_POINT]).agg(["mean", "sem"]).unstack()
    z = (halves["mean"][True] - halves["mean"][False]) / np.sqrt((halves["sem"] ** 2).sum(axis=1))
    return np.sign(z) * (z.abs() >= 2.5)


def rates(department: Department) -> dict[str, float]:
    found, faulty = find(department), department.miskeyed | department.coin_flips
    sound = set(department.log["problem"]) - faulty
    steady = set(department.log["student"]) - department.falling
    before = department.log[department.log["timestamp"] < TURNING_POINT].groupby("skills")["score"].mean()
    weak = set(before.index[before < WEAK])
    return {
        "Miskeyed": np.mean([key in found.warned for key in department.miskeyed]),
        "Coin flips": np.mean([key in found.warned for key in department.coin_flips]),
        "Other questions": len(found.warned & sound) / len(sound),
        "Falls": len(found.slipping & department.falling) / len(department.falling),
        "Other students": len((found.slipping | found.improving) & steady) / len(steady),
        "Falls, plainly": (found.plain[sorted(department.falling)] < 0).mean(),
        "Others, plainly": (found.plain[sorted(steady)] != 0).mean(),
        "Re-teaches": pd.Series([rose for key, rose in found.rose.items() if key in department.retaught & weak]).mean(),
        "Other skills": pd.Series([rose for key, rose in found.rose.items() if key not in department.retaught]).mean(),
    }


def run(data: Path) -> None:
    rows = []
    for world in ("known or not", "gradual"):
        for fall in FALLS:
            departments = (
                simulate_department(world, s, mixed=s % 2 > 0, coin_flips=1, sudden_fall=fall) for s in SEEDS
            )
            means = pd.DataFrame(map(rates, departments)).astype(float).mean()
            rows.append({"Skills are": world, "Fall": f"{fall:g}", **means.map("{:.1%}".format)})
    print_table("Planted changes that are found", rows)
