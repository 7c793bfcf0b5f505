"""Proposing every round thing in a frame, at any size, by the votes of its edges."""

import math

import cv2
import numpy as np

from ..._imaging.contrast import quantile
from ..._imaging.kernels import kernel
from ..._imaging.resize import halve
from ..._imaging.structure import UNIT_ENERGY, gradient_products

_RADIUS_STEP = 1.2
_VOTING_RADIUS = 11
_MIN_VOTING_RADIUS = 4
_CELLS_PER_RADIUS = 5
_MIN_SCORE = 0.6


def as_light(image: np.ndarray) -> np.ndarray:
    """As float32, and raised if need be, since no light is negative."""
    light = np.ascontiguousarray(image, np.float32)
    return light - light.min() if image.dtype.kind in "if" and light.min() < 0 else light


class Pyramid:
    """An image as float32, halved again and again. The full size may stay uint8."""

    def __init__(self, image: np.ndarray) -> None:
        if image.dtype == np.uint8:
            full = np.ascontiguousarray(image)
            self.levels = [full, _halve_to_float(full)]
        else:
            self.levels = [light := as_light(image), halve(light)]
        while min(self.levels[-1].shape) >= 24:
            self.levels.append(halve(self.levels[-1]))

    def level_for(self, radius: float, least: float) -> int:
        """The coarsest level at which ``radius`` still spans ``least`` pixels."""
        return min(max(math.floor(math.log2(radius / least)), 0), len(self.levels) - 1)


@kernel
def _halve_to_float(image: np.ndarray) -> np.ndarray:
    """Converting a large frame first would take longer than finding its oocytes."""
    halved = np.empty((image.shape[0] // 2, image.shape[1] // 2), np.float32)
    for y in range(len(halved)):
        upper, lower = image[2 * y], image[2 * y + 1]
        for x in range(halved.shape[1]):
            total = upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1]
            halved[y, x] = np.float32(np.int32(total)) * np.float32(0.25)
    return halved


def propose_circles(pyramid: Pyramid, smallest: float, largest: float) -> np.ndarray:
    """Rows of (x, y, radius, score), best first, whether the circles are dark, bright or rings."""
    finest = pyramid.level_for(smallest, _MIN_VOTING_RADIUS)
    voters, found = {}, []
    for radius in np.exp(
        np.arange(np.log(smallest), np.log(largest), np.log(_RADIUS_STEP))
    ).tolist():
        level = max(pyramid.level_for(radius, _VOTING_RADIUS), finest)
        image, size = pyramid.levels[level], 2**level
        if level not in voters:
            voters[level] = _voters(image)
        reach = radius / size
        cell = max(reach / _CELLS_PER_RADIUS, 1.5)
        grid = (int(side / cell) + 1 for side in image.shape)
        peaks = _peaks(*_vote(voters[level], *grid, cell, reach), 2 * math.pi * reach)
        step, origin = cell * size, (cell * size + size - 1) / 2
        found += [(x * step + origin, y * step + origin, radius, z) for x, y, z in peaks.tolist()]
    circles = np.reshape(found, (-1, 4))
    # Large ones sooner, as specks are many.
    return _distinct(circles[np.argsort(-circles[:, 3] * circles[:, 2] ** 0.3, kind="stable")])


def _voters(image: np.ndarray) -> np.ndarray:
    smooth = cv2.GaussianBlur(image, (3, 3), 0.6)
    smooth -= cv2.blur(smooth, (15, 15))  # uneven light would pass for a wide edge
    xx, yy, xy = (cv2.GaussianBlur(p, (3, 3), 0.55) for p in gradient_products(smooth))
    noise = math.sqrt(quantile(xx[::3, ::3] + yy[::3, ::3], 0.2) / UNIT_ENERGY)
    floor = max(2.5 * noise, 0.002 * quantile(np.abs(image[::8, ::8]), 0.9), 1e-12)
    return _lines(xx, yy, xy, floor**2 * UNIT_ENERGY)


@kernel
def _lines(xx: np.ndarray, yy: np.ndarray, xy: np.ndarray, floor: float) -> np.ndarray:
    """Rows of x, y, unit normal and weight, for the blocks of 2×2 that show a line or an edge."""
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
            strength = 1 / (1 + 2 * math.sqrt(floor / energy))
            voters[count, 0], voters[count, 1] = 2 * x + 0.5, 2 * y + 0.5
            voters[count, 2] = math.sqrt((1 + cos) / 2)
            voters[count, 3] = math.copysign(math.sqrt((1 - cos) / 2), slanted)
            voters[count, 4] = 4 * (spread / energy) ** 2 * strength
            count += 1
    return voters[:count]


@kernel
def _vote(
    voters: np.ndarray, rows: int, columns: int, cell: float, radius: float
) -> tuple[np.ndarray, np.ndarray]:
    """A grid of the votes for centres, and of two harmonics of the directions they came from."""
    votes, harmonics = (
        np.zeros((rows, columns), np.float32),
        np.zeros((rows, columns, 4), np.float32),
    )
    per_pixel, reach = np.float32(1 / cell), np.float32(radius / cell)
    for i in range(len(voters)):
        x, y = voters[i, 0] * per_pixel, voters[i, 1] * per_pixel
        cos, sin, weight = voters[i, 2], voters[i, 3], voters[i, 4]
        for _ in range(2):
            u, v = x + reach * cos, y + reach * sin
            if 0 <= u < columns and 0 <= v < rows:
                row, column = np.uint32(v), np.uint32(u)
                votes[row, column] += weight
                harmonics[row, column, 0] += weight * cos
                harmonics[row, column, 1] += weight * sin
                harmonics[row, column, 2] += weight * (cos * cos - sin * sin)
                harmonics[row, column, 3] += (weight + weight) * cos * sin
            cos, sin = -cos, -sin
    return votes, harmonics


@kernel
def _peaks(votes: np.ndarray, harmonics: np.ndarray, circumference: float) -> np.ndarray:
    """Rows of column, row and score for the centres that get votes from all sides."""
    rows, columns = votes.shape
    scores, peaks, count = np.zeros_like(votes), np.empty((votes.size, 3), np.float32), 0
    stacked, around = np.empty(columns, np.float32), np.empty(4, np.float32)
    least = np.float32(_MIN_SCORE * circumference)
    for row in range(1, rows - 1):
        above, level, below = votes[row - 1], votes[row], votes[row + 1]
        for x in range(columns):
            stacked[x] = above[x] + level[x] + below[x]
        for x in range(columns - 2):
            total = stacked[x] + stacked[x + 1] + stacked[x + 2]
            if total < least:
                continue
            for k in range(4):
                around[k] = 0
                for y in range(row - 1, row + 2):
                    around[k] += (
                        harmonics[y, x, k] + harmonics[y, x + 1, k] + harmonics[y, x + 2, k]
                    )
            total -= np.sqrt(around[0] * around[0] + around[1] * around[1])
            total -= 0.5 * np.sqrt(around[2] * around[2] + around[3] * around[3])
            if total > least:
                scores[row, x + 1] = total / circumference
                peaks[count, 0], peaks[count, 1], peaks[count, 2] = x + 1, row, scores[row, x + 1]
                count += 1
    is_highest = np.ones(count, np.bool_)
    for i in range(count):
        for y in range(int(peaks[i, 1]) - 1, int(peaks[i, 1]) + 2):
            for x in range(int(peaks[i, 0]) - 1, int(peaks[i, 0]) + 2):
                is_highest[i] &= scores[y, x] <= peaks[i, 2]
    return peaks[:count][is_highest]


@kernel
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
