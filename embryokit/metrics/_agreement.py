"""Agreement among raters, not all of whom need have seen every sample."""

from typing import Any

import numpy as np
import pandas as pd

from ._grading import as_weights, share


def pairwise_agreement(ratings: Any, *, sample_weight: Any = None) -> Any:
    """The chance that two raters of a sample give it the same grade.

    The parameters are those of :func:`fleiss_kappa`.

    Examples
    --------
    >>> pairwise_agreement([["A", "A", None], ["A", "B", None]])
    0.5
    """
    return _agreement(ratings, sample_weight)[0]


def fleiss_kappa(ratings: Any, *, sample_weight: Any = None) -> Any:
    """Fleiss' kappa: agreement among raters, beyond that of chance.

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
    observed, chance = _agreement(ratings, sample_weight)
    return share(observed - chance, np.round(1 - chance, 12))


def _agreement(ratings: Any, sample_weight: Any) -> tuple[Any, Any]:
    """The observed agreement, and that of raters who draw grades at their pooled rates."""
    cells = np.asarray(ratings, dtype=object)
    if cells.ndim != 2:
        raise ValueError(f"ratings must have shape (n_samples, n_raters); got {cells.shape}.")
    codes, grades = pd.factorize(cells.ravel())
    counts = (codes.reshape(*cells.shape, 1) == np.arange(len(grades))).sum(axis=1)
    panel = counts.sum(axis=1)
    is_paired = panel > 1
    counts, panel = counts[is_paired], panel[is_paired]
    weights = as_weights(sample_weight, len(cells))[..., is_paired]
    total = weights.sum(axis=-1)
    agreeing = (counts * (counts - 1)).sum(axis=1) / (panel * (panel - 1))
    rates = weights @ (counts / panel[:, None])
    return share(weights @ agreeing, total), share((rates**2).sum(axis=-1), total**2)
