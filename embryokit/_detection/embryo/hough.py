"""A coarse gradient Hough transform that favours circles around texture."""

import math

import cv2
import numpy as np

from ..._imaging.kernels import kernel
from ..._imaging.votes import CELLS_PER_RADIUS, vote_for_centres

# Larger circles than this have votes to spare, so only every third edge pixel votes for them.
_MAX_DENSE_RADIUS = 9
# The gradient's length saturates at 1, and is below this in plain medium.
_MIN_GRADIENT = 0.5
# Half the sides, in radii, of the square inside a circle and of the frame around it.
_INNER_BOX, _NEAR_BOX, _FAR_BOX = 0.8, 1.1, 1.5


def hough_peaks(
    dx: np.ndarray, dy: np.ndarray, texture: np.ndarray, radii: np.ndarray, n_peaks: int
) -> list[list[float]]:
    """Return the best circles, at most one of each radius, as (x, y, radius).

    Strong gradients vote, in both directions. ``texture`` lies between 0 and 1.
    """
    peaks = _best_peaks(dx, dy, cv2.integral(texture), radii, np.zeros((n_peaks, 4)))
    return [circle for score, *circle in sorted(peaks.tolist()) if score > 0]


@kernel
def _best_peaks(
    dx: np.ndarray, dy: np.ndarray, sums: np.ndarray, radii: np.ndarray, best: np.ndarray
) -> np.ndarray:
    """Fill the zeros of ``best`` with rows (score, x, y, radius)."""
    weakest = stride = n_voters = 0
    voters = np.empty((5, dx.size), np.float32)
    # Largest first: their scores let the many small circles be dismissed by their votes alone.
    for i in range(len(radii) - 1, -1, -1):
        wanted = 1 if radii[i] <= _MAX_DENSE_RADIUS else 3
        if stride != wanted:
            stride, n_voters = wanted, _list_voters(dx, dy, wanted, voters)
        cell = max(radii[i] / CELLS_PER_RADIUS, 2.0)
        votes, _ = vote_for_centres(voters, n_voters, dx.shape, cell, radii[i])
        score, x, y = _peak(votes, stride, sums, cell, radii[i], best[weakest, 0])
        if score > 0:
            best[weakest, 0], best[weakest, 1], best[weakest, 2] = score, x, y
            best[weakest, 3] = radii[i]
        for other in range(len(best)):
            if best[other, 0] < best[weakest, 0]:
                weakest = other
    return best


@kernel
def _list_voters(dx: np.ndarray, dy: np.ndarray, stride: int, voters: np.ndarray) -> int:
    """Count the edge pixels on every ``stride``-th diagonal, and make each a column of ``voters``.

    The rows are x, y, the unit gradient and the weight.
    """
    height, width = dx.shape
    count = 0
    for y in range(height):
        for x in range(y % stride, width, stride):
            at, along, down = np.uint64(count), dx[y, np.uint64(x)], dy[y, np.uint64(x)]
            voters[0, at], voters[1, at], voters[2, at], voters[3, at] = x, y, along, down
            count += along * along + down * down > np.float32(_MIN_GRADIENT**2)
    for i in range(count):
        voters[4, i] = voters[2, i] * voters[2, i] + voters[3, i] * voters[3, i]
        voters[2, i] /= math.sqrt(voters[4, i])
        voters[3, i] /= math.sqrt(voters[4, i])
    return count


@kernel
def _peak(
    votes: np.ndarray, weight: int, sums: np.ndarray, cell: float, radius: float, min_score: float
) -> tuple[float, float, float]:
    """Return (score, x, y) of the best circle of one radius, or zeros if below ``min_score``."""
    rows, columns = votes.shape[0] - 1, votes.shape[1]
    peak = (0.0, 0.0, 0.0)
    for row in range(1, rows):
        right = votes[row - 1, 0] + votes[row, 0]
        for column in range(1, columns):
            left, right = right, votes[row - 1, column] + votes[row, column]
            support = np.float32(weight) * (left + right)
            if support <= min_score * min_score:
                continue
            x, y = column * cell, row * cell
            inner, inner_area = _box_sum(sums, x, y, _INNER_BOX * radius)
            near, near_area = _box_sum(sums, x, y, _NEAR_BOX * radius)
            far, far_area = _box_sum(sums, x, y, _FAR_BOX * radius)
            contrast = inner / (inner_area + 1) - (far - near) / (far_area - near_area + 1)
            if math.sqrt(support) * contrast > min_score:
                min_score = math.sqrt(support) * contrast
                peak = (min_score, x, y)
    return peak


@kernel
def _box_sum(sums: np.ndarray, x: float, y: float, half: float) -> tuple[float, int]:
    left, right = max(int(x - half + 1), 0), min(int(x + half + 1), sums.shape[1] - 1)
    top, bottom = max(int(y - half + 1), 0), min(int(y + half + 1), sums.shape[0] - 1)
    total = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
    return total, (right - left) * (bottom - top)
