"""How true the statuses are, beside a plain average and BKT: on real logs, and in a simulated department."""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.department import WORLDS, Department, simulate_department
from benchmarks.markdown import print_table
from benchmarks.real_logs import folder_argument, read_set, set_names
from kt_plugin import offline
from kt_plugin.engine.model import Model
from kt_plugin.offline.logs import Content

CLASS_SIZE, DRAWS, DEPARTMENTS = 25, 10, 100
MEASURES = {"proficiency": "Proficiency", "share_right": "Share right", "mastery": "BKT's mastery"}
SHARES = {
    "mastered": "Read Mastered",
    "mastered_later_mark": "Their later answers right",
    "strugglers_mastered": "Strugglers who read Mastered",
}
LEVELS = ["needs_help", "close", "mastered"]


def run(data: Path) -> None:
    sets = {name: read_set(data / name) for name in set_names(data)}
    tests = {name: offline.evaluate(*logs, models=["blend"]).statuses for name, logs in sets.items()}
    auc = pd.DataFrame({name: table["auc"] for name, table in tests.items()}).rename(MEASURES)
    auc.loc[f"Proficiency, trained on {CLASS_SIZE} students"] = [small_class_auc(*logs) for logs in sets.values()]
    print_table("AUC on later answers", auc.map("{:.3f}".format).reset_index(names="Measure").to_dict("records"))
    print_table(
        "Who reads Mastered: by status; by a share right of 80%; by BKT's mastery of 95%",
        (
            {"Figure": title, **{name: "; ".join(table[share].map("{:.0%}".format)) for name, table in tests.items()}}
            for share, title in SHARES.items()
        ),
    )
    print_table("In a simulated department", (_department_row(world) for world in WORLDS))


def small_class_auc(train: pd.DataFrame, test: pd.DataFrame) -> float:
    students = np.sort(np.asarray(train["student"].unique()))
    draws = (np.random.default_rng(seed).permutation(students)[:CLASS_SIZE] for seed in range(DRAWS))
    tests = (offline.evaluate(train[train["student"].isin(drawn)], test, models=["blend"]) for drawn in draws)
    return float(np.mean([each.statuses["auc"]["proficiency"] for each in tests]))


def truthfulness(department: Department, trained: bool = True) -> pd.Series:
    """For our figures and for a plain average: the share of statuses that are true, and the true level of the five
    skills ranked weakest. Also the share of ranges that hold the truth."""
    model = offline.fit(department.log) if trained else offline.FittedModel(Model.default(), Content())
    cells = offline.mastery(model, department.log).join(department.truth.rename("truth"))
    judged, skills = cells[cells["status"] != "too_early"], cells.groupby("skill").mean(numeric_only=True)
    true, by_average = (np.take(LEVELS, np.digitize(judged[name], [0.6, 0.8])) for name in ("truth", "mean_score"))
    return pd.Series(
        {
            "status": (judged["status"] == true).mean(),
            "average": (by_average == true).mean(),
            "weakest": skills.nsmallest(5, "proficiency")["truth"].mean(),
            "weakest_by_average": skills.nsmallest(5, "mean_score")["truth"].mean(),
            "in_range": cells["truth"].between(cells["proficiency_low"], cells["proficiency_high"]).mean(),
        }
    )


def departments(world: str, draws: int, trained: bool = True) -> pd.DataFrame:
    return pd.DataFrame(truthfulness(simulate_department(world, seed), trained) for seed in range(draws))


def _department_row(world: str) -> dict[str, str]:
    found, untrained = (
        departments(world, DEPARTMENTS, trained).mean().map("{:.1%}".format) for trained in (True, False)
    )
    return {
        "A skill is": world,
        "Statuses true": found["status"],
        "... before any training": untrained["status"],
        "... by a plain average": found["average"],
        "True level of our five weakest skills": found["weakest"],
        "... of the average's": found["weakest_by_average"],
        "Ranges that hold the truth": found["in_range"],
    }


if __name__ == "__main__":
    run(folder_argument(__doc__))
