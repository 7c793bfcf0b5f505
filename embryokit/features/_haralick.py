"""Statistics of co-occurrence matrices."""

from functools import lru_cache

import numpy as np

from .._validation import check_option
from ._arithmetic import entropy, ratio, shares


def cooccurrence_statistics(
    counts: np.ndarray, statistics: str = "matlab"
) -> dict[str, np.ndarray]:
    """Summarize co-occurrence matrices.

    Parameters
    ----------
    counts : array of shape (..., levels, levels)
        One matrix or many.
    statistics : {"matlab", "haralick"}, default="matlab"
        The four of MATLAB's ``graycoprops``, or Haralick's fourteen, for which the matrix is
        first made symmetric. One that is undefined, like the correlation of a flat image, is 0.

    Returns
    -------
    dict of str to ndarray of shape (...)

    Examples
    --------
    >>> float(cooccurrence_statistics([[1, 1], [1, 1]])["energy"])
    0.25
    """
    check_option(statistics, "statistics", ("matlab", "haralick"))
    counts = np.asarray(counts, np.float64)
    if counts.ndim < 2 or counts.shape[-1] != counts.shape[-2] or counts.shape[-1] < 2:
        raise ValueError(f"counts must be square matrices, 2 by 2 or more; got {counts.shape}.")
    return _matlab(counts) if statistics == "matlab" else _haralick(counts)


def _matlab(counts: np.ndarray) -> dict[str, np.ndarray]:
    p = shares(counts.reshape(*counts.shape[:-2], -1))
    i, j, ii, jj, ij, contrast, homogeneity = (p @ _weights(counts.shape[-1])).T
    variance_i, variance_j = ii - i * i, jj - j * j
    # Rounding leaves a trace of variance in a margin that has only one level.
    both_vary = np.minimum(variance_i, variance_j) > 1e-13 * (ii + jj)
    return {
        "contrast": contrast.T,
        "correlation": ratio(ij - i * j, np.sqrt(variance_i * variance_j * both_vary)).T,
        "energy": np.vecdot(p, p),
        "homogeneity": homogeneity.T,
    }


@lru_cache(maxsize=4)
def _weights(levels: int) -> np.ndarray:
    i, j = np.indices((levels, levels), np.float64).reshape(2, -1)
    return np.column_stack([i, j, i * i, j * j, i * j, (i - j) ** 2, 1 / (1 + abs(i - j))])


def _haralick(counts: np.ndarray) -> dict[str, np.ndarray]:
    p = ratio(counts + counts.swapaxes(-1, -2), 2 * counts.sum(axis=(-2, -1), keepdims=True))
    shared = _matlab(p)
    level = np.arange(p.shape[-1])
    margin = p.sum(axis=-1)
    sums = _pool(p, level[:, None] + level)
    gaps = _pool(p, np.abs(level[:, None] - level))
    sum_average, sum_variance = _mean_and_variance(sums)
    joint_entropy, margin_entropy = entropy(p.reshape(*p.shape[:-2], -1)), entropy(margin)
    information = np.maximum(2 * margin_entropy - joint_entropy, 0)
    # The square of this matrix has the eigenvalues of Haralick's Q.
    normalized = ratio(p, np.sqrt(margin[..., :, None] * margin[..., None, :]))
    return {
        "angular_second_moment": shared["energy"],
        "contrast": shared["contrast"],
        "correlation": shared["correlation"],
        "variance": _mean_and_variance(margin)[1],
        "inverse_difference_moment": gaps @ (1 / (1 + level**2)),
        "sum_average": sum_average,
        "sum_variance": sum_variance,
        "sum_entropy": entropy(sums),
        "entropy": joint_entropy,
        "difference_variance": _mean_and_variance(gaps)[1],
        "difference_entropy": entropy(gaps),
        "information_correlation_1": ratio(-information, margin_entropy),
        "information_correlation_2": np.sqrt(1 - np.exp(-2 * information)),
        "maximal_correlation": np.sort(np.abs(np.linalg.eigvalsh(normalized)))[..., -2],
    }


def _mean_and_variance(p: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values = np.arange(p.shape[-1], dtype=np.float64)
    mean = p @ values
    return mean, np.vecdot(p, (values - mean[..., None]) ** 2)


def _pool(p: np.ndarray, bins: np.ndarray) -> np.ndarray:
    pooled = [np.bincount(bins.ravel(), cells) for cells in p.reshape(-1, bins.size)]
    return np.reshape(pooled, (*p.shape[:-2], -1))
