import json

import numpy as np
import pytest
from numpy.lib.recfunctions import repack_fields

from kt_plugin.engine import behaviour, features, storage
from kt_plugin.engine.blend import standardise
from kt_plugin.engine.model import Model
from kt_plugin.engine.replay import advance
from kt_plugin.engine.storage import DamagedModel

from .builders import MIXED, assert_same_records, mixed_log, mixed_model, walked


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


def test_a_later_format_is_refused_by_number(monkeypatch):
    with monkeypatch.context() as later:
        later.setattr("kt_plugin.engine.storage.FORMAT", 99)
        stored = Model.default().to_bytes()
    with pytest.raises(DamagedModel, match="has format 99"):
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


def restored(**changes):
    """`mixed_model`, stored as by a version whose arrays differed. None leaves one out."""
    arrays = {name: array for name, array in (mixed_model().arrays() | changes).items() if array is not None}
    return storage.pack(arrays)


def test_features_load_by_name_whatever_their_order(monkeypatch):
    arrays, changes = mixed_model().arrays(), {}
    for name, axes in storage._BY_FEATURE.items():
        changes[name] = np.flip(arrays[name], axes)
    nodes = changes["detectors.forest.nodes"] = arrays["detectors.forest.nodes"].copy()
    behaviours = nodes["feature"] < len(behaviour.NAMES)
    nodes["feature"][behaviours] = len(behaviour.NAMES) - 1 - nodes["feature"][behaviours]
    with monkeypatch.context() as earlier:
        earlier.setattr(storage, "FEATURES", {part: names[::-1] for part, names in storage.FEATURES.items()})
        stored = restored(**changes)
    assert Model.from_bytes(stored).to_bytes() == mixed_model().to_bytes()


def test_a_feature_added_since_has_no_say(monkeypatch):
    stored, answers = restored(), mixed_log(1)
    values = features.features(walked(mixed_model(), MIXED, answers).situation)
    monkeypatch.setitem(storage.FEATURES, "blend", ("novel", *features.NAMES))
    blend = Model.from_bytes(stored).blend
    widened = np.vstack([np.full(values.shape[1], 50.0), values])
    scaled, before = standardise(blend.scales, widened), standardise(mixed_model().blend.scales, values)
    assert blend.scales["weight"] @ scaled == pytest.approx(mixed_model().blend.scales["weight"] @ before)
    assert scaled.T @ blend.network.inputs == pytest.approx(before.T @ mixed_model().blend.network.inputs)


def test_a_feature_that_is_no_longer_computed_is_refused_by_name(monkeypatch):
    stored = restored()
    monkeypatch.setitem(storage.FEATURES, "blend", features.NAMES[1:])
    with pytest.raises(DamagedModel, match="uses the feature attempts"):
        Model.from_bytes(stored)


def test_parts_and_columns_added_since_take_their_defaults():
    skills = mixed_model().skills
    fewer = skills[[name for name in reversed(skills.dtype.names) if name != "learn"]]
    loaded = Model.from_bytes(restored(skills=repack_fields(fewer), **{"proficiency.weights": None}))
    assert set(loaded.skills["learn"]) == set(Model.default().skills["learn"])
    assert loaded.skills["guess"].tolist() == skills["guess"].tolist()
    assert loaded.proficiency.weights.tolist() == Model.default().proficiency.weights.tolist()
