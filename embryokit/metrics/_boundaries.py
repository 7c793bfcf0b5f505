"""How many border pixels of each region lie near the same region's border in another map."""

import numpy as np

from .._compiling import compiled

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
    reaches = _reaches(min(tolerance, float(np.hypot(*truth.shape))))
    # With a margin, so that no step leads from one row or value into the next.
    shape = n_values, *(side + len(reaches) for side in truth.shape)
    true, found = (_border_places(mask, truth, shape) for mask in (truth, predicted))
    near_found, near_true = (
        _near(*pair, reaches, shape[2]) for pair in ((true, found), (found, true))
    )
    recalled, n_true, precise, n_found = (
        np.bincount(places // (shape[1] * shape[2]), minlength=n_values)
        for places in (near_found, true, near_true, found)
    )
    recall, precision = recalled / np.maximum(n_true, 1), precise / np.maximum(n_found, 1)
    f1 = 2 * precision * recall / np.where(recalled > 0, precision + recall, 1)
    return np.where(n_true + n_found > 0, f1, np.nan)


def _reaches(distance: float) -> np.ndarray:
    """For 0, 1, ... rows away, the most columns away that are nearer than ``distance``."""
    steps = np.arange(np.ceil(distance))
    return np.count_nonzero(np.hypot(steps[:, None], steps) < distance, axis=1) - 1


def _border_places(mask: np.ndarray, truth: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The sorted flat positions of the border pixels in an array of (values, rows, columns)."""
    pixels = np.flatnonzero(_borders(mask, truth))
    rows, columns = np.divmod(pixels, mask.shape[1])
    return np.sort(np.ravel_multi_index((mask.take(pixels), rows, columns), shape))


@compiled()
def _borders(mask: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Where a labelled pixel touches another value or the frame."""
    height, width = mask.shape
    borders = truth >= 0
    for y in range(1, height - 1):
        for x in range(1, width - 1):
            value = mask[y, x]
            borders[y, x] &= (
                ((mask[y - 1, x] != value) & (truth[y - 1, x] >= 0))
                | ((mask[y + 1, x] != value) & (truth[y + 1, x] >= 0))
                | ((mask[y, x - 1] != value) & (truth[y, x - 1] >= 0))
                | ((mask[y, x + 1] != value) & (truth[y, x + 1] >= 0))
            )
    return borders


@compiled()
def _near(places: np.ndarray, others: np.ndarray, reaches: np.ndarray, stride: int) -> np.ndarray:
    """The sorted places that have one of the sorted others within reach: a merge for each row."""
    is_near = np.zeros(len(places), np.bool_)
    for rows in range(1 - len(reaches), len(reaches)):
        reach, other = reaches[abs(rows)], 0
        for i in range(len(places)):
            middle = places[i] + rows * stride
            while other < len(others) and others[other] < middle - reach:
                other += 1
            if other < len(others) and others[other] <= middle + reach:
                is_near[i] = True
    return places[is_near]
