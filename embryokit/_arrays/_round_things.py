"""Proposing every round thing in a frame, at any size, by the votes of its edges."""

import math

import cv2
import numba
import numpy as np

from ._contrast import quantile
from ._resize import halve

_RADIUS_STEP = 1.2
_VOTING_RADIUS = 11
_LEAST_VOTING_RADIUS = 4
_CELLS_PER_RADIUS = 5
_LEAST_SCORE = 0.6
# cv2.blur sums in double precision, which takes twice as long.
_BOX = np.full(3, 1 / 3, np.float32)


def as_light(image: np.ndarray) -> np.ndarray:
    """As float32, and raised if need be, since no light is negative."""
    light = np.ascontiguousarray(image, np.float32)
    return light - light.min() if image.dtype.kind in "if" and light.min() < 0 else light


class Pyramid:
    """An image as float32, halved again and again."""

    def __init__(self, image: np.ndarray) -> None:
        self.levels = [as_light(image)]
        while min(self.levels[-1].shape) >= 24:
            self.levels.append(halve(self.levels[-1]))

    def level_for(self, radius: float, least: float) -> int:
        """The coarsest level at which ``radius`` still spans ``least`` pixels."""
        return min(max(math.floor(math.log2(radius / least)), 0), len(self.levels) - 1)


def propose_circles(pyramid: Pyramid, smallest: float, largest: float) -> np.ndarray:
    """Rows of (x, y, radius, score), best first, whether the circles are dark, bright or rings."""
    finest = pyramid.level_for(smallest, _LEAST_VOTING_RADIUS)
    voters, found = {}, [np.empty((0, 4))]
    for radius in np.exp(np.arange(np.log(smallest), np.log(largest), np.log(_RADIUS_STEP))):
        level = max(pyramid.level_for(radius, _VOTING_RADIUS), finest)
        image, size = pyramid.levels[level], 2**level
        if level not in voters:
            voters[level] = _voters(image)
        peaks = _peaks(*_vote(voters[level], *image.shape, radius / size), radius / size)
        found.append(peaks * (size, size, size, 1) + ((size - 1) / 2, (size - 1) / 2, 0, 0))
    circles = np.concatenate(found)
    # Large ones sooner, as specks are many.
    return _distinct(circles[np.argsort(-circles[:, 3] * circles[:, 2] ** 0.3, kind="stable")])


def _voters(image: np.ndarray) -> np.ndarray:
    smooth = cv2.GaussianBlur(image, (3, 3), 0.6)
    detail = smooth - cv2.blur(smooth, (15, 15))  # uneven light would pass for a wide edge
    dx, dy = (cv2.Scharr(detail, -1, *order, scale=1 / 32) for order in ((1, 0), (0, 1)))
    xx, yy, xy = (
        cv2.sepFilter2D(product, -1, _BOX, _BOX) for product in (dx * dx, dy * dy, dx * dy)
    )
    noise = math.sqrt(quantile(xx[::5, ::5] + yy[::5, ::5], 0.2))
    floor = max(2.5 * noise, 0.002 * quantile(np.abs(image[::8, ::8]), 0.9), 1e-12)
    return _lines(xx, yy, xy, floor**2)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _lines(xx: np.ndarray, yy: np.ndarray, xy: np.ndarray, floor: float) -> np.ndarray:
    """Rows of x, y, unit normal and weight, where the structure tensor shows a line or an edge."""
    voters = np.empty((xx.size, 5), np.float32)
    count = 0
    for y in range(xx.shape[0]):
        for x in range(xx.shape[1]):
            energy = xx[y, x] + yy[y, x]
            if energy < floor:
                continue
            level, slanted = xx[y, x] - yy[y, x], 2 * xy[y, x]
            spread = math.sqrt(level**2 + slanted**2)
            if spread < 0.55 * energy:
                continue
            cos = min(max(level / spread, -1.0), 1.0)
            strength = math.sqrt(energy)
            voters[count, 0], voters[count, 1] = x, y
            voters[count, 2] = math.sqrt((1 + cos) / 2)
            voters[count, 3] = math.copysign(math.sqrt((1 - cos) / 2), slanted)
            voters[count, 4] = (spread / energy) ** 2 * strength / (strength + 2 * math.sqrt(floor))
            count += 1
    return voters[:count]


