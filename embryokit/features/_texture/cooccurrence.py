"""Counting pairs of grey levels."""

from collections.abc import Sequence
from numbers import Integral

import cv2
import numpy as np
from sklearn.utils import check_scalar

from ..._compiling import compiled
from ..._validation import check_option
from .._patch import Patch, cut_patch

ANGLES = (0, 45, 90, 135)

# A square's code is a uint16. Those of zone 0 are free to mark other squares: 0 is outside.
_MAX_SQUARES = 2**16
_BY_PAIRS = np.uint16(1)
# Neighbours often have one code. With a tally each, they need not wait for one another.
_N_TALLIES = 4


def cooccurrence_matrix(
    image: np.ndarray,
    mask: np.ndarray | None = None,
    *,
    levels: int = 8,
    distance: int = 1,
    angle: int = 0,
    limits: tuple[float, float] = (0, 255),
) -> np.ndarray:
    """Count pairs of grey levels inside a region, as MATLAB's ``graycomatrix``.

    Parameters
    ----------
    image : ndarray of shape (H, W)
        Grey pixels of any depth.
    mask : ndarray of shape (H, W), optional
        True in the region, where both pixels of a pair must lie. By default the whole image.
    levels : int, default=8
        How many grey levels to tell apart, from 2 to 256.
    distance : int, default=1
        Rows or columns, or both, from the first pixel of a pair to the second.
    angle : {0, 45, 90, 135}, default=0
        The direction of that step in degrees, anticlockwise from the right.
    limits : (float, float), default=(0, 255)
        The greys that the levels span, with white at 255.

    Returns
    -------
    ndarray of shape (levels, levels)
        Counts, with the first pixel's level as the row.

    Examples
    --------
    >>> import numpy as np
    >>> cooccurrence_matrix(np.array([[0, 0, 255, 255]], np.uint8), levels=2)
    array([[1, 1],
           [0, 1]])
    """
    check_scalar(distance, "distance", Integral, min_val=1)
    check_option(angle, "angle", ANGLES)
    check_levels(levels)
    if not limits[0] < limits[1]:
        raise ValueError(f"limits must be (low, high) with low < high; got {limits!r}.")
    counts = count_pairs(cut_patch(image, mask), levels, [distance], limits)
    return counts[0, 0, ANGLES.index(angle)]


def check_levels(levels: int) -> None:
    check_scalar(levels, "levels", Integral, min_val=2, max_val=256)


def count_pairs(
    patch: Patch, levels: int, distances: Sequence[int], limits: tuple[float, float] = (0, 255)
) -> np.ndarray:
    """Count pairs by zone, distance, angle and both levels. A pair belongs to its outer zone."""
    grey = _quantize(patch.pixels, int(levels), *limits)
    counts = np.zeros((len(distances), patch.n_zones + 1, len(ANGLES), levels, levels), np.int64)
    for pairs, step in zip(counts, map(int, distances), strict=True):
        if step < max(grey.shape):
            padding = (0, step, 0, step, cv2.BORDER_CONSTANT)
            _count(*(cv2.copyMakeBorder(a, *padding) for a in (grey, patch.zones)), step, pairs)
    return counts[:, 1:].swapaxes(0, 1)


def _quantize(pixels: np.ndarray, levels: int, low: float, high: float) -> np.ndarray:
    if (low, high) == (0, 255) and 256 % levels == 0:
        # The same levels as the table's, several times faster.
        return pixels // np.uint8(256 // levels)
    table = (levels * (np.arange(256) - low) / (high - low)).clip(0, levels - 1)
    return cv2.LUT(pixels, table.astype(np.uint8))


@compiled()
def _count(grey: np.ndarray, zone: np.ndarray, step: int, pairs: np.ndarray) -> None:
    """Visit each square of pixels ``a b / c d``, whose pairs ab, cb, ca and da are the angles.

    A square within one zone is counted once, as a whole, and split into its pairs at the end.
    """
    height, width = grey.shape[0] - step, grey.shape[1] - step
    n_zones, _, levels, _ = pairs.shape
    by_squares = n_zones * levels**4 <= _MAX_SQUARES
    squares = np.zeros((n_zones * levels**4 if by_squares else 0, _N_TALLIES), np.uint32)
    codes = np.empty(width, np.uint16)
    for y in range(height):
        a, b, c, d = grey[y], grey[y, step:], grey[y + step], grey[y + step, step:]
        za, zb, zc, zd = zone[y], zone[y, step:], zone[y + step], zone[y + step, step:]
        for x in range(width):
            is_whole = (za[x] == zb[x]) & (za[x] == zc[x]) & (za[x] == zd[x]) & by_squares
            code = (((za[x] * levels + a[x]) * levels + b[x]) * levels + c[x]) * levels + d[x]
            marked = np.uint16(code) if is_whole else _BY_PAIRS
            codes[x] = marked if za[x] | zb[x] else np.uint16(0)
        for x in range(width):
            code = codes[x]
            if code > _BY_PAIRS:
                squares[code, x % _N_TALLIES] += 1
            elif code == _BY_PAIRS:
                pairs[min(za[x], zb[x]), 0, a[x], b[x]] += 1
                pairs[min(zc[x], zb[x]), 1, c[x], b[x]] += 1
                pairs[min(zc[x], za[x]), 2, c[x], a[x]] += 1
                pairs[min(zd[x], za[x]), 3, d[x], a[x]] += 1

    if by_squares:
        code = levels**4
        for z, i, j, k in np.ndindex(n_zones - 1, levels, levels, levels):
            total = 0
            for m in range(levels):
                count = 0
                for tally in range(_N_TALLIES):
                    count += squares[np.uint64(code + m), tally]
                total += count
                pairs[z + 1, 3, m, i] += count
            pairs[z + 1, 0, i, j] += total
            pairs[z + 1, 1, k, j] += total
            pairs[z + 1, 2, k, i] += total
            code += levels
