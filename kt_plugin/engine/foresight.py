"""How well statuses foretell later work: the test of proficiency, beside the share right and BKT's mastery."""

from typing import NamedTuple, Self

import numpy as np

from . import metrics
from .compiler import in_threads
from .cuts import Cuts
from .log import Catalog, joined
from .marks import is_error
from .model import Model
from .state import progress_of
from .status import Criterion, Level, judge
from .step import batches, estimate_proficiency, walk

SHARES = (0.3, 0.5, 0.7)
# The usual threshold for BKT's mastery.
BKT_MASTERED = 0.95
# A struggler has this many later answers or more, at half marks or less.
STRUGGLING_ANSWERS = 3


class Foresight(NamedTuple):
    """The cells of `Cuts` that had enough attempts for a status: PROGRESS rows, and [answer][cell] later scores."""

    rows: np.ndarray
    later: np.ndarray
    later_ids: np.ndarray

    @classmethod
    def of(cls, model: Model, catalog: Catalog, answers: np.ndarray, compiled: bool) -> Self:
        def cut(batch: np.ndarray) -> Foresight:
            cuts = Cuts.of(walk(model, catalog, batch, {}, compiled), SHARES)
            estimate_proficiency(model, cuts.students, cuts.skills)
            enough = cuts.skills["attempts"] >= Criterion().attempts
            return cls(progress_of(cuts.skills[enough]), cuts.later[:, enough], cuts.later_ids[enough])

        return cls(*joined(in_threads(cut, batches(answers), compiled)))

    def estimates(self) -> dict[str, np.ndarray]:
        """Each cell's figure, by the name of the measure."""
        share = (self.rows["total_score"] + 1) / (self.rows["attempts"] + 2)
        return {"proficiency": self.rows["proficiency"], "share_right": share, "mastery": self.rows["mastery"]}

    def log_losses(self, measure: str) -> np.ndarray:
        """Each cell's mean over its later answers."""
        return metrics.log_losses(np.nanmean(self.later, axis=0), self.estimates()[measure])

    def scores(self) -> dict[str, dict[str, float | None]]:
        """For each measure, over the later answers: AUC and RMSE; and of its Mastered cells, the share of all cells
        that they are, their later mean mark, and the share of strugglers among them. None is undefined.
        """
        answered, criterion = ~np.isnan(self.later), Criterion()
        cells, later = answered.nonzero()[1], self.later[answered]
        struggling = (answered.sum(axis=0) >= STRUGGLING_ANSWERS) & is_error(np.nanmean(self.later, axis=0))
        mastered = {
            "proficiency": judge(self.rows, criterion).level == Level.MASTERED,
            "share_right": 100 * self.rows["total_score"] >= criterion.mastered * self.rows["attempts"],
            "mastery": self.rows["mastery"] >= BKT_MASTERED,
        }
        return {
            name: {
                **{key: metrics.scores(later, estimates[cells])[key] for key in ("auc", "rmse")},
                "mastered": _mean(mastered[name]),
                "mastered_later_mark": _mean(later[mastered[name][cells]]),
                "strugglers_mastered": _mean(mastered[name][struggling]),
            }
            for name, estimates in self.estimates().items()
        }


def _mean(values: np.ndarray) -> float | None:
    return float(values.mean()) if len(values) else None
