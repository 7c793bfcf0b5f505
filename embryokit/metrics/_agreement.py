"""Agreement among raters, not all of whom need have seen every sample."""

from typing import Any

import numpy as np
import pandas as pd

from .._arithmetic import safe_divide
from ._grading import as_weights


def pairwise_agreement(ratings: Any, *, sample_weight: Any = None) -> Any:
    """Return the chance that two raters of a sample give it the same grade.

    The parameters are those of :func:`fleiss_kappa`.

    Examples
    --------
    >>> pairwise_agreement([["A", "A", None], ["A", "B", None]])
    0.5
    """
    return _scores(ratings, sample_weight)["agreement"]


def fleiss_kappa(ratings: Any, *, sample_weight: Any = None) -> Any:
    """Return Fleiss' kappa: agreement among raters, beyond that of chance.

    Every sample with two or more ratings counts equally, and the others not at all. The result
    is NaN if there is no such sample, or only one grade.

    Parameters
    ----------
    ratings : array-like of shape (n_samples, n_raters)
        The grades themselves, not counts. None or NaN where a rater gave none.
    sample_weight : array-like of shape (n_samples,) or (n_resamples, n_samples), optional
        A matrix gives one result for each of its rows.

    Examples
    --------
    >>> round(fleiss_kappa([[1, 1, None], [2, 2, 2], [1, 2, None], [2, None, None]]), 2)
    0.33
    """
    return _scores(ratings, sample_weight)["kappa"]


def agreement_terms(counts: np.ndarray) -> np.ndarray:
    """Turn each sample's count of each grade into the terms whose sums give the scores.

    They are 1, the share of its pairs of ratings that agree, and the share of each grade; or all
    zero for a sample without a pair.
    """
    n_ratings = counts.sum(axis=1, keepdims=True)
    agreeing = (counts * (counts - 1)).sum(axis=1, keepdims=True) / np.maximum(n_ratings - 1, 1)
    terms = np.hstack([n_ratings, agreeing, counts]) / np.maximum(n_ratings, 1)
    return np.where(n_ratings > 1, terms, 0)


def agreement_scores(sums: np.ndarray) -> dict[str, Any]:
    """Return ``agreement`` and ``kappa`` from sums of :func:`agreement_terms` on the last axis."""
    observed = safe_divide(sums[..., 1], sums[..., 0])
    # The agreement of raters who draw grades at their pooled rates.
    chance = safe_divide(np.square(sums[..., 2:]).sum(axis=-1), np.square(sums[..., 0]))
    return {
        "agreement": observed,
        "kappa": safe_divide(observed - chance, np.round(1 - chance, 12)),
    }


def count_grades(rows: np.ndarray, codes: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Count how often each row has each code, in an array of ``shape``. -1 is no rating."""
    n_rows, n_grades = shape
    counts = np.bincount(((codes + 1) * n_rows + rows).ravel(), minlength=(n_grades + 1) * n_rows)
    return counts[n_rows:].reshape(n_grades, n_rows).T


def _scores(ratings: Any, sample_weight: Any) -> dict[str, Any]:
    # From a list, NumPy would turn a NaN among letters into the grade "nan".
    cells = np.asarray(ratings, dtype=None if hasattr(ratings, "shape") else object)
    if cells.ndim != 2:
        raise ValueError(f"ratings must have shape (n_samples, n_raters); got {cells.shape}.")
    codes, grades = pd.factorize(cells.ravel())
    counts = (codes.reshape(*cells.shape, 1) == np.arange(len(grades))).sum(axis=1)
    return agreement_scores(as_weights(sample_weight, len(cells)) @ agreement_terms(counts))
