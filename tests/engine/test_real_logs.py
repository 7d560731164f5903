"""The floors that the models must reach on public logs, with no student in both training and test."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from kt_plugin.engine.carelessness import RUSHED_FLAG, SLIP_FLAG
from kt_plugin.engine.foresight import Foresight
from kt_plugin.engine.log import Catalog
from kt_plugin.engine.metrics import scores
from kt_plugin.engine.predict import predict
from kt_plugin.engine.replay import advance
from kt_plugin.engine.training import fit
from kt_plugin.offline import evaluate
from kt_plugin.offline.logs import EncodedLog

from .test_bkt import assert_believable

SETS = ["assist09-paper", "assist09-multiskill", "dbe-kt22", "cloze"]
REPEATS = "Mastered needs three different problems, which leaves about 25 such cells among these students"


class Split(NamedTuple):
    catalog: Catalog
    train: np.ndarray
    test: np.ndarray

    def draw(self, seed, students):
        chosen = np.random.default_rng(seed).choice(np.unique(self.train["student"]), students, replace=False)
        return self.train[np.isin(self.train["student"], chosen)]

    def scores(self, model):
        trace = advance(model, self.catalog, self.test, compiled=True).trace
        correct, trace = self.test["score"][~trace["retry"]], trace[~trace["retry"]]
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
        found = split.scores(fit(split.catalog, split.draw(seed, 30), models=["blend"], carelessness=False))
        gains.append(found["bkt"]["log_loss"] - found["probability"]["log_loss"])
    assert np.mean(gains) > 0


def statuses(split, model):
    return Foresight.of(model, split.catalog, split.test, compiled=True).scores()


@pytest.mark.parametrize(
    ("name", "auc", "strugglers"), [("dbe-kt22", 0.68, 0.3), ("assist09-multiskill", 0.7, 0.12), ("cloze", 0.71, 0.2)]
)
def test_statuses_foretell_later_work(shared_data, name, auc, strugglers):
    found = statuses(split_of(shared_data / name), model_of(shared_data / name))["proficiency"]
    assert found["auc"] >= auc
    assert found["strugglers_mastered"] <= strugglers


@pytest.mark.parametrize(
    "name",
    ["dbe-kt22", "assist09-multiskill", pytest.param("cloze", marks=pytest.mark.xfail(reason=REPEATS, strict=True))],
)
@pytest.mark.parametrize(("figure", "floor"), [("mastered", 0.2), ("mastered_later_mark", 0.8)])
def test_a_fifth_of_cells_read_mastered_and_go_on_to_do_well(shared_data, name, figure, floor):
    assert statuses(split_of(shared_data / name), model_of(shared_data / name))["proficiency"][figure] >= floor


def test_over_all_of_clozes_students_mastered_cells_go_on_to_do_well(shared_data):
    everyone = pd.concat(pd.read_csv(shared_data / f"cloze/{part}.csv.gz") for part in ("train", "test"))
    assert evaluate(everyone, models=["blend"]).statuses["mastered_later_mark"]["proficiency"] >= 0.8


@pytest.mark.parametrize(("name", "lead"), [("dbe-kt22", 0), ("assist09-multiskill", -0.005), ("cloze", -0.005)])
def test_proficiency_keeps_up_with_the_share_right_when_trained_on_25_students(shared_data, name, lead):
    split, leads = split_of(shared_data / name), []
    for seed in range(10):
        found = statuses(split, fit(split.catalog, split.draw(seed, 25), models=["proficiency"], carelessness=False))
        leads.append(found["proficiency"]["auc"] - found["share_right"]["auc"])
    assert np.mean(leads) > lead


def test_the_blend_is_seldom_certain_of_problems_answered_long_ago(shared_data):
    log = pd.read_csv(shared_data / "dbe-kt22/test.csv.gz")
    log = EncodedLog.of(log[log["student"].isin(log["student"].unique()[:70])])
    model = fit(log.catalog, log.answers)
    states = advance(model, log.catalog, log.answers, compiled=True).states
    named = [states[log.students.tolist().index(key)] for key in ("u114", "u17", "u180")]
    for at in (log.answers["time"].max(), 2e9):
        assert (predict(model, log.catalog, named, log.catalog.ids, at).probability > 0.98).mean(axis=1).max() < 0.05


@pytest.mark.parametrize("file", ["exports/assistments-250-students.csv", "cloze/train.csv.gz"])
def test_flags_mark_few_errors_and_students_recover_from_slips(shared_data, file):
    log = EncodedLog.of(shared_data / file)
    catalog, answers = log.catalog, log.answers
    trace = advance(fit(catalog, answers), catalog, answers, compiled=True).trace
    rushed = trace["flag"] == RUSHED_FLAG
    assert not (rushed & ((answers["duration"] >= trace["usual_duration"]) | (answers["hints"] > 0))).any()

    answers, slip = answers[~trace["retry"]], trace["flag"][~trace["retry"]] == SLIP_FLAG
    assert 0.01 <= slip[answers["score"] == 0].mean() <= 1 / 3
    tags = catalog.tags.take(catalog.rows(answers["problem"]))
    correct, slip = tags.spread(answers["score"] == 1), tags.spread(slip)
    following = pd.Series(correct, dtype=float).groupby([tags.spread(answers["student"]), tags.skills]).shift(-1)
    assert following[slip].mean() >= following[~correct & ~slip].mean() + 0.2
