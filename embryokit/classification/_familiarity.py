"""How far a sample lies from those of training."""

import numpy as np
from sklearn.preprocessing import StandardScaler

from ._held_out import deal_folds

_N_DIRECTIONS = 100
_SHRINKAGE = 0.85
# In standard deviations. Many odd measurements make a sample unfamiliar; a single one does not.
_WILDEST = 5


def fit_spread(X: np.ndarray) -> dict[str, np.ndarray]:
    """What :func:`distances` needs to know of the training samples."""
    scaler = StandardScaler().fit(X)
    standard = scaler.transform(X).clip(-_WILDEST, _WILDEST)
    _, lengths, directions = np.linalg.svd(standard / np.sqrt(len(X)), full_matrices=False)
    discounts = (
        directions * (lengths / np.sqrt(lengths**2 + _SHRINKAGE / (1 - _SHRINKAGE)))[:, None]
    )
    return {"mean": scaler.mean_, "scale": scaler.scale_, "discounts": discounts[:_N_DIRECTIONS]}


def distances(X: np.ndarray, spread: dict[str, np.ndarray]) -> np.ndarray:
    """Mahalanobis distances per feature, with the correlations shrunk towards none."""
    standard = ((X - spread["mean"]) / spread["scale"]).clip(-_WILDEST, _WILDEST)
    squares = (standard**2).sum(axis=1) - ((standard @ spread["discounts"].T) ** 2).sum(axis=1)
    return np.sqrt(np.maximum(squares, 0) / (_SHRINKAGE * X.shape[1]))


def distance_limit(X: np.ndarray, groups: object) -> float:
    """The distance that 1 or 2% of new groups exceed, with more room after little training."""
    folds = deal_folds(np.zeros(len(X)), groups, 5)
    held_out = np.concatenate([distances(X[held], fit_spread(X[~held])) for held in folds])
    return float(np.quantile(held_out, 0.98) * (1 + 0.75 / np.sqrt(len(X))))
