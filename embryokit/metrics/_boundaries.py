"""How many border pixels of each region lie near the same region's border in another map."""

from functools import lru_cache

import numpy as np
from numba import njit

_TOLERANCE_PER_DIAGONAL = 0.0075


def boundary_f1_by_value(
    truth: np.ndarray, predicted: np.ndarray, n_values: int, tolerance: float | None
) -> np.ndarray:
    """The boundary F1 of each value of two int16 masks, NaN where neither has a border.

    Pixels that are -1 in ``truth`` are no border and make none, in either mask.
    """
    if tolerance is None:
        tolerance = _TOLERANCE_PER_DIAGONAL * float(np.hypot(*truth.shape))
    if not tolerance > 0:
        raise ValueError(f"tolerance must be a positive number of pixels; got {tolerance}.")
    steps = _steps_within(min(tolerance, float(np.hypot(*truth.shape))))
    true_borders, found_borders = _borders(truth, truth), _borders(predicted, truth)
    recalled, n_true = _count_matches(true_borders, found_borders, steps, n_values)
    precise, n_found = _count_matches(found_borders, true_borders, steps, n_values)
    recall, precision = recalled / np.maximum(n_true, 1), precise / np.maximum(n_found, 1)
    f1 = 2 * precision * recall / np.where(recalled > 0, precision + recall, 1)
    return np.where(n_true + n_found > 0, f1, np.nan)


@lru_cache(maxsize=8)
def _steps_within(distance: float) -> np.ndarray:
    """The (row, column) steps that are shorter than ``distance``, shortest first."""
    reach = int(distance)
    steps = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1).T
    lengths = np.hypot(*steps.T)
    return steps[np.argsort(lengths)[: np.count_nonzero(lengths < distance)]]


@njit(cache=True, nogil=True)
def _borders(mask: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Each pixel's value where it touches another value or the frame, and -1 elsewhere."""
    height, width = mask.shape
    borders = mask.copy()
    for y in range(1, height - 1):
        for x in range(1, width - 1):
            value = mask[y, x]
            differs = (
                ((mask[y - 1, x] != value) & (truth[y - 1, x] >= 0))
                | ((mask[y + 1, x] != value) & (truth[y + 1, x] >= 0))
                | ((mask[y, x - 1] != value) & (truth[y, x - 1] >= 0))
                | ((mask[y, x + 1] != value) & (truth[y, x + 1] >= 0))
            )
            borders[y, x] = value if differs else -1
    for y in range(height):
        for x in range(width):
            borders[y, x] = borders[y, x] if truth[y, x] >= 0 else -1
    return borders


@njit(cache=True, nogil=True)
def _count_matches(
    borders: np.ndarray, others: np.ndarray, steps: np.ndarray, n_values: int
) -> tuple[np.ndarray, np.ndarray]:
    height, width = borders.shape
    matched, total = np.zeros(n_values, np.int64), np.zeros(n_values, np.int64)
    for y in range(height):
        for x in range(width):
            value = borders[y, x]
            if value < 0:
                continue
            total[value] += 1
            for step in range(len(steps)):
                row, column = y + steps[step, 0], x + steps[step, 1]
                if 0 <= row < height and 0 <= column < width and others[row, column] == value:
                    matched[value] += 1
                    break
    return matched, total
