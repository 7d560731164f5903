"""Which skills a question's text points to: ridge regression on character n-grams, and likeness to a skill's name."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

NGRAM_LENGTHS = (3, 5)
RIDGE = 1.0
# Texts on unrelated subjects reach this much by sharing a few common words.
LEAST_SCORE = 0.04
DECIMALS = 4
# Thai and Lao, Myanmar, Khmer, kana and Han, which put no spaces between words.
UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]+")
NUMBER = re.compile(r"\b\d+\b")


class Example(NamedTuple):
    """A tagged problem. Its skills are places in the list of names."""

    text: str
    skills: Collection[int]


def _character_pairs(run: re.Match[str]) -> str:
    return " ".join(["", *(run[0][at : at + 2] for at in range(max(len(run[0]) - 1, 1))), ""])


def _normalised(text: str) -> str:
    """Numbers keep only their shape, so that "3/4 + 1/8" is like "1/2 + 2/5"."""
    text = unicodedata.normalize("NFKC", text).casefold().replace("_", " ")
    return NUMBER.sub(lambda number: "0" * len(number[0]), UNSPACED.sub(_character_pairs, text))


def _tf_idf(known: list[str], questions: Sequence[str]) -> tuple[Any, Any]:
    """Sparse rows of unit length. With hashing, a question's new words count against its likeness to the known."""
    from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

    hashing = HashingVectorizer(
        analyzer="char_wb", ngram_range=NGRAM_LENGTHS, preprocessor=_normalised, alternate_sign=False, norm=None
    )
    weighting = TfidfTransformer(sublinear_tf=True)
    return weighting.fit_transform(hashing.transform(known)), weighting.transform(hashing.transform(questions))


def skill_scores(questions: Sequence[str], names: Sequence[str], examples: Sequence[Example]) -> np.ndarray:
    """From 0 to 1, as [question][skill]. Each name is also an example of its skill, so a skill needs no other."""
    from scipy.linalg import solve
    from threadpoolctl import threadpool_limits

    known, asked = _tf_idf([*names, *(example.text for example in examples)], questions)
    kernel, likeness = (known @ known.T).toarray(), (known @ asked.T).toarray()
    kernel[np.diag_indices_from(kernel)] += RIDGE
    # A web process shares its cores, and threads that wait for one cost more than they save.
    with threadpool_limits(1, "blas"):
        weights = solve(kernel, likeness, assume_a="pos", overwrite_a=True)
    # The dual form: a skill's prediction is the sum of the weights of its examples.
    predicted = weights[: len(names)].copy()
    for example, weight in zip(examples, weights[len(names) :], strict=True):
        predicted[list(example.skills)] += weight
    return np.clip((predicted + likeness[: len(names)]).T / 2, 0, 1).round(DECIMALS)


def best_skills(
    questions: Sequence[str], names: Sequence[str], examples: Sequence[Example], count: int
) -> list[list[tuple[int, float]]]:
    """For each question, the places and scores of up to `count` skills, best first."""
    if not (questions and names):
        return [[] for _question in questions]
    scores = skill_scores(questions, names, examples)
    ranks = np.argsort(-scores, axis=1, kind="stable")[:, :count].tolist()
    return [
        [(skill, float(row[skill])) for skill in ranked if row[skill] >= LEAST_SCORE]
        for row, ranked in zip(scores, ranks, strict=True)
    ]
