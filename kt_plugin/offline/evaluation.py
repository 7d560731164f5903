"""Comparing models on students whom they have not seen."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from time import perf_counter

import numpy as np
import pandas as pd
from tqdm import tqdm

from kt_plugin.engine import metrics, training
from kt_plugin.engine.comparison import Ikt, Irt
from kt_plugin.engine.compiler import WORTH_COMPILING, worth_compiling
from kt_plugin.engine.folds import student_folds
from kt_plugin.engine.foresight import Foresight
from kt_plugin.engine.log import Catalog, joined
from kt_plugin.engine.marks import is_right
from kt_plugin.engine.model import Model
from kt_plugin.engine.predict import SERVED
from kt_plugin.engine.replay import advance
from kt_plugin.errors import InvalidInput
from kt_plugin.formats.report import Report
from kt_plugin.offline.logs import EncodedLog, LogSource
from kt_plugin.offline.tracing import ATTEMPT_COLUMNS

COMPARISONS: dict[str, type[Irt | Ikt]] = {"irt": Irt, "ikt": Ikt}
MODELS = (*SERVED, *COMPARISONS)
DEFAULT_FOLDS = 5
MOST_FOLDS = 1000


@dataclass(frozen=True)
class Evaluation:
    """`by_fold` has AUC, RMSE, log loss, calibration error and seconds to fit, for each model and fold.

    `predictions` has a row for each scored attempt, in the source's order. `not_scored` counts the rest by reason.
    `statuses` says how well proficiency, the share right and BKT's mastery foretold later work, over all folds. It has
    no rows unless the blend was among the models.
    """

    by_fold: pd.DataFrame
    predictions: pd.DataFrame
    not_scored: dict[str, int]
    statuses: pd.DataFrame

    @property
    def scores(self) -> pd.DataFrame:
        """Each model's mean over the folds."""
        return self.by_fold.groupby("model", sort=False).mean()

    @property
    def spread(self) -> pd.DataFrame:
        """The standard deviation over the folds: NaN where there is only one."""
        return self.by_fold.groupby("model", sort=False).std()


def evaluate(
    log: LogSource,
    test: LogSource | None = None,
    *,
    folds: int | None = None,
    models: Sequence[str] = MODELS,
    seed: int = 0,
    progress: bool = False,
) -> Evaluation:
    """Fit on `log` and score `test`, or with no `test` cross-validate by student, in 5 folds unless told otherwise."""
    names = check_models(models)
    train = EncodedLog.of(log)
    if test is None:
        scored, count = train, DEFAULT_FOLDS if folds is None else folds
        _check_folds(count, len(train.students), seed)
        fold = student_folds(train.answers, count, seed)
    else:
        scored, count = EncodedLog.of(test, train.content), 1
        _check_test(train, scored, folds)
        fold = np.zeros(len(scored.answers), int)
    kept = training.evidence(scored.catalog, scored.answers)
    if not kept.any():
        raise InvalidInput("There is nothing to score: the log has no first attempts.")

    if len(train.answers) > WORTH_COMPILING:
        # Loads the compiled loops, whose cost would otherwise count as the first model's.
        training.fit(train.catalog, train.answers[: WORTH_COMPILING + 1], carelessness=False, models=["bkt", "pfa"])
    chances = {name: np.full(len(kept), np.nan) for name in names}
    results, foresight = {}, []
    with tqdm(total=count * len(names), desc="Evaluating", unit="model", leave=False, disable=not progress) as bar:
        for number in range(count):
            held_out = fold == number
            fitted_on = train.answers[~held_out] if test is None else train.answers
            rows = held_out & kept
            correct, tested = is_right(scored.answers["score"][rows]), scored.answers[held_out]
            model = _fit_served(names, train.catalog, fitted_on)
            if "blend" in names:
                foresight.append(Foresight.of(model, scored.catalog, tested, worth_compiling(len(train.answers))))
            for name, chance, seconds in _run(names, model, train.catalog, fitted_on, scored.catalog, tested):
                chances[name][rows] = chance
                results[name, number] = metrics.scores(correct, chance) | {"fit_seconds": seconds}
                bar.update()

    index = pd.MultiIndex.from_product([names, range(count)], names=["model", "fold"])
    columns = {name: chance[kept] for name, chance in chances.items()}
    predictions = scored.rows(scored.answers[kept], ["row", *ATTEMPT_COLUMNS, "score"], fold=fold[kept], **columns)
    return Evaluation(
        pd.DataFrame([results[key] for key in index], index, dtype=float),
        predictions[["row", "fold", *ATTEMPT_COLUMNS, *names, "score"]],
        _not_scored(scored.log.report, retries=int((~kept).sum())),
        pd.DataFrame(Foresight(*joined(foresight)).scores() if foresight else {}, dtype=float).T.rename_axis("measure"),
    )


