"""Inner folds that keep groups whole, and ridge regression tuned on them.

scikit-learn's stratified group splitter refuses the rare classes and few groups of a small study.
"""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_consistent_length, column_or_1d

_PENALTIES = np.geomspace(1e-3, 1e2, 21)


def deal_folds(values: np.ndarray, groups: Any, n_folds: int) -> list[np.ndarray]:
    """Masks of held-out rows. Groups are dealt round in the order of their mean value."""
    check_consistent_length(values, groups)
    if groups is None:
        codes = np.arange(len(values))
    else:
        codes = pd.factorize(column_or_1d(groups), use_na_sentinel=False)[0]
    sizes = np.bincount(codes)
    if len(sizes) < 2:
        raise ValueError(
            f"Validation needs at least two groups, but the {len(values)} sample(s) form one."
        )
    turns = np.argsort(np.bincount(codes, values) / sizes, kind="stable").argsort()
    return [turns[codes] % n_folds == fold for fold in range(min(n_folds, len(sizes)))]


def tuned_ridge(
    X: np.ndarray, targets: np.ndarray, folds: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients (features, targets) at the best penalty, and its held-out predictions.

    X is standardized, and both leave out the targets' mean.
    """
    targets = targets - targets.mean(axis=0)
    held_out = np.zeros((len(_PENALTIES), *targets.shape))
    for held in folds:
        known = X[~held]
        held_out[:, held] = (X[held] - known.mean(axis=0)) @ _ridge_path(known, targets[~held])
    best = np.square(held_out - targets).sum(axis=(1, 2)).argmin()
    return _ridge_path(X, targets)[best], held_out[best]


def _ridge_path(X: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Coefficients for each penalty, which is milder on a feature that follows the targets."""
    X, targets = X - X.mean(axis=0), targets - targets.mean(axis=0)
    # About 1 for a feature that is pure noise.
    evidence = np.square(X.T @ targets).sum(axis=1) / (np.square(targets).sum() + 1e-12)
    relevance = np.sqrt(evidence + 1)
    scale = np.sqrt(relevance / relevance.sum())
    X = X * scale
    is_wide = len(X) < X.shape[1]
    values, vectors = np.linalg.eigh(X @ X.T if is_wide else X.T @ X)
    basis, projected = (X.T @ vectors, targets) if is_wide else (vectors, X.T @ targets)
    shrunk = (vectors.T @ projected) / (values + _PENALTIES[:, None])[..., None]
    return scale[:, None] * (basis @ shrunk)
