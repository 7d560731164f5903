"""The demo's classes: a simulation, with the students whom a teacher would look for planted in it."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

import numpy as np
import pandas as pd

from kt_plugin.engine.simulate import simulate

WEEKS = 6
# Students by their place in the class, from 1.
WITH_ACCOUNT = 1
STUCK = {5: "unlike-denominators", 12: "unlike-denominators", 19: "simplifying"}
QUIET = (8, 23)
NOT_STARTED = (14, 27)
QUIET_FOR = timedelta(days=16)
# So that the instructor has something to re-teach.
HARD_SKILL, HARDER_BY = "unlike-denominators", 0.5


def student_name(number: int) -> str:
    return f"Simulated student {number:02}"


def simulated_log(problems: list[Mapping[str, Any]], students: int, now: datetime) -> pd.DataFrame:
    """The answers, oldest first, of students whose `number` runs from 1, over the weeks up to `now`."""
    log = simulate(
        students=students,
        problems={problem["key"]: problem["skills"] for problem in problems},
        difficulties={p["key"]: p["difficulty"] + HARDER_BY * (HARD_SKILL in p["skills"]) for p in problems},
        answers_per_skill=12,
        ability_spread=0.7,
        behind_share=0.25,
        start=now,
        weeks=WEEKS,
        seed=7,
    ).log
    log["number"] = log["student"].cat.codes + 1
    # Those who are behind work at the class's times, and have only got less far.
    last = log.groupby("number")["timestamp"].transform("max")
    days_short = (log["timestamp"].max() - last).dt.floor("D") - pd.to_timedelta(log["number"] % 4, "D")
    log["timestamp"] += days_short.clip(lower=timedelta(0)) - (log["timestamp"].max() - now) - timedelta(hours=2)
    for number, skill in STUCK.items():
        theirs = (log["number"] == number) & log["skills"].str.startswith(skill)
        log.loc[theirs, "correct"] = np.arange(theirs.sum()) % 9 == 2
    gone_quiet = log["number"].isin(QUIET) & (log["timestamp"] > now - QUIET_FOR)
    # Whoever tries the student account should have skills left to practise.
    left_to_do = (log["number"] == WITH_ACCOUNT) & (log.groupby("number").cumcount() >= 55)
    log = log[~(gone_quiet | left_to_do | log["number"].isin(NOT_STARTED))]
    return log.sort_values("timestamp", kind="stable", ignore_index=True)
