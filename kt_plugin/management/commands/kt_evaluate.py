import json
import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import pandas as pd
from django.conf import settings

from kt_plugin.errors import InvalidInput
from kt_plugin.formats import cells
from kt_plugin.formats.logs import Log, read_log
from kt_plugin.formats.options import ReadOptions, add_arguments
from kt_plugin.management.base import KTCommand
from kt_plugin.offline.evaluation import DEFAULT_FOLDS, MODELS, Evaluation, check_models, evaluate

HEADINGS = {"auc": "AUC", "rmse": "RMSE", "log_loss": "Log loss", "ece": "Calibration error"}
STATUS_SHARES = {
    "mastered": "Read Mastered",
    "mastered_later_mark": "Their later mark",
    "strugglers_mastered": "Strugglers who read Mastered",
}


class Command(KTCommand):
    help = "Compare models on students whom they were not fitted to. It reads files, and needs no database."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="a log, in any format that kt_import reads")
        split = parser.add_mutually_exclusive_group()
        split.add_argument("--test", type=Path, metavar="FILE", help="score this log, of other students")
        split.add_argument("--folds", type=int, help=f"cross-validate by student (default: {DEFAULT_FOLDS} folds)")
        parser.add_argument("--models", default=",".join(MODELS), help="which to compare (default: %(default)s)")
        parser.add_argument("--seed", type=int, default=0, help="deals the students into other folds")
        parser.add_argument("--json", action="store_true", help="print JSON in place of the table")
        parser.add_argument("--predictions", type=Path, metavar="OUT.csv", help="save each scored attempt")
        add_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        models = check_models(options["models"].strip(", ").split(","))
        files = [Path(options[name]) for name in ("file", "test") if options[name]]
        target = options["predictions"] and _check_target(Path(options["predictions"]), files)
        reading = ReadOptions.from_arguments(options, settings.TIME_ZONE)
        logs = [self._read(file, reading, options["verbosity"]) for file in files]
        progress = options["verbosity"] > 0 and sys.stderr.isatty()
        result = evaluate(*logs, folds=options["folds"], models=models, seed=options["seed"], progress=progress)
        if target:
            _save(result.predictions, target)
        self.stdout.write(_as_json(result) if options["json"] else _as_table(result))

    def _read(self, file: Path, options: ReadOptions, verbosity: int) -> Log:
        try:
            log = read_log(file, options)
        except InvalidInput as error:
            raise InvalidInput(str(error) if str(file) in str(error) else f"{file}: {error}", error.field) from error
        if verbosity > 0:
            self.stderr.write(f"{file}: " + "\n".join(log.report.lines()), style_func=str)
        return log


def _check_target(target: Path, logs: list[Path]) -> Path:
    if target.is_dir() or not target.parent.is_dir():
        raise InvalidInput(f"The predictions cannot be saved as {target}: name a file in a folder that exists.")
    if target.exists() and any(log.exists() and target.samefile(log) for log in logs):
        raise InvalidInput(f"Saving the predictions as {target} would overwrite the log.")
    return target


def _save(predictions: pd.DataFrame, target: Path) -> None:
    inert = {name: predictions[name].cat.rename_categories(cells.escape) for name in ("student", "problem", "skills")}
    try:
        predictions.assign(**inert).astype({"correct": int}).to_csv(target, index=False, lineterminator="\r\n")
    except OSError as error:
        raise InvalidInput(f"The predictions cannot be saved as {target}: {error.strerror}.") from error


def _as_json(result: Evaluation) -> str:
    def by_model(table: pd.DataFrame) -> dict:
        return table.astype(object).where(table.notna(), None).to_dict("index")

    report = {
        "models": by_model(result.scores),
        "spread": by_model(result.spread),
        "folds": [by_model(fold.droplevel("fold")) for _, fold in result.by_fold.groupby("fold")],
        "statuses": by_model(result.statuses),
        "scored": len(result.predictions),
        "not_scored": result.not_scored,
    }
    return json.dumps(report, indent=2)


def _as_table(result: Evaluation) -> str:
    def cell(mean: float, spread: float) -> str:
        return "-" if pd.isna(mean) else f"{mean:.4f}" if pd.isna(spread) else f"{mean:.4f} ± {spread:.4f}"

    scores, spread, folds = result.scores, result.spread, len(result.by_fold) // len(result.scores)
    columns = {heading: list(map(cell, scores[name], spread[name])) for name, heading in HEADINGS.items()}
    table = pd.DataFrame(columns, list(scores.index)).assign(**{"Fit (s)": scores["fit_seconds"].map("{:.2f}".format)})
    lines = [
        table.to_string(col_space=9),
        "",
        f"Attempts scored: {len(result.predictions):,}. Students: {result.predictions['student'].nunique():,}.",
        *([f"Figures are the mean ± standard deviation over {folds} folds of students."] if folds > 1 else []),
        *(["AUC leaves out folds that are all right or all wrong."] if result.by_fold["auc"].hasnans else []),
        *(f"Not scored ({reason}): {count:,}." for reason, count in result.not_scored.items()),
    ]
    return "\n".join(lines + _status_lines(result.statuses))


def _status_lines(statuses: pd.DataFrame) -> list[str]:
    if statuses.empty:
        return []
    if statuses["rmse"].isna().all():
        return ["", "Statuses are not tested: no student went on with a skill after three answers to it."]
    columns = {"AUC": statuses["auc"].map("{:.4f}".format, na_action="ignore")}
    columns |= {title: statuses[name].map("{:.0%}".format, na_action="ignore") for name, title in STATUS_SHARES.items()}
    table = pd.DataFrame(columns).rename_axis(None).to_string(col_space=9, na_rep="-")
    return ["", "How well each measure foretold a student's next five answers on a skill:", table]
