"""Shrinking 8-bit images by averaging, at which OpenCV is slow but for whole factors."""

import math
from functools import lru_cache

import numpy as np

from .kernels import kernel


def shrink_by_area(image: np.ndarray, height: int, width: int) -> np.ndarray:
    """As ``cv2.INTER_AREA``, to within rounding, for a size no larger than the image's."""
    rows, columns = _shares(image.shape[0], height), _shares(image.shape[1], width)
    return _average(np.ascontiguousarray(image), *rows, *columns)


@lru_cache(maxsize=16)
def _shares(n_old: int, n_new: int) -> tuple[np.ndarray, np.ndarray]:
    """For each new pixel: the first old one that counts, and the share of each from there on."""
    ends = np.linspace(0, n_old, n_new + 1)
    n_shares = min(math.ceil(n_old / n_new) + 1, n_old)
    firsts = np.minimum(ends[:-1].astype(int), n_old - n_shares)
    borders = (firsts[:, None] + np.arange(n_shares + 1)).clip(ends[:-1, None], ends[1:, None])
    return firsts.astype(np.uint32), (np.diff(borders) * (n_new / n_old)).T.astype(np.float32, "C")


@kernel
def _average(
    image: np.ndarray, tops: np.ndarray, down: np.ndarray, lefts: np.ndarray, across: np.ndarray
) -> np.ndarray:
    result = np.empty((len(tops), len(lefts)), np.uint8)
    line, totals = np.empty(image.shape[1], np.float32), np.empty(len(lefts), np.float32)
    for y in range(len(tops)):
        for x in range(len(line)):
            line[x] = 0
        for k in range(len(down)):
            row, share = tops[y] + k, down[k, y]
            for x in range(len(line) if share > 0 else 0):
                line[x] += share * np.float32(image[row, x])
        for x in range(len(lefts)):
            totals[x] = 0
        for k in range(len(across)):
            for x in range(len(lefts)):
                totals[x] += across[k, x] * line[np.uint64(lefts[x] + k)]
        for x in range(len(lefts)):
            result[y, x] = np.int32(np.rint(totals[x]))
    return result
