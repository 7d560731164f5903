import json

import numpy as np
import pytest

from kt_plugin.engine import behaviour
from kt_plugin.engine.model import DamagedModel, Model
from kt_plugin.engine.replay import advance

from .builders import MIXED, assert_same_records, mixed_log, mixed_model


@pytest.mark.parametrize("make", [Model.default, mixed_model])
def test_a_stored_model_predicts_exactly_as_before(make):
    model, answers = make(), mixed_log(1)
    loaded = Model.from_bytes(model.to_bytes())
    assert loaded.is_finite()
    assert_same_records(advance(loaded, MIXED, answers).trace, advance(model, MIXED, answers).trace, tolerance=0)


def test_damaged_bytes_are_refused_unless_the_parameters_are_intact():
    stored, random = Model.default().to_bytes(), np.random.default_rng(0)
    for junk in (b"", b"not a model", stored[:-40], stored[: len(stored) // 2]):
        with pytest.raises(DamagedModel):
            Model.from_bytes(junk)
    for at in random.integers(0, len(stored), 300):
        try:
            loaded = Model.from_bytes(stored[:at] + bytes([stored[at] ^ 0x55]) + stored[at + 1 :])
        except DamagedModel:
            continue
        assert loaded.to_bytes() == stored


def test_another_format_is_refused_by_number(monkeypatch):
    stored = Model.default().to_bytes()
    monkeypatch.setattr("kt_plugin.engine.model.FORMAT", 99)
    with pytest.raises(DamagedModel, match="reads format 99"):
        Model.from_bytes(stored)


def test_a_parameter_that_is_not_a_number_is_noticed():
    model = Model.from_bytes(mixed_model().to_bytes())
    model.blend.network.outputs[3] = np.nan
    assert not model.is_finite()
    model = Model.default()
    model.skills["learn"] = np.inf
    assert not model.is_finite()


def test_a_model_of_100000_problems_is_under_10_megabytes():
    assert len(Model.default(np.arange(500), np.arange(100_000)).to_bytes()) + len(mixed_model().to_bytes()) < 10**7


def test_a_model_says_what_it_has_seen():
    assert mixed_model().knows_skills([10, 11, 99]).tolist() == [True, True, False]
    assert (mixed_model().has_durations, Model.default().has_durations) == (True, False)


def test_the_description_is_json_with_a_labelled_axis_for_every_table():
    described = json.loads(json.dumps(mixed_model().describe(), allow_nan=False))
    assert [row["skill"] for row in described["bkt"]] == [row["skill"] for row in described["pfa"]]
    assert [row["skill"] for row in described["bkt"]] == [10, 11, 12, 13, 20, 21]
    assert [row["feature"] for row in described["bkfc"]] == list(behaviour.NAMES)
    assert [(node["parent"], node["feature"]) for node in described["tan"]] == [
        (None, "df_profile"),
        ("df_profile", "difficulty"),
        ("difficulty", "skill"),
        ("skill", "mastery"),
        ("mastery", "sr_profile"),
    ]
    for node in described["tan"]:
        assert np.shape(node["table"]) == (2, len(node["parent_values"]), len(node["values"]))
