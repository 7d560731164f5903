"""The rows that models are fitted on: each attempt's features, from the same step that serves them."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from .. import behaviour, eikt
from ..carelessness import is_hasty
from ..compiler import in_threads
from ..features import features
from ..log import Catalog, Tags, joined, offsets, spans
from ..marks import is_right
from ..model import Model
from ..replay import knowledge
from ..situation import Situation
from ..state import NO_ID
from ..step import Walk, batches, walk
from .evidence import FOLDS, arrival_ranks
from .proficiency import Cells

# Past this many answers the fits gain little, so a sample of students serves.
MOST_ANSWERS = 600_000
DISGUISED = 0.04


class Examples(NamedTuple):
    """The last axis of each array runs over attempts or, where noted, over their tags."""

    ids: np.ndarray
    score: np.ndarray
    sizes: np.ndarray
    network_rows: np.ndarray
    skill_network_rows: np.ndarray  # Over tags.
    blend: np.ndarray
    eikt: np.ndarray  # Over tags, in the order of `eikt.Features`.
    right: np.ndarray  # Over tags.
    wrong: np.ndarray  # Over tags.
    behaviour: np.ndarray  # No features unless carelessness is wanted.
    mastery: np.ndarray
    known: np.ndarray
    hasty: np.ndarray
    hinted: np.ndarray
    slip_ids: np.ndarray  # Over contextual slips.
    slips: np.ndarray

    @classmethod
    def of(cls, model: Model, walked: Walk, carelessness: bool) -> Self:
        situation, attempts = walked.situation, walked.attempts
        disguised = _disguise(model, situation, attempts["problem"])
        habits = np.empty((0, len(attempts)))
        if carelessness:
            habits = behaviour.features(situation, walked.durations, walked.descriptors)
        return cls(
            attempts["id"].copy(),
            attempts["score"].copy(),
            situation.questions.tags.sizes,
            disguised.questions.problems["network_row"].copy(),
            situation.questions.skills["network_row"].copy(),
            # The network's fit magnifies rounding noise, which half precision drops.
            features(disguised).astype(np.float16),
            np.array(eikt.features(situation), np.int32),
            situation.skills["right"].copy(),
            situation.skills["attempts"] - situation.skills["right"],
            habits,
            *knowledge(situation, attempts["score"]),
            is_hasty(attempts, situation.questions.problems),
            attempts["hints"] > 0,
            *walked.completed_slips(),
        )

    @property
    def correct(self) -> np.ndarray:
        return is_right(self.score)

    @property
    def tags(self) -> Tags:
        """Each attempt's rows in the model's skills."""
        return Tags(eikt.Features(*self.eikt).skill, offsets(self.sizes), self.sizes)


def _disguise(model: Model, situation: Situation, problems: np.ndarray) -> Situation:
    """Pass a few problems off as unseen, and a few answers as undated, so that the blend learns to serve those too."""
    unseen, undated = np.random.default_rng(len(problems)).random((2, len(problems))) < DISGUISED
    questions = model.questions(situation.questions.tags, np.where(unseen, NO_ID, problems))
    return situation._replace(questions=questions, time=np.where(undated, np.nan, situation.time))


def gather(
    fold_models: Sequence[Model], catalog: Catalog, answers: np.ndarray, carelessness: bool, compiled: bool
) -> tuple[Examples, Cells]:
    """Walk each fold's students under the model whose problem figures leave them out."""
    starts, ranks = arrival_ranks(answers)
    sizes = np.diff(starts, append=len(answers))
    shuffled = ranks.argsort()[np.random.default_rng(0).permutation(len(ranks))]
    chosen = shuffled[offsets(sizes[shuffled])[:-1] < MOST_ANSWERS]
    jobs = []
    for fold, model in enumerate(fold_models):
        students = chosen[ranks[chosen] % FOLDS == fold]
        sample = answers.take(spans(starts[students], np.minimum(sizes[students], MOST_ANSWERS)))
        jobs += [(model, batch) for batch in batches(sample)]

    def read(job: tuple[Model, np.ndarray]) -> tuple[Examples, Cells]:
        walked = walk(job[0], catalog, job[1], {}, compiled)
        return Examples.of(job[0], walked, carelessness), Cells.of(job[0], walked)

    examples, cells = zip(*in_threads(read, jobs, compiled), strict=True)
    return Examples(*joined(examples)), Cells(*joined(cells))
