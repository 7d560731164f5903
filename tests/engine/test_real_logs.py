"""The floors that the models must reach on public logs, with no student in both training and test."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from kt_plugin.engine.carelessness import RUSHED_FLAG, SLIP_FLAG
from kt_plugin.engine.log import Catalog
from kt_plugin.engine.metrics import scores
from kt_plugin.engine.replay import advance
from kt_plugin.engine.training import fit
from kt_plugin.offline.logs import EncodedLog

from .test_bkt import assert_believable

SETS = ["assist09-paper", "assist09-multiskill", "dbe-kt22", "cloze"]
CLOZE_MISS = "reached only by reading, from an answer's timestamp, how long that same answer took"


class Split(NamedTuple):
    catalog: Catalog
    train: np.ndarray
    test: np.ndarray

    def scores(self, model):
        trace = advance(model, self.catalog, self.test, compiled=True).trace
        correct, trace = self.test["correct"][~trace["retry"]], trace[~trace["retry"]]
        return {name: scores(correct, trace[name]) for name in ("probability", "bkt", "pfa", "eikt")}


@cache
def split_of(folder):
    train = EncodedLog.of(folder / "train.csv.gz")
    test = EncodedLog.of(folder / "test.csv.gz", train.content)
    return Split(test.catalog, train.answers, test.answers)


@cache
def model_of(folder):
    return fit(*split_of(folder)[:2], carelessness=False)


@cache
def scores_of(folder):
    return split_of(folder).scores(model_of(folder))


@pytest.mark.parametrize(
    ("name", "model", "floor"),
    [
        ("assist09-paper", "bkt", 0.71),
        ("assist09-paper", "pfa", 0.70),
        ("assist09-paper", "eikt", 0.765),
        ("assist09-paper", "probability", 0.801),
        ("assist09-multiskill", "probability", 0.783),
        ("dbe-kt22", "probability", 0.818),
        pytest.param("cloze", "probability", 0.874, marks=pytest.mark.xfail(reason=CLOZE_MISS, strict=True)),
        ("cloze", "probability", 0.871),
    ],
)
def test_auc(shared_data, name, model, floor):
    assert scores_of(shared_data / name)[model]["auc"] >= floor


@pytest.mark.parametrize("name", SETS)
def test_the_blend_is_calibrated(shared_data, name):
    assert scores_of(shared_data / name)["probability"]["ece"] <= (0.025 if name == "cloze" else 0.015)


@pytest.mark.parametrize("name", SETS)
def test_every_fitted_skill_is_believable(shared_data, name):
    for skill in model_of(shared_data / name).skills:
        assert_believable(skill)


@pytest.mark.parametrize("name", SETS)
def test_the_blend_beats_bkt_when_trained_on_30_students(shared_data, name):
    split, gains = split_of(shared_data / name), []
    for seed in range(10):
        chosen = np.random.default_rng(seed).choice(np.unique(split.train["student"]), 30, replace=False)
        answers = split.train[np.isin(split.train["student"], chosen)]
        found = split.scores(fit(split.catalog, answers, models=["blend"], carelessness=False))
        gains.append(found["bkt"]["log_loss"] - found["probability"]["log_loss"])
    assert np.mean(gains) > 0


@pytest.mark.parametrize("file", ["exports/assistments-250-students.csv", "cloze/train.csv.gz"])
def test_flags_mark_few_errors_and_students_recover_from_slips(shared_data, file):
    log = EncodedLog.of(shared_data / file)
    catalog, answers = log.catalog, log.answers
    trace = advance(fit(catalog, answers), catalog, answers, compiled=True).trace
    rushed = trace["flag"] == RUSHED_FLAG
    assert not (rushed & ((answers["duration"] >= trace["usual_duration"]) | (answers["hints"] > 0))).any()

    answers, slip = answers[~trace["retry"]], trace["flag"][~trace["retry"]] == SLIP_FLAG
    assert 0.01 <= slip[~answers["correct"]].mean() <= 1 / 3
    tags = catalog.tags.take(catalog.rows(answers["problem"]))
    correct, slip = tags.spread(answers["correct"]), tags.spread(slip)
    following = pd.Series(correct, dtype=float).groupby([tags.spread(answers["student"]), tags.skills]).shift(-1)
    assert following[slip].mean() >= following[~correct & ~slip].mean() + 0.2
