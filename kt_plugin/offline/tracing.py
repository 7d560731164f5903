"""Fitting a model, reading its parameters, and following students with it."""

from dataclasses import dataclass, field
from itertools import product

import numpy as np
import pandas as pd

from kt_plugin.engine import training
from kt_plugin.engine.compiler import worth_compiling
from kt_plugin.engine.model import BKT_FIELDS, PFA_FIELDS, Model
from kt_plugin.engine.predict import SERVED
from kt_plugin.engine.replay import RUSHED_FLAG, SLIP_FLAG, Replay, advance
from kt_plugin.engine.state import ESTIMATES, PROGRESS
from kt_plugin.engine.status import Criterion, Level, judge, mean_score
from kt_plugin.engine.study import carelessness_scores
from kt_plugin.offline.logs import Content, EncodedLog, LogSource

ATTEMPT_COLUMNS = ["student", "problem", "skills", "correct"]


@dataclass(frozen=True)
class FittedModel:
    """Every served model, fitted to one log. The properties are its parameters, by key."""

    engine: Model = field(repr=False)
    content: Content = field(repr=False)

    @property
    def bkt(self) -> pd.DataFrame:
        return self._by_skill("bkt", [*BKT_FIELDS, "attempts"])

    @property
    def pfa(self) -> pd.DataFrame:
        return self._by_skill("pfa", list(PFA_FIELDS))

    @property
    def problems(self) -> pd.DataFrame:
        """Easiness is an average student's log-odds. EIKT's difficulty level, 0 to 10, also rises with success."""
        ids = self.engine.problem_ids
        table = pd.DataFrame(self.engine.problems[:-1])[["attempts", "easiness", "difficulty"]]
        keys = pd.Index(list(self.content.problems), dtype=object, name="problem", tupleize_cols=False)[ids]
        table = table.assign(usual_duration=self.engine.usual_duration(ids)).set_axis(keys)
        return table[np.array([isinstance(key, str) for key in keys], bool)].sort_index()

    @property
    def eikt(self) -> pd.DataFrame:
        """P(value | parent's value) among wrong answers and among right ones, for each of the five features."""
        skills, parts = list(self.content.skills), []

        def labels(feature: str | None, values: list) -> list[str]:
            return [skills[skill] for skill in values] if feature == "skill" else values

        for node in self.engine.describe()["tan"]:
            feature, parent = node["feature"], node["parent"]
            cells = product([feature], [parent], labels(parent, node["parent_values"]), labels(feature, node["values"]))
            wrong, right = np.reshape(node["table"], (2, -1))
            parts += [(*cell, *chances) for cell, *chances in zip(cells, wrong, right, strict=True)]
        return pd.DataFrame(parts, columns=["feature", "parent", "parent_value", "value", "if_wrong", "if_right"])

    @property
    def bkfc(self) -> pd.DataFrame:
        """Log-odds of success per natural unit of each feature. Empty for a log with no durations."""
        return pd.DataFrame(self.engine.describe()["bkfc"], columns=["feature", "coefficient"]).set_index("feature")

    @property
    def proficiency(self) -> pd.DataFrame:
        """The log-odds of the mean mark per unit of each feature."""
        return pd.DataFrame(self.engine.describe()["proficiency"]).set_index("feature")

    def _by_skill(self, part: str, columns: list[str]) -> pd.DataFrame:
        table = pd.DataFrame(self.engine.describe()[part], columns=["skill", *columns]).set_index("skill")
        return table.rename(index=dict(enumerate(self.content.skills))).sort_index()


def fit(log: LogSource) -> FittedModel:
    """Fit BKT, PFA, EIKT, the blend, proficiency and the carelessness detectors, as `kt_train` does."""
    encoded = EncodedLog.of(log)
    return FittedModel(training.fit(encoded.catalog, encoded.answers), encoded.content)


def trace(model: FittedModel, log: LogSource) -> pd.DataFrame:
    """Each attempt's predictions, made before it, and its carelessness scores. A DataFrame's index is kept.

    Every student starts afresh, so the log should hold their whole history.
    """
    encoded, replay = _replay(model, log)
    scores = carelessness_scores(encoded.answers, replay)
    flags = {0: "", SLIP_FLAG: "slip", RUSHED_FLAG: "rushed"}
    return encoded.rows(
        encoded.answers,
        ATTEMPT_COLUMNS,
        retry=replay.trace["retry"],
        **{name: replay.trace[source] for name, source in SERVED.items()},
        **{name: replay.trace[name] for name in ("mastery", "known", "usual_duration")},
        **{name: scores[name].to_numpy() for name in scores.columns},
        flag=pd.Categorical(replay.trace["flag"], list(flags)).rename_categories(flags),
        score=encoded.answers["score"],
    )


def mastery(model: FittedModel, log: LogSource) -> pd.DataFrame:
    """Where each student stands on each skill practised, after their last answer, by the default criterion."""
    encoded, replay = _replay(model, log)
    progress = [state.progress() for state in replay.states.values()]
    rows = np.concatenate([np.zeros(0, PROGRESS), *progress])
    judged = judge(rows, Criterion())
    table = {
        "student": encoded.students[list(replay.states)].to_numpy().repeat([len(each) for each in progress]),
        "skill": pd.Index(list(encoded.content.skills))[rows["skill"]],
        **{name: rows[name] for name in ("mastery", "attempts", "right", *ESTIMATES[1:])},
        "mean_score": mean_score(rows),
        "status": np.array([level.name.lower() for level in Level])[judged.level],
        "stuck": judged.stuck,
    }
    return pd.DataFrame(table).set_index(["student", "skill"]).sort_index()


def _replay(model: FittedModel, log: LogSource) -> tuple[EncodedLog, Replay]:
    encoded = EncodedLog.of(log, model.content)
    compiled = worth_compiling(len(encoded.answers))
    return encoded, advance(model.engine, encoded.catalog, encoded.answers, compiled=compiled)
