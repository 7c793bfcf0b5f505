"""How far a sample lies from those of training."""

from collections.abc import Sequence

import numpy as np

from .._jobs import libraries_on_one_thread
from ._held_out import deal_folds
from ._matrix import mean_and_scale, standardized

_N_DIRECTIONS = 100
_SHRINKAGE = 0.85
# In standard deviations, so that one wild measurement among hundreds makes no sample unfamiliar.
_CLIP_SD = 10
_N_FOLDS, _QUANTILE = 5, 0.98
# A quantile of n samples is uncertain, so the limit is raised by this over the root of n.
_MARGIN = 0.75
# A negative is at least this many standard deviations from the training images' polarity.
_MIN_REVERSAL = 2.5
_POLARITY_RIDGE = 0.4  # of each variance, since a few samples give poor correlations


@libraries_on_one_thread()
def fit_spread(X: np.ndarray) -> dict[str, np.ndarray]:
    """Return what :func:`distances` needs to know of the training samples."""
    mean, scale = mean_and_scale(X)
    standard = standardized(X, mean, scale, _CLIP_SD)
    is_wide = len(X) < X.shape[1]
    squares, vectors = np.linalg.eigh(standard @ standard.T if is_wide else standard.T @ standard)
    squares, vectors = squares[::-1][:_N_DIRECTIONS].clip(0), vectors[:, ::-1][:, :_N_DIRECTIONS]
    # The main directions, each as long as its singular value.
    axes = standard.T @ vectors if is_wide else vectors * np.sqrt(squares)
    discounts = axes / np.sqrt(squares + len(X) * _SHRINKAGE / (1 - _SHRINKAGE))
    return {"mean": mean, "scale": scale, "discounts": discounts.T, "clip": np.array(_CLIP_SD)}


def distances(X: np.ndarray, spread: dict[str, np.ndarray]) -> np.ndarray:
    """Return Mahalanobis distances per feature, with the correlations shrunk towards none."""
    standard = standardized(X, spread["mean"], spread["scale"], float(spread["clip"]))
    discounted = standard @ spread["discounts"].T
    squares = np.vecdot(standard, standard) - np.vecdot(discounted, discounted)
    return np.sqrt(np.maximum(squares, 0) / (_SHRINKAGE * X.shape[1]))


def distance_limit(X: np.ndarray, groups: object, parts: Sequence[np.ndarray | slice]) -> float:
    """Return the distance that at most 1 or 2% of new groups exceed, in each part of the rows."""
    folds = deal_folds(np.zeros(len(X)), groups, _N_FOLDS)
    held_out = np.empty(len(X))
    for held in folds:
        held_out[held] = distances(X[held], fit_spread(X[~held]))
    highest = max(np.quantile(held_out[rows], _QUANTILE) for rows in parts)
    return float(highest * (1 + _MARGIN / np.sqrt(len(X))))


def fit_polarity(X: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the weights and the limit below which a sample is a negative of those of training.

    Each column of X changes its sign in a negative, so the negatives' mean is known unseen. The
    limit is halfway there, or further where the two overlap.
    """
    covariance = np.cov(X.T)
    covariance += np.diag(_POLARITY_RIDGE * np.diag(covariance) + 1e-9)
    weights = np.linalg.solve(covariance, X.mean(axis=0))
    scores = X @ weights
    reach = _MIN_REVERSAL * scores.std() * (1 + 2 / np.sqrt(len(X)))
    return weights, float(min(0, scores.mean() - reach))
