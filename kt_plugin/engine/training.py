"""Fitting a model to a log."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from time import perf_counter

import numpy as np
from threadpoolctl import ThreadpoolController

from .compiler import worth_compiling
from .fitting.bkt import fit_bkt
from .fitting.blend import fit_blend
from .fitting.carelessness import fit_detectors
from .fitting.evidence import FOLDS, Evidence
from .fitting.examples import gather
from .fitting.network import network_rows
from .fitting.pfa import fit_pfa
from .fitting.problems import fit_difficulty, fit_durations, fit_easiness
from .fitting.proficiency import fit_proficiency
from .fitting.tan import fit_tan
from .log import Catalog
from .model import Model
from .predict import SERVED
from .step import find_evidence
from .usual_order import usual_places

MODELS = (*SERVED, "proficiency")
NEEDS = {"eikt": {"bkt"}, "blend": {"bkt"}, "proficiency": {"bkt"}, "carelessness": {"bkt", "pfa", "blend"}}

_libraries = ThreadpoolController()


def evidence(catalog: Catalog, answers: np.ndarray) -> np.ndarray:
    """Which of the answers, `in_order`, are neither retries nor set aside."""
    return find_evidence(catalog, answers, worth_compiling(len(answers)))


def fit(catalog: Catalog, answers: np.ndarray, *, carelessness: bool = True, models: Collection[str] = MODELS) -> Model:
    """Fit `models`, and what they need, to answers that are `in_order`. The other parts keep their defaults."""
    seconds: dict[str, float] = {}
    compiled = worth_compiling(len(answers))
    with _timed(seconds, "evidence"):
        kept = find_evidence(catalog, answers, compiled)
        if not kept.any():
            return Model.default()
        attempts = Evidence.of(catalog, answers, kept)
        model = replace(Model.default(attempts.skill_ids, attempts.problem_ids), fit_seconds=seconds)
        model.problems["attempts"][:-1] = attempts.by_problem()
        model.skills["attempts"][:-1] = attempts.by_skill(attempts.by_problem())
        met = attempts.tags.take(attempts.problem)
        model.skills["usual_place"][:-1] = usual_places(met.spread(attempts.student), met.skills, len(model.skill_ids))
    parts = set(models)
    if carelessness and not np.isnan(attempts.duration).all():
        parts.add("carelessness")
    parts = parts.union(*(NEEDS.get(part, ()) for part in parts))
    # These products are too small to gain from BLAS's threads, and their rounding would depend on how many there are.
    with _libraries.limit(limits=1, user_api="blas"):
        return _fit_parts(model, parts, attempts, catalog, answers, compiled)


def _fit_parts(
    model: Model, parts: set[str], attempts: Evidence, catalog: Catalog, answers: np.ndarray, compiled: bool
) -> Model:
    seconds = model.fit_seconds
    if "bkt" in parts:
        with _timed(seconds, "bkt"):
            fit_bkt(attempts, model.skills, compiled)
    if parts <= {"bkt"}:
        return model
    with _timed(seconds, "problems"):
        fold_models = _fit_problems(model, parts, attempts)
    with _timed(seconds, "features"):
        examples, cells = gather(fold_models, catalog, answers, "carelessness" in parts, compiled)
    if "pfa" in parts:
        with _timed(seconds, "pfa"):
            pfa_log_odds = fit_pfa(examples, model.skills)
    if "eikt" in parts:
        with _timed(seconds, "eikt"):
            model = replace(model, tan=fit_tan(examples, len(model.skill_ids)))
    if "blend" in parts:
        with _timed(seconds, "blend"):
            blend, blend_log_odds = fit_blend(examples, model)
            model = replace(model, blend=blend)
    if "proficiency" in parts:
        with _timed(seconds, "proficiency"):
            model = replace(model, proficiency=fit_proficiency(cells))
    if "carelessness" in parts:
        with _timed(seconds, "carelessness"):
            model = replace(model, detectors=fit_detectors(examples, pfa_log_odds, blend_log_odds))
    return model


def _fit_problems(model: Model, parts: set[str], attempts: Evidence) -> list[Model]:
    """Fill in the model's figures on problems, and give a copy for each fold that leaves its students out."""
    fit_durations(attempts, model.problems, model.skills)
    arrivals = attempts.by_problem(attempts.student)
    for table, totals in ((model.problems[:-1], arrivals), (model.skills[:-1], attempts.by_skill(arrivals))):
        table["network_row"] = network_rows(table["attempts"], totals)
    problems, skills = np.tile(model.problems, (FOLDS + 1, 1)), np.tile(model.skills, (FOLDS + 1, 1))
    problems["attempts"][:, :-1] = attempts.by_fold()
    if "eikt" in parts:
        problems["difficulty"][:, :-1] = fit_difficulty(attempts)
    if parts & {"blend", "proficiency"}:
        fit_easiness(attempts, problems[:, :-1], skills)
    model.problems[:], model.skills[:] = problems[FOLDS], skills[FOLDS]
    return [replace(model, problems=problems[fold], skills=skills[fold]) for fold in range(FOLDS)]


@contextmanager
def _timed(seconds: dict[str, float], part: str) -> Iterator[None]:
    start = perf_counter()
    yield
    seconds[part] = perf_counter() - start