@numba.njit(cache=True, nogil=True, fastmath=True)
def _vote(voters: np.ndarray, height: int, width: int, radius: float) -> tuple[np.ndarray, float]:
    """A coarse grid of the votes for centres at ``radius``, and the side of its cells."""
    cell = max(radius / _CELLS_PER_RADIUS, 1.5)
    rows, columns = int(height / cell) + 1, int(width / cell) + 1
    # The sum of the votes, and the first and second harmonics of the directions they came from.
    votes = np.zeros((rows, columns, 5), np.float32)
    per_pixel, reach = 1 / cell, radius / cell
    for i in range(len(voters)):
        x, y, cos, sin, weight = (
            voters[i, 0],
            voters[i, 1],
            voters[i, 2],
            voters[i, 3],
            voters[i, 4],
        )
        for side in (-1, 1):
            u, v = x * per_pixel + side * reach * cos, y * per_pixel + side * reach * sin
            if 0 <= u < columns and 0 <= v < rows:
                row, column = int(v), int(u)
                votes[row, column, 0] += weight
                votes[row, column, 1] += side * weight * cos
                votes[row, column, 2] += side * weight * sin
                votes[row, column, 3] += weight * (cos * cos - sin * sin)
                votes[row, column, 4] += weight * 2 * cos * sin
    return votes, cell


@numba.njit(cache=True, nogil=True, fastmath=True)
def _peaks(votes: np.ndarray, cell: float, radius: float) -> np.ndarray:
    """Rows of x, y, radius and score for the centres that get votes from all sides."""
    rows, columns, _ = votes.shape
    scores, around = np.zeros((rows, columns), np.float32), np.empty(5, np.float32)
    circumference = 2 * math.pi * radius
    stacked, least = np.empty(columns, np.float32), _LEAST_SCORE * circumference
    for row in range(1, rows - 1):
        for column in range(columns):
            stacked[column] = votes[row - 1, column, 0] + votes[row, column, 0]
            stacked[column] += votes[row + 1, column, 0]
        for column in range(1, columns - 1):
            if stacked[column - 1] + stacked[column] + stacked[column + 1] < least:
                continue
            for k in range(5):
                around[k] = 0
                for r in range(row - 1, row + 2):
                    around[k] += votes[r, column - 1, k] + votes[r, column, k]
                    around[k] += votes[r, column + 1, k]
            lopsided = math.hypot(around[1], around[2]) + 0.5 * math.hypot(around[3], around[4])
            scores[row, column] = (around[0] - lopsided) / circumference
    peaks, count = np.empty((scores.size, 4)), 0
    for row in range(1, rows - 1):
        for column in range(1, columns - 1):
            score = np.float64(scores[row, column])
            if (
                score > _LEAST_SCORE
                and score == scores[row - 1 : row + 2, column - 1 : column + 2].max()
            ):
                peaks[count] = (column + 0.5) * cell, (row + 0.5) * cell, radius, score
                count += 1
    return peaks[:count]


@numba.njit(cache=True, nogil=True)
def _distinct(circles: np.ndarray) -> np.ndarray:
    """Drop each circle that nearly repeats an earlier one."""
    kept = np.ones(len(circles), np.bool_)
    for i in range(len(circles)):
        for j in range(i):
            ratio = circles[i, 2] / circles[j, 2]
            apart = math.hypot(circles[i, 0] - circles[j, 0], circles[i, 1] - circles[j, 1])
            if kept[j] and 0.8 < ratio < 1.25 and apart < 0.4 * circles[j, 2]:
                kept[i] = False
                break
    return circles[kept]
