"""A coarse gradient Hough transform that favours circles around texture."""

import cv2
import numba
import numpy as np

_CELLS_PER_RADIUS = 5
# Large circles have votes to spare, so they hear only some of the edges.
_EVERY_VOTER_UP_TO = 9


def hough_peaks(
    dx: np.ndarray, dy: np.ndarray, texture: np.ndarray, radii: np.ndarray
) -> np.ndarray:
    """For each radius the best centre and its score, as (x, y, score).

    Gradients longer than 0.5 vote, in both directions. ``texture`` lies between 0 and 1.
    """
    return _peaks(_voters(dx, dy, 1), _voters(dx, dy, 3), cv2.integral(texture), radii)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _voters(dx: np.ndarray, dy: np.ndarray, stride: int) -> np.ndarray:
    """One row per edge pixel on every ``stride``-th diagonal: x, y, unit gradient, weight."""
    voters = np.empty((dx.size, 5), np.float32)
    count = 0
    for y in range(dx.shape[0]):
        for x in range(y % stride, dx.shape[1], stride):
            squared = dx[y, x] ** 2 + dy[y, x] ** 2
            if squared > 0.25:
                length = np.sqrt(squared)
                voters[count, 0], voters[count, 1] = x, y
                voters[count, 2], voters[count, 3] = dx[y, x] / length, dy[y, x] / length
                voters[count, 4] = squared
                count += 1
    return voters[:count]


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _peaks(every: np.ndarray, third: np.ndarray, sums: np.ndarray, radii: np.ndarray) -> np.ndarray:
    height, width = sums.shape[0] - 1, sums.shape[1] - 1
    peaks = np.zeros((len(radii), 3))
    for k, radius in enumerate(radii):
        # Cells grow with the radius, so that an oval still gathers its votes in one place.
        cell = max(radius / _CELLS_PER_RADIUS, 2.0)
        rows, columns = int(height / cell) + 1, int(width / cell) + 1
        votes = np.zeros((rows, columns), np.float32)
        stride, heard = (1, every) if radius <= _EVERY_VOTER_UP_TO else (3, third)
        for i in range(len(heard)):
            for reach in (-radius, radius):
                u = (heard[i, 0] + reach * heard[i, 2]) / cell
                v = (heard[i, 1] + reach * heard[i, 3]) / cell
                if 0 <= u < columns and 0 <= v < rows:
                    votes[np.uint32(v), np.uint32(u)] += heard[i, 4]
        best = 0.0
        for row in range(1, rows):
            for column in range(1, columns):
                support = votes[row - 1, column - 1] + votes[row - 1, column]
                support = stride * (support + votes[row, column - 1] + votes[row, column])
                if support <= best * best:
                    continue
                x, y = column * cell, row * cell
                inner, inner_area = _box_sum(sums, x, y, 0.8 * radius)
                near, near_area = _box_sum(sums, x, y, 1.1 * radius)
                far, far_area = _box_sum(sums, x, y, 1.5 * radius)
                contrast = inner / (inner_area + 1) - (far - near) / (far_area - near_area + 1)
                if np.sqrt(support) * contrast > best:
                    best = np.sqrt(support) * contrast
                    peaks[k, 0], peaks[k, 1], peaks[k, 2] = x, y, best
    return peaks


@numba.njit(cache=True, nogil=True, inline="always")
def _box_sum(sums: np.ndarray, x: float, y: float, half: float) -> tuple[float, int]:
    left, right = max(int(x - half + 1), 0), min(int(x + half + 1), sums.shape[1] - 1)
    top, bottom = max(int(y - half + 1), 0), min(int(y + half + 1), sums.shape[0] - 1)
    total = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
    return total, (right - left) * (bottom - top)
