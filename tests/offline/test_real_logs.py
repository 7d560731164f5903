"""The floors that accuracy and the flags must keep, measured as the benchmarks measure them."""

from functools import cache

import pandas as pd
import pytest

from benchmarks.carelessness import EXPORT, flagged_errors
from benchmarks.real_logs import read_set
from kt_plugin import offline

# The blend's least AUC and greatest calibration error.
FLOORS = {
    "assist09-paper": (0.795, 0.015),
    "assist09-multiskill": (0.783, 0.015),
    "dbe-kt22": (0.818, 0.015),
    "cloze": (0.874, 0.025),
}


@cache
def scores(folder):
    models = ["bkt", "pfa", "eikt", "blend"]
    return offline.evaluate(folder / "train.csv.gz", folder / "test.csv.gz", models=models).scores


@pytest.fixture(scope="module", params=["cloze", "assistments"])
def timed_log(request, shared_data):
    if request.param == "cloze":
        return pd.concat(read_set(shared_data / "cloze"), ignore_index=True)
    return offline.read_log(shared_data / EXPORT)


@pytest.mark.parametrize(("model", "floor"), [("bkt", 0.71), ("pfa", 0.70), ("eikt", 0.765)])
def test_the_published_models_reach_their_auc(shared_data, model, floor):
    assert scores(shared_data / "assist09-paper")["auc"][model] >= floor


@pytest.mark.parametrize("name", FLOORS)
def test_the_blend_reaches_its_auc_and_is_calibrated(shared_data, name):
    blend, (auc, ece) = scores(shared_data / name).loc["blend"], FLOORS[name]
    assert blend["auc"] >= auc
    assert blend["ece"] <= ece


def test_slips_are_few_and_followed_by_right_answers(timed_log):
    errors = flagged_errors(timed_log)
    slip = errors["flag"] == "slip"
    assert 0.01 <= slip.mean() <= 1 / 3
    assert errors["next_right"][slip].mean() >= errors["next_right"][~slip].mean() + 0.2
    assert "rushed" not in set(errors.query("duration >= usual_duration or hints > 0")["flag"])


def test_the_forest_is_as_accurate_as_the_papers(timed_log):
    assert offline.study(timed_log).forest_rmse <= 0.2
