"""PFA and Best-LR as a user would write them, on pandas and scikit-learn alone.

A log here holds first attempts, in the order answered, with `student`, `problem`, `skills` and `correct`.
"""

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits


def counts_before(log: pd.DataFrame, by: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Earlier attempts, and earlier right answers, within each group."""
    groups = log.groupby(by, observed=True, sort=False)["correct"]
    return groups.cumcount().to_numpy(), (groups.cumsum() - log["correct"]).to_numpy()


def skill_counts(log: pd.DataFrame) -> list[sparse.csr_matrix]:
    """[attempt][skill] matrices of the tags, and of earlier attempts and right answers on them."""
    tags = log.reset_index(drop=True).assign(skill=lambda rows: rows["skills"].str.split("~~")).explode("skill")
    cells = tags.index, pd.factorize(tags["skill"])[0]
    return [sparse.csr_matrix((v, cells)) for v in (np.ones(len(tags)), *counts_before(tags, ["student", "skill"]))]


def pfa_features(log: pd.DataFrame) -> sparse.csr_matrix:
    tags, attempts, right = skill_counts(log)
    return sparse.hstack([tags, right, attempts - right], format="csr")


def best_lr_features(log: pd.DataFrame) -> sparse.csr_matrix:
    """Gervet et al. 2020: the problem, its skills, and log counts overall, on each skill and on the problem."""
    tags, attempts, right = skill_counts(log)
    problems = sparse.csr_matrix((np.ones(len(log)), (np.arange(len(log)), pd.factorize(log["problem"])[0])))
    totals = np.log1p([*counts_before(log, ["student"]), *counts_before(log, ["student", "problem"])]).T
    return sparse.hstack([problems, tags, attempts.log1p(), right.log1p(), totals], format="csr")


def fit_logistic(features: sparse.csr_matrix, log: pd.DataFrame) -> LogisticRegression:
    # BLAS's threads only slow this solver down, which would flatter us.
    with threadpool_limits(1):
        return LogisticRegression(max_iter=1000).fit(features, log["correct"])


def best_lr(train: pd.DataFrame, test: pd.DataFrame) -> np.ndarray:
    """Predictions for the test students. A column that only they use keeps a weight of zero."""
    features = best_lr_features(pd.concat([train, test]))
    return fit_logistic(features[: len(train)], train).predict_proba(features[len(train) :])[:, 1]
