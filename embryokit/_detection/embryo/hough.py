"""A coarse gradient Hough transform that favours circles around texture."""

import math

import cv2
import numpy as np

from ..._imaging.kernels import kernel

_CELLS_PER_RADIUS = 5
# Large circles have votes to spare, so they hear only some of the edges.
_EVERY_VOTER_UP_TO = 9


def hough_peaks(
    dx: np.ndarray, dy: np.ndarray, texture: np.ndarray, radii: np.ndarray, n_peaks: int
) -> list[list[float]]:
    """The best circles, at most one of each radius, as (x, y, radius).

    Gradients longer than 0.5 vote, in both directions. ``texture`` lies between 0 and 1.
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
        wanted = 1 if radii[i] <= _EVERY_VOTER_UP_TO else 3
        if stride != wanted:
            stride, n_voters = wanted, _list_voters(dx, dy, wanted, voters)
        # Cells grow with the radius, so that an oval still gathers its votes in one place.
        cell = max(radii[i] / _CELLS_PER_RADIUS, 2.0)
        votes = _vote(voters, n_voters, dx.shape, cell, radii[i])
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
            count += along * along + down * down > np.float32(0.25)
    for i in range(count):
        voters[4, i] = voters[2, i] * voters[2, i] + voters[3, i] * voters[3, i]
        voters[2, i] /= math.sqrt(voters[4, i])
        voters[3, i] /= math.sqrt(voters[4, i])
    return count


@kernel
def _vote(
    voters: np.ndarray, n_voters: int, shape: tuple[int, int], cell: float, radius: float
) -> np.ndarray:
    """The votes in each cell, above a spare row for those that miss the image."""
    rows, columns = int(shape[0] / cell) + 1, int(shape[1] / cell) + 1
    votes = np.empty((rows + 1, columns), np.float32)
    tally, chosen = votes.ravel(), np.empty((2, n_voters), np.int32)
    for i in range(len(tally)):
        tally[i] = 0
    per_pixel, height, width = np.float32(1 / cell), np.float32(rows), np.float32(columns)
    for side in range(2):
        step = np.float32((2 * side - 1) * radius / cell)
        for i in range(n_voters):
            u = voters[0, i] * per_pixel + step * voters[2, i]
            v = voters[1, i] * per_pixel + step * voters[3, i]
            hits = (u >= np.float32(0)) & (u < width) & (v >= np.float32(0)) & (v < height)
            # Misses are spread out, as adding to one cell over and over is slow.
            column = u if hits else voters[0, i] * per_pixel
            chosen[side, i] = np.int32((np.floor(v) if hits else height) * width + np.floor(column))
    for i in range(n_voters):
        weight = voters[4, i]
        tally[np.uint32(chosen[0, i])] += weight
        tally[np.uint32(chosen[1, i])] += weight
    return votes


@kernel
def _peak(
    votes: np.ndarray, weight: int, sums: np.ndarray, cell: float, radius: float, to_beat: float
) -> tuple[float, float, float]:
    """The score and the centre of the best circle of one radius; the score is 0 if it loses."""
    rows, columns = votes.shape[0] - 1, votes.shape[1]
    peak = (0.0, 0.0, 0.0)
    for row in range(1, rows):
        right = votes[row - 1, 0] + votes[row, 0]
        for column in range(1, columns):
            left, right = right, votes[row - 1, column] + votes[row, column]
            support = np.float32(weight) * (left + right)
            if support <= to_beat * to_beat:
                continue
            x, y = column * cell, row * cell
            inner, inner_area = _box_sum(sums, x, y, 0.8 * radius)
            near, near_area = _box_sum(sums, x, y, 1.1 * radius)
            far, far_area = _box_sum(sums, x, y, 1.5 * radius)
            contrast = inner / (inner_area + 1) - (far - near) / (far_area - near_area + 1)
            if math.sqrt(support) * contrast > to_beat:
                to_beat = math.sqrt(support) * contrast
                peak = (to_beat, x, y)
    return peak


@kernel
def _box_sum(sums: np.ndarray, x: float, y: float, half: float) -> tuple[float, int]:
    left, right = max(int(x - half + 1), 0), min(int(x + half + 1), sums.shape[1] - 1)
    top, bottom = max(int(y - half + 1), 0), min(int(y + half + 1), sums.shape[0] - 1)
    total = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
    return total, (right - left) * (bottom - top)
