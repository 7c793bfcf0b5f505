"""Counting pairs of grey levels."""

from collections.abc import Sequence
from numbers import Integral

import cv2
import numba
import numpy as np
from sklearn.utils import check_scalar

from ._patch import Patch, cut_patch

# Neighbouring pixels mostly fall in one bin, and each count would wait for the last.
_LANES = 4


def cooccurrence_matrix(
    image: np.ndarray,
    mask: np.ndarray | None = None,
    *,
    levels: int = 8,
    offset: tuple[int, int] = (0, 1),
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
    offset : (int, int), default=(0, 1)
        Rows down and columns right from the first pixel of a pair to the second.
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
    if np.shape(offset) != (2,) or np.asarray(offset).dtype.kind not in "iu":
        raise ValueError(f"offset must be two whole numbers (rows, columns); got {offset!r}.")
    return count_pairs(cut_patch(image, mask), levels, [offset], limits)[0, 0]


def count_pairs(
    patch: Patch,
    levels: int,
    offsets: Sequence[tuple[int, int]],
    limits: tuple[float, float] = (0, 255),
) -> np.ndarray:
    """Counts of shape (zones, offsets, levels, levels). A pair belongs to its outer zone."""
    check_scalar(levels, "levels", Integral, min_val=2, max_val=256)
    low, high = limits
    if not low < high:
        raise ValueError(f"limits must be (low, high) with low < high; got {limits!r}.")
    table = (levels * (np.arange(256) - low) / (high - low)).clip(0, levels - 1).astype(np.uint8)
    quantized = cv2.LUT(patch.pixels, table)
    counts = np.zeros((len(offsets), patch.n_zones + 1, levels, levels, _LANES), np.uint32)
    for bins, (down, right) in zip(counts, offsets, strict=True):
        _count(quantized, patch.zones, int(down), int(right), int(levels), bins.reshape(-1))
    return (counts[:, 1:] @ np.ones(_LANES, np.int64)).swapaxes(0, 1)


@numba.njit(cache=True, nogil=True)
def _count(
    grey: np.ndarray, zones: np.ndarray, down: int, right: int, levels: int, bins: np.ndarray
) -> None:
    height, width = grey.shape
    length, start = max(width - abs(right), 0), max(-right, 0)
    codes = np.empty(length, np.uint32)
    for y in range(max(-down, 0), height - max(down, 0)):
        first, second = grey[y, start:], grey[y + down, start + right :]
        first_zone, second_zone = zones[y, start:], zones[y + down, start + right :]
        # Two loops, so that the first is vectorized.
        for x in range(length):
            zone = min(first_zone[x], second_zone[x])
            codes[x] = ((zone * levels + first[x]) * levels + second[x]) * _LANES + x % _LANES
        for x in range(length):
            bins[codes[x]] += 1
