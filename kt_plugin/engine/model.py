"""Everything that training fits, as plain arrays."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Self, get_type_hints

import numpy as np
from numpy.typing import ArrayLike

from . import proficiency, storage
from .blend import DEFAULT_EASINESS, Blend
from .carelessness import Detectors
from .eikt import LEVELS, PARENTS, USUAL_DIFFICULTY, Tan
from .log import UNTAGGED, Tags, find
from .proficiency import Proficiency, feature_rows, outlook_keys
from .situation import Questions

BKT_FIELDS = ("prior", "learn", "guess", "slip")
PFA_FIELDS = ("beta", "gamma", "rho")

# A duration of 0 is unknown.
SKILL_DEFAULTS = {
    **dict(zip(BKT_FIELDS, (0.4, 0.15, 0.2, 0.1), strict=True)),
    **dict(zip(PFA_FIELDS, (0.2, 0.2, -0.1), strict=True)),
    "easiness": DEFAULT_EASINESS,
    "partial_credit": 0,
    "full_share": 1,  # The share of all marks that came from answers with full marks.
    "attempts": 0,
    "network_row": 0,
    "duration_mean": 0,
    "duration_sd": 0,
    "usual_place": 0,  # Where students usually first meet the skill, from 1. 0 is unknown.
}
SKILL_PARAMETERS = np.dtype([(name, "i8" if name in ("attempts", "network_row") else "f8") for name in SKILL_DEFAULTS])
PROBLEM_PARAMETERS = np.dtype(
    [
        ("easiness", "f8"),  # The log-odds that an average student is right.
        ("partial_credit", "f8"),  # What to add to `easiness` for the logit of that student's mean mark.
        ("neighbourhood", "f8"),  # How much easier than their skills the problems met alongside this one are.
        ("neighbour_attempts", "f8"),
        ("attempts", "i4"),
        ("network_row", "i2"),
        ("difficulty", "i2"),
        ("usual_duration", "f8"),
        ("hasty_below", "f8"),
        ("duration_mean", "f8"),
        ("duration_sd", "f8"),
    ]
)


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """`skills` and `problems` have a row for each of the sorted ids, and then one of pooled values for any other."""

    skill_ids: np.ndarray
    skills: np.ndarray
    problem_ids: np.ndarray
    problems: np.ndarray
    tan: Tan
    blend: Blend
    detectors: Detectors
    proficiency: Proficiency
    # A model stored in format 1 was fitted to full marks alone, and its weights hold only for those.
    weighs_partial_credit: np.ndarray
    fit_seconds: dict[str, float] = field(default_factory=dict)

    @classmethod
    def default(cls, skill_ids: ArrayLike = (), problem_ids: ArrayLike = ()) -> Self:
        """The model that serves before any training, with room for the parameters of these skills and problems."""
        skill_ids, problem_ids = np.asarray(skill_ids, np.int64), np.asarray(problem_ids, np.int64)
        skills = np.array([tuple(SKILL_DEFAULTS.values())], SKILL_PARAMETERS).repeat(len(skill_ids) + 1)
        problems = np.zeros(len(problem_ids) + 1, PROBLEM_PARAMETERS)
        problems["difficulty"] = USUAL_DIFFICULTY
        parts = Tan.default(len(skill_ids)), Blend.default(), Detectors.none(), Proficiency.default()
        return cls(skill_ids, skills, problem_ids, problems, *parts, np.array(True))

    def to_bytes(self) -> bytes:
        return storage.pack(self.arrays())

    @classmethod
    def from_bytes(cls, stored: bytes | memoryview) -> Self:
        """Parts and columns that the stored model lacks take their defaults. Raises `storage.DamagedModel`."""
        arrays = storage.unpack(stored, lambda *ids: cls.default(*ids).arrays())
        return _assemble(cls, arrays)

    def arrays(self) -> dict[str, np.ndarray]:
        """By name, such as "blend.network.inputs"."""
        return dict(_flatten(self))

    def is_finite(self) -> bool:
        columns = [array[name] for array in self.arrays().values() for name in array.dtype.names or [...]]
        return all(np.isfinite(column).all() for column in columns)

    @property
    def has_durations(self) -> bool:
        return bool(self.skills["duration_mean"][-1] > 0)

    @property
    def haste_hurts(self) -> bool:
        """Whether very fast answers were right less often than expected. If not, none is flagged as rushed."""
        return bool(self.detectors.haste < 0)

    def knows_skills(self, ids: ArrayLike) -> np.ndarray:
        return find(self.skill_ids, np.asarray(ids, np.int64)) < len(self.skill_ids)

    def questions(self, tags: Tags, problems: np.ndarray | None) -> Questions:
        """An unseen problem, which None asks for, is as easy as its skills usually are."""
        skill_rows = find(self.skill_ids, tags.skills)
        skills = self.skills.take(skill_rows)
        rows = np.full(len(tags.sizes), -1) if problems is None else find(self.problem_ids, problems)
        facts = self.problems.take(rows)
        if not (seen := facts["attempts"] > 0).all():
            for name in ("easiness", "partial_credit"):
                facts[name] = np.where(seen, facts[name], tags.mean(skills[name]))
        return Questions(tags, skill_rows, skills, facts)

    def proficiency_inputs(self, students: np.ndarray, skills: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The [feature][cell] values and the outlook keys of SKILL records, each with its STUDENT record."""
        rows = find(self.skill_ids, skills["id"])
        keys = outlook_keys(rows, find(self.problem_ids, skills["last_problem"]))
        return feature_rows(students, skills, self.skills.take(rows)), keys

    def usual_duration(self, problem_ids: ArrayLike) -> np.ndarray:
        usual = self.problems["usual_duration"][find(self.problem_ids, np.asarray(problem_ids, np.int64))]
        return np.where(usual > 0, usual, np.nan)

    def describe(self) -> dict[str, list[dict[str, Any]]]:
        """The parameters that a person can read, as JSON values."""
        rows = np.flatnonzero(self.skill_ids != UNTAGGED)
        skills = list(zip(self.skill_ids[rows].tolist(), self.skills[rows], strict=True))
        return {
            "bkt": [
                {"skill": skill, **{name: float(row[name]) for name in BKT_FIELDS}, "attempts": int(row["attempts"])}
                for skill, row in skills
            ],
            "pfa": [{"skill": skill, **{name: float(row[name]) for name in PFA_FIELDS}} for skill, row in skills],
            "tan": [self._describe_table(feature, rows) for feature in PARENTS],
            "proficiency": [
                {"feature": name, "weight": weight}
                for name, weight in zip(proficiency.NAMES, self.proficiency.weights.tolist(), strict=True)
            ],
            "bkfc": [{"feature": name, "coefficient": value} for name, value in self.detectors.coefficients().items()],
        }

    def _describe_table(self, feature: str, skill_rows: np.ndarray) -> dict[str, Any]:
        def axis(name: str | None) -> tuple[np.ndarray, list]:
            if name == "skill":
                return skill_rows, self.skill_ids[skill_rows].tolist()
            labels = [str(level) for level in range(LEVELS)] if name else ["any"]
            if name in ("sr_profile", "df_profile"):
                labels.append("no history")
            return np.arange(len(labels)), labels

        (parent_rows, parent_values), (columns, values) = axis(PARENTS[feature]), axis(feature)
        return {
            "feature": feature,
            "parent": PARENTS[feature],
            "values": values,
            "parent_values": parent_values,
            "table": getattr(self.tan, feature)[:, parent_rows][:, :, columns].tolist(),
        }


def _parts(kind: type) -> dict[str, type]:
    return {name: part for name, part in get_type_hints(kind).items() if name != "fit_seconds"}


def _flatten(whole: object, prefix: str = "") -> Iterator[tuple[str, np.ndarray]]:
    for name, kind in _parts(type(whole)).items():
        if kind is np.ndarray:
            yield prefix + name, getattr(whole, name)
        else:
            yield from _flatten(getattr(whole, name), f"{prefix}{name}.")


def _assemble(whole: type, arrays: Mapping[str, np.ndarray], prefix: str = "") -> Any:
    return whole(
        **{
            name: arrays[prefix + name] if kind is np.ndarray else _assemble(kind, arrays, f"{prefix}{name}.")
            for name, kind in _parts(whole).items()
        }
    )
