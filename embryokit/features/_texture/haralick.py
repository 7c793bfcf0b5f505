"""Statistics of co-occurrence matrices."""

import math

import numpy as np

from ..._compiling import compiled
from ..._validation import check_option
from .._arithmetic import divide_or_zero

STATISTICS = {
    "matlab": ("contrast", "correlation", "energy", "homogeneity"),
    "haralick": (
        *("angular_second_moment", "contrast", "correlation", "variance"),
        *("inverse_difference_moment", "sum_average", "sum_variance", "sum_entropy", "entropy"),
        *("difference_variance", "difference_entropy"),
        *("information_correlation_1", "information_correlation_2", "maximal_correlation"),
    ),
}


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
    check_option(statistics, "statistics", tuple(STATISTICS))
    counts = np.asarray(counts, np.float64)
    if counts.ndim < 2 or counts.shape[-1] != counts.shape[-2] or counts.shape[-1] < 2:
        raise ValueError(f"counts must be square matrices, 2 by 2 or more; got {counts.shape}.")
    found = summarize(counts.reshape(-1, *counts.shape[-2:]), statistics)
    columns = found.T.reshape(found.shape[1], *counts.shape[:-2])
    return dict(zip(STATISTICS[statistics], columns, strict=True))


def summarize(counts: np.ndarray, statistics: str) -> np.ndarray:
    """Return a row of ``STATISTICS[statistics]`` for each of a stack of matrices."""
    if statistics == "haralick":
        return _haralick(counts)
    found = np.zeros((len(counts), 4))
    _graycoprops(counts.astype(np.float64, order="C"), found)
    return found


@compiled(nogil=False)
def _graycoprops(counts: np.ndarray, found: np.ndarray) -> None:
    for k in range(len(counts)):
        total = sum_i = sum_j = ii = jj = ij = contrast = energy = homogeneity = 0.0
        for i in range(counts.shape[1]):
            for j in range(counts.shape[1]):
                n = counts[k, i, j]
                total, sum_i, sum_j = total + n, sum_i + n * i, sum_j + n * j
                ii, jj, ij = ii + n * i * i, jj + n * j * j, ij + n * i * j
                contrast, energy = contrast + n * (i - j) * (i - j), energy + n * n
                homogeneity += n / (1 + abs(i - j))
        if total > 0:
            spread_i, spread_j = ii - sum_i * sum_i / total, jj - sum_j * sum_j / total
            # Rounding leaves a trace of variance in a margin that has only one level.
            if min(spread_i, spread_j) > 1e-13 * (ii + jj):
                found[k, 1] = (ij - sum_i * sum_j / total) / math.sqrt(spread_i * spread_j)
            found[k, 0], found[k, 3] = contrast / total, homogeneity / total
            found[k, 2] = energy / (total * total)


def _haralick(counts: np.ndarray) -> np.ndarray:
    from mahotas.features.texture import haralick_features

    symmetric = counts + counts.swapaxes(1, 2)
    has_pairs = symmetric.any(axis=(1, 2))
    found = np.zeros((len(counts), len(STATISTICS["haralick"])))
    if has_pairs.any():
        found[has_pairs, :-1] = haralick_features(symmetric[has_pairs], use_x_minus_y_variance=True)
    margins = symmetric.sum(axis=2)
    # mahotas gives a flat region a correlation of 1.
    found[np.count_nonzero(margins, axis=1) == 1, STATISTICS["haralick"].index("correlation")] = 0
    # Its fourteenth is not Haralick's. The square of this matrix has the eigenvalues of his Q.
    normalized = divide_or_zero(symmetric, np.sqrt(margins[:, :, None] * margins[:, None, :]))
    found[:, -1] = np.sort(np.abs(np.linalg.eigvalsh(normalized)))[:, -2]
    return found
