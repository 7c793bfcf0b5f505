"""Backward elimination by variance inflation factor, from one QR factorisation."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg
from sklearn.utils import check_array, check_scalar

# A column's spread, relative to its size, at or below which it is only rounding error.
_CONSTANT_TOLERANCE = 8 * np.finfo(float).eps
# The length left of a unit column, after regression, below which it is fully explained.
_RESIDUAL_TOLERANCE = 1e-6
# Factors this close are a tie, so that rounding never decides which column goes.
_TIE_TOLERANCE = 1e-9


def eliminate_by_vif(
    X: ArrayLike, threshold: float = 10.0
) -> tuple[np.ndarray, list[dict[str, Any]]]:
    """Drop the column with the largest variance inflation factor until none exceeds a threshold.

    A column's factor is ``1 / (1 - R²)`` of its regression, with an intercept, on the other
    columns. Columns with no finite factor go first: constant ones, then those that the columns
    to their left explain exactly. In a tie the rightmost column goes.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        Finite values, in at least two rows.
    threshold : float, default=10.0
        The largest factor that a kept column may have. At least 1.

    Returns
    -------
    vif : ndarray of shape (n_features,)
        The factor of each kept column among the kept columns; NaN for a dropped one.
    dropped : list of dict
        In the order of removal: the ``"column"`` index, the ``"reason"`` (``"constant"``,
        ``"duplicate"``, ``"linear combination"`` or ``"high VIF"``) and its ``"vif"`` then.

    Examples
    --------
    >>> from embryokit.selection import eliminate_by_vif
    >>> vif, dropped = eliminate_by_vif([[1, 2, 5], [2, 4, 3], [3, 6, 5]])
    >>> dropped
    [{'column': 1, 'reason': 'duplicate', 'vif': inf}]
    """
    check_scalar(threshold, "threshold", Real, min_val=1)
    if np.isnan(threshold):
        raise ValueError("threshold must be at least 1; got NaN.")
    values = check_array(X, dtype=np.float64, ensure_min_samples=2)

    low, high = values.min(axis=0), values.max(axis=0)
    varies = high - low > _CONSTANT_TOLERANCE * np.maximum(-low, high)
    dropped = [_record(column, "constant", np.nan) for column in np.flatnonzero(~varies)]
    vif = np.full(values.shape[1], np.nan)
    if not varies.any():
        return vif, dropped

    # Dividing by the range first keeps the squares from overflowing or vanishing.
    centred = (values[:, varies] - low[varies]) / (high - low)[varies]
    centred -= centred.mean(axis=0)
    factor = linalg.qr(centred, mode="raw", overwrite_a=True, check_finite=False)[1]
    factor /= np.linalg.norm(factor, axis=0)

    factor, columns, explained = _drop_explained(factor, np.flatnonzero(varies))
    vif[columns], inflated = _drop_inflated(factor, columns, threshold)
    return vif, dropped + explained + inflated


def _record(column: int | np.integer, reason: str, vif: float) -> dict[str, Any]:
    return {"column": int(column), "reason": reason, "vif": float(vif)}


def _drop_explained(
    factor: np.ndarray, columns: np.ndarray
) -> tuple[np.ndarray, np.ndarray, list[dict[str, Any]]]:
    """Reduce the triangular factor of the correlation matrix to its independent columns."""
    dropped = []
    rotation = np.eye(len(factor))
    # Centring costs one rank, so surplus columns always show as a zero on the diagonal.
    while (explained := np.flatnonzero(np.abs(factor.diagonal()) < _RESIDUAL_TOLERANCE)).size:
        first = explained[0]
        correlation = np.abs(factor[:, first] @ factor[:, :first]).max()
        reason = "duplicate" if 1 - correlation < _RESIDUAL_TOLERANCE**2 else "linear combination"
        dropped.append(_record(columns[first], reason, np.inf))
        rotation, factor = linalg.qr_delete(
            rotation, factor, first, which="col", overwrite_qr=True, check_finite=False
        )
        columns = np.delete(columns, first)
    return factor[: len(columns)], columns, dropped


def _drop_inflated(
    factor: np.ndarray, columns: np.ndarray, threshold: float
) -> tuple[np.ndarray, list[dict[str, Any]]]:
    """Run the elimination; return the factors left, NaN where dropped, and the records."""
    # root @ root.T is the inverse correlation matrix, whose diagonal holds the factors. Updating
    # the root loses half as many digits as updating that inverse would.
    root = linalg.inv(factor, check_finite=False)
    kept = np.ones(len(columns), dtype=bool)
    dropped: list[dict[str, Any]] = []
    while True:
        vif = np.where(kept, np.vecdot(root, root), 0)
        tied = vif.max() * (1 - _TIE_TOLERANCE)
        if tied <= threshold:
            return np.where(kept, vif, np.nan), dropped
        worst = np.flatnonzero(vif >= tied)[-1]
        dropped.append(_record(columns[worst], "high VIF", vif[worst]))
        kept[worst] = False
        root -= np.outer(root @ root[worst], root[worst] / vif[worst])
