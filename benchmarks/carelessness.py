"""How well the flags find planted causes, what they pick on real logs, and the paper's study on a post-test."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.markdown import print_table
from benchmarks.real_logs import folder_argument, read_set, set_names
from kt_plugin import offline
from kt_plugin.engine.simulate import simulate
from kt_plugin.limits import SKILL_SEPARATOR

CLASSES = 10
VARIED = {"ability_spread": 0.7, "difficulty_spread": 0.5, "multi_skill_share": 0.2}
EXPORT = "exports/assistments-250-students.csv"
# The paper's Tables II and III (post-test), from Decimal Point.
PAPER_MEANS = {"contextual_slip": "0.469 (0.373)", "ml_slip": "0.393 (0.323)", "bkfc": "0.473 (0.035)"}
PAPER_RHO = {("contextual_slip", "ml_slip"): "0.85", ("contextual_slip", "bkfc"): "-0.21", ("ml_slip", "bkfc"): "-0.23"}
PAPER_R2 = {"contextual_slip": "0.43", "ml_slip": "0.44", "bkfc": "0.47"}
PAPER_T = {"contextual_slip": "3.20 (0.002)", "ml_slip": "3.75 (< 0.001)", "bkfc": "-2.31 (0.02)"}


def run(data: Path) -> None:
    print_table("Flags on simulated classes", _simulated_rows())
    logs = {name: pd.concat(read_set(data / name), ignore_index=True) for name in set_names(data)}
    if (data / EXPORT).exists():
        logs[Path(EXPORT).stem] = offline.read_log(data / EXPORT)
    print_table("Flags on real logs", (_real_row(name, log) for name, log in logs.items()))
    posttests = {path.parent.name: path for path in data.glob("*/posttest.csv")}
    studies = {name: offline.study(log, posttests.get(name)) for name, log in logs.items() if log["duration"].any()}
    print_table("The forest's error", (_forest_row(name, study) for name, study in studies.items()))
    for name in sorted(studies.keys() & posttests.keys()):
        print_table(f"The study on {name}, beside the paper's", _study_rows(studies[name]))


def planted_causes(classes: int = CLASSES, **simulation: Any) -> dict[str, float]:
    """Precision and recall over the errors of several classes, each with a model fitted to that class alone."""
    logs = [simulate(seed=seed, **simulation).log for seed in range(classes)]
    log = pd.concat([log.assign(flag=offline.trace(offline.fit(log), log)["flag"]) for log in logs], ignore_index=True)
    return {
        "`rushed` precision": (log["cause"][log["flag"] == "rushed"] == "rushed").mean(),
        "`rushed` recall": (log["flag"][log["cause"] == "rushed"] == "rushed").mean(),
        "`slip` on a known skill": log["known"][log["flag"] == "slip"].mean(),
        "`slip` recall": (log["flag"][log["cause"] == "slip"] == "slip").mean(),
    }


def _simulated_rows() -> Iterator[dict[str, object]]:
    plain = [(*shape, {}) for shape in product((25, 200), (8, 16), (0.05, 0.15))]
    for students, answers, slip, more in [*plain, (25, 8, 0.1, VARIED), (200, 16, 0.1, VARIED)]:
        found = planted_causes(students=students, answers_per_skill=answers, slip=slip, **more)
        shape = {"Class": "varied" if more else "plain", "Students": students, "Answers a skill": answers, "Slip": slip}
        yield shape | {name: f"{share:.2f}" for name, share in found.items()}


def flagged_errors(log: pd.DataFrame) -> pd.DataFrame:
    """Wrong first attempts with their flags. `next_right` is the next attempt on the skill, averaged over skills."""
    attempts = offline.trace(offline.fit(log), log).join(log[["timestamp", "duration", "hints"]])
    attempts = attempts[~attempts["retry"]].sort_values("timestamp", kind="stable")
    tags = attempts.assign(skill=attempts["skills"].str.split(SKILL_SEPARATOR)).explode("skill").query("skill != ''")
    following = tags.groupby(["student", "skill"], observed=True)["correct"].shift(-1).astype(float)
    return attempts.assign(next_right=following.groupby(level=0).mean())[~attempts["correct"]]


def _real_row(name: str, log: pd.DataFrame) -> dict[str, str]:
    errors = flagged_errors(log)
    slip, rushed = errors["flag"] == "slip", errors["flag"] == "rushed"
    unfair = rushed & ((errors["duration"] >= errors["usual_duration"]) | (errors["hints"] > 0))
    return {
        "Log": name,
        "Wrong answers": f"{len(errors):,}",
        "`slip`": f"{slip.mean():.1%}",
        "Next right after `slip`": f"{errors['next_right'][slip].mean():.0%}",
        "After other errors": f"{errors['next_right'][~slip].mean():.0%}",
        "`rushed`": f"{rushed.mean():.1%}" if log["duration"].any() else "no durations",
        "Next right after `rushed`": f"{errors['next_right'][rushed].mean():.0%}" if rushed.any() else "-",
        "`rushed` though slow or hinted": str(unfair.sum()),
    }


def _forest_row(name: str, study: offline.Study) -> dict[str, str]:
    return {
        "Log": name,
        "Errors with all three scores": f"{len(study.errors):,}",
        "Cross-validated RMSE": f"{study.forest_rmse:.3f}",
        "RMSE of a constant guess": f"{study.distributions['std']['contextual_slip']:.3f}",
    }


def _study_rows(study: offline.Study) -> Iterator[dict[str, str]]:
    def row(figure: str, here: str, paper: str) -> dict[str, str]:
        return {"Figure": figure, "Here": here, "Paper": paper}

    yield row("Errors; students", f"{len(study.errors):,}; {len(study.students):,}", "4,880; 160")
    for name, spread in study.distributions.iterrows():
        yield row(f"`{name}`: mean (SD)", f"{spread['mean']:.3f} ({spread['std']:.3f})", PAPER_MEANS[name])
    for pair in study.correlations.itertuples():
        paper = PAPER_RHO[pair.first, pair.second]
        yield row(f"Spearman, `{pair.first}` and `{pair.second}`", f"{pair.rho:.2f}", paper)
    for fit in study.regressions.itertuples():
        here = f"{fit.carelessness_t:.2f} ({fit.carelessness_p:.2g})"
        yield row(f"Post-test on knowledge and `{fit.detector}`: r²", f"{fit.r2:.2f}", PAPER_R2[fit.detector])
        yield row(f"... t (p) of `{fit.detector}`", here, PAPER_T[fit.detector])
    for pair in study.measure_correlations.itertuples():
        yield row(f"Spearman, post-test and `{pair.detector}`", f"{pair.rho:.2f}", "not given")


if __name__ == "__main__":
    run(folder_argument(__doc__))
