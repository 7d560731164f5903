"""A model's arrays as bytes. Parts, columns and features are stored with their names, and are loaded by name."""

import io
import zipfile
import zlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import behaviour, features, proficiency
from .blend import SCALE, UNBOUNDED
from .carelessness import FOREST_INPUTS

Arrays = dict[str, np.ndarray]

FORMAT = 2
FEATURES = {"blend": features.NAMES, "detectors": behaviour.NAMES, "proficiency": proficiency.NAMES}
# A feature added since a model was stored has no say in it.
_UNUSED_SCALE = np.array((0, 0, 0, UNBOUNDED, 0), SCALE)
# The arrays that have an entry for each feature of their part, and along which axes.
_BY_FEATURE = {
    "blend.scales": [0],
    "blend.network.inputs": [0],
    "blend.usual.means": [0],
    "blend.usual.slopes": [0, 1],
    "detectors.scales": [0],
    "proficiency.weights": [0],
}
# What format 1 left unsaid: the order of its features, the number of its arrays, and what it made of partial credit.
_BLEND_1 = """
    attempts skill_attempts skill_started problem_attempts problem_met easiness easiness_certainty skill_easiness
    skill_prior skill_learning skill_count neighbourhood neighbour_attempts skill_ability skill_certainty
    skill_mastery_gain skill_right skill_wrong skill_earlier_easiness problem_right problem_wrong problem_last
    problem_right_after_gap problem_wrong_after_gap ability ability_certainty right wrong pace hint_use
    new_skill_surplus after_wrong_surplus after_right_surplus repeat_of_wrong_surplus repeat_of_right_surplus
    new_skill_attempts after_wrong_attempts after_right_attempts repeat_of_wrong_attempts repeat_of_right_attempts
    form_0.3 form_0.7 form_0.9 form_0.98 skill_form_0.3 skill_form_0.7 skill_form_0.9 skill_form_0.98 last
    skill_last streak skill_streak starting_form last_pace attempts_since_skill skill_staleness
    answers_since_problem problem_staleness break skill_break problem_break undated
"""
_DETECTORS_1 = """
    duration z_problem z_skill student_difference total_duration skill_duration previous_duration
    previous_two_durations skill_duration_sd attempts skill_attempts previous_correct previous_two_correct
    percent_errors input_choice input_text one_action multiple_gaming
"""
_FORMAT_1 = {
    "count": 24,
    "blend.features": _BLEND_1.split(),
    "detectors.features": _DETECTORS_1.split(),
    "weighs_partial_credit": False,
}


class DamagedModel(ValueError):
    """Stored bytes are not a model that this version can read."""


def pack(arrays: Arrays) -> bytes:
    named: dict[str, Any] = {"format": FORMAT, **arrays}
    named |= {f"{part}.features": names for part, names in FEATURES.items()}
    stored = io.BytesIO()
    np.savez(stored, count=len(named) + 1, **named)
    return stored.getvalue()


def unpack(stored: bytes | memoryview, defaults_for: Callable[[np.ndarray, np.ndarray], Arrays]) -> Arrays:
    """The arrays as this version has them. `defaults_for` gives a model's, from its skill ids and problem ids."""
    try:
        arrays = _read(stored)
        _match_features(arrays)
        defaults = defaults_for(arrays["skill_ids"], arrays["problem_ids"])
        tables = {name: _match_columns(arrays[name], defaults[name]) for name in ("skills", "problems")}
    except (ValueError, KeyError, OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise DamagedModel(f"The stored model cannot be read: {error}") from error
    return defaults | arrays | tables


def _read(stored: bytes | memoryview) -> Arrays:
    with np.lib.npyio.NpzFile(io.BytesIO(stored)) as file:
        if zipfile.ZipFile(io.BytesIO(stored)).testzip():
            raise ValueError("a checksum does not match")
        arrays = dict(file)
    if arrays["format"] > FORMAT:
        raise ValueError(f"it has format {arrays['format']}, and this version reads formats up to {FORMAT}")
    unsaid = {name: np.array(value) for name, value in _FORMAT_1.items()} if arrays["format"] == 1 else {}
    # A part that is lost must not pass for one that was added since.
    if len(arrays) != (arrays | unsaid)["count"]:
        raise ValueError("a part is missing")
    return arrays | unsaid


def _match_features(arrays: Arrays) -> None:
    """Put whatever has an entry for each feature into this version's order."""
    stored = {part: arrays[f"{part}.features"].tolist() for part in FEATURES if f"{part}.features" in arrays}
    for name, axes in _BY_FEATURE.items():
        part = name.partition(".")[0]
        if name in arrays and len(arrays[name]):
            old, places = arrays[name], _places(stored[part], FEATURES[part])
            shape = [len(FEATURES[part]) if axis in axes else size for axis, size in enumerate(old.shape)]
            arrays[name] = np.full(shape, _UNUSED_SCALE if old.dtype == SCALE else 0.0)
            arrays[name][np.ix_(*[places] * len(axes))] = old
    nodes = arrays["detectors.forest.nodes"]
    inputs = _places([*stored["detectors"], *FOREST_INPUTS], [*FEATURES["detectors"], *FOREST_INPUTS])
    nodes["feature"] = inputs[nodes["feature"]]


def _places(stored: Sequence[str], current: Sequence[str]) -> np.ndarray:
    if unknown := [name for name in stored if name not in current]:
        raise ValueError(f"it uses the feature {unknown[0]}, which this version does not compute")
    return np.array([current.index(name) for name in stored])


def _match_columns(table: np.ndarray, defaults: np.ndarray) -> np.ndarray:
    for name in set(table.dtype.names or ()) & set(defaults.dtype.names or ()):
        defaults[name] = table[name]
    return defaults
