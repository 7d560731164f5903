"""The first half of a training run: read the log, fit, and pass the gate."""

from typing import Any, NamedTuple

import numpy as np

from kt_plugin.engine.storage import DamagedModel
from kt_plugin.engine.training import fit
from kt_plugin.models import Curriculum, ModelVersion, RunOutcome, Student
from kt_plugin.models.log import catalog_for, read_answers
from kt_plugin.models.versions import load_model
from kt_plugin.services.training import gate

# With more answers than this, the held-out fifth would add little, and the judged model itself goes live.
PLENTY = 1_000_000


class Fitted(NamedTuple):
    judgement: gate.Judgement
    counts: dict[str, Any]
    # Not saved yet. None if the gate rejected it.
    version: ModelVersion | None


def fit_curriculum(curriculum: Curriculum) -> Fitted:
    keys = dict(Student.objects.filter(course__curriculum=curriculum).values_list("pk", "key"))
    answers = read_answers(keys)
    catalog = catalog_for(answers)
    counts = {"attempts": len(answers), "students": len(np.unique(answers["student"]))}
    last_attempt = int(answers["id"].max(initial=0))
    held_out = np.isin(answers["student"], gate.held_out_students(keys))
    training = answers[~held_out]
    refit = len(answers) <= PLENTY and bool(held_out.any())

    model = fit(catalog, training, carelessness=not refit)
    judgement = gate.judge(model, _current(curriculum), catalog, training, answers[held_out])
    if refit and judgement.outcome != RunOutcome.REJECTED:
        model = fit(catalog, answers)
        if not model.is_finite():
            judgement = gate.not_finite(judgement.scores)
    if judgement.outcome == RunOutcome.REJECTED:
        return Fitted(judgement, counts, None)
    version = ModelVersion(
        curriculum=curriculum,
        provisional=judgement.outcome == RunOutcome.PROVISIONAL,
        parameters=model.to_bytes(),
        scores=judgement.scores,
        last_attempt=last_attempt,
        saw_held_out=refit,
        **counts,
    )
    return Fitted(judgement, counts, version)


def _current(curriculum: Curriculum) -> gate.Current | None:
    if not (version := ModelVersion.objects.filter(pk=curriculum.active_version_id or 0, saw_undone=False).first()):
        return None
    try:
        return gate.Current(load_model(version.pk), version.last_attempt if version.saw_held_out else 0)
    except DamagedModel:
        return None