def check_models(models: Sequence[str]) -> list[str]:
    names = list(dict.fromkeys(name.strip().lower() for name in ([models] if isinstance(models, str) else models)))
    for name in names or [""]:
        if name not in MODELS:
            raise InvalidInput(f"There is no model “{name}”. Choose from: {', '.join(MODELS)}.", "models")
    return names


def _check_folds(folds: int, students: int, seed: int) -> None:
    if seed < 0:
        raise InvalidInput("The seed must be 0 or more.", "seed")
    if not 2 <= folds <= MOST_FOLDS:
        raise InvalidInput(f"The number of folds must be from 2 to {MOST_FOLDS:,}.", "folds")
    if students < folds:
        raise InvalidInput(f"{folds} folds need at least {folds} students, and the log has {students}.", "folds")


def _check_test(train: EncodedLog, test: EncodedLog, folds: int | None) -> None:
    if folds is not None:
        raise InvalidInput("Give a test log or a number of folds, not both.", "folds")
    shared = test.students[test.students.isin(train.students)]
    if len(shared):
        raise InvalidInput(
            f"Students in both logs: {len(shared):,}, such as “{shared.iloc[0]}”. Scores on students whom a model was "
            "fitted to would flatter it. Split the logs by student, or cross-validate a single log.",
            "test",
        )


def _fit_served(names: list[str], catalog: Catalog, answers: np.ndarray) -> Model:
    """Proficiency comes with the blend, whose features it shares."""
    parts = [name for name in names if name in SERVED] + ["proficiency"] * ("blend" in names)
    return training.fit(catalog, answers, carelessness=False, models=parts) if parts else Model.default()


def _run(
    names: list[str], model: Model, catalog: Catalog, answers: np.ndarray, test_catalog: Catalog, test: np.ndarray
) -> Iterator[tuple[str, np.ndarray, float]]:
    """Each model's name, its predictions for the test's first attempts, and the seconds that it took to fit."""
    if served := [name for name in names if name in SERVED]:
        trace = advance(model, test_catalog, test, compiled=worth_compiling(len(answers) + len(test))).trace
        for name in served:
            yield name, trace[SERVED[name]][trace["counted"]], _seconds_for(name, model.fit_seconds)
    if others := [name for name in names if name in COMPARISONS]:
        attempts, test = answers[training.evidence(catalog, answers)], test[training.evidence(test_catalog, test)]
        for name in others:
            start = perf_counter()
            fitted = COMPARISONS[name].fit(catalog, attempts)
            seconds = perf_counter() - start
            yield name, fitted.predict(test_catalog, test), seconds


def _seconds_for(name: str, parts: dict[str, float]) -> float:
    """A model's own time, with that of the models and features that it builds on. BKT builds on none."""
    shared = {"evidence"} if name == "bkt" else parts.keys() - set(training.MODELS)
    return sum(parts.get(part, 0.0) for part in {name, *shared, *training.NEEDS.get(name, ())})


def _not_scored(report: Report, retries: int) -> dict[str, int]:
    counts = Counter({"retry": retries, "merged into another row": report.merged, "bad row": report.bad})
    return dict(counts + Counter(report.left_out) + Counter(report.answers_left_out))
