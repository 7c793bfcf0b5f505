"""A coarse gradient Hough transform that favours circles around texture."""

import cv2
import numba
import numpy as np

_CELLS_PER_RADIUS = 5
# Large circles have votes to spare, so they hear only some of the edges.
_EVERY_VOTER_UP_TO = 9


def hough_peaks(
    dx: np.ndarray, dy: np.ndarray, texture: np.ndarray, radii: np.ndarray, n_peaks: int
) -> np.ndarray:
    """The best circles, at most one of each radius, as rows (x, y, radius).

    Gradients longer than 0.5 vote, in both directions. ``texture`` lies between 0 and 1.
    """
    every, third, sums = _voters(dx, dy, 1), _voters(dx, dy, 3), cv2.integral(texture)
    best = [(0.0, 0.0, 0.0, 0.0)] * n_peaks
    # Largest first: their scores let the many small circles be dismissed by their votes alone.
    for radius in radii[::-1].tolist():
        voters, weight = (every, 1) if radius <= _EVERY_VOTER_UP_TO else (third, 3)
        best = sorted([*best, (*_peak(voters, weight, sums, radius, best[0][0]), radius)])[1:]
    return np.array([circle for score, *circle in best if score > 0]).reshape(-1, 3)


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
def _peak(
    voters: np.ndarray, weight: int, sums: np.ndarray, radius: float, to_beat: float
) -> tuple[float, float, float]:
    """The score and the centre of the best circle of one radius; the score is 0 if it loses."""
    # Cells grow with the radius, so that an oval still gathers its votes in one place.
    cell = max(radius / _CELLS_PER_RADIUS, 2.0)
    rows, columns = int((sums.shape[0] - 1) / cell) + 1, int((sums.shape[1] - 1) / cell) + 1
    votes = np.zeros((rows, columns), np.float32)
    per_pixel, reach = np.float32(1 / cell), np.float32(radius / cell)
    for i in range(len(voters)):
        for step in (-reach, reach):
            u = voters[i, 0] * per_pixel + step * voters[i, 2]
            v = voters[i, 1] * per_pixel + step * voters[i, 3]
            if (u >= 0) & (u < columns) & (v >= 0) & (v < rows):
                votes[np.uint32(v), np.uint32(u)] += voters[i, 4]
    peak = (0.0, 0.0, 0.0)
    for row in range(1, rows):
        above, below = votes[row - 1], votes[row]
        for column in range(1, columns):
            support = weight * (
                above[column - 1] + above[column] + below[column - 1] + below[column]
            )
            if support <= to_beat * to_beat:
                continue
            x, y = column * cell, row * cell
            inner, inner_area = _box_sum(sums, x, y, 0.8 * radius)
            near, near_area = _box_sum(sums, x, y, 1.1 * radius)
            far, far_area = _box_sum(sums, x, y, 1.5 * radius)
            contrast = inner / (inner_area + 1) - (far - near) / (far_area - near_area + 1)
            if np.sqrt(support) * contrast > to_beat:
                to_beat = np.sqrt(support) * contrast
                peak = (to_beat, x, y)
    return peak


@numba.njit(cache=True, nogil=True, inline="always")
def _box_sum(sums: np.ndarray, x: float, y: float, half: float) -> tuple[float, int]:
    left, right = max(int(x - half + 1), 0), min(int(x + half + 1), sums.shape[1] - 1)
    top, bottom = max(int(y - half + 1), 0), min(int(y + half + 1), sums.shape[0] - 1)
    total = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
    return total, (right - left) * (bottom - top)
