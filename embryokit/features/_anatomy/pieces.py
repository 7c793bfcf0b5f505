"""The pieces of a mask: their hulls and shapes."""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import cv2
import numpy as np
from numba.extending import register_jitable

from ..._imaging.kernels import kernel
from ...exceptions import UnusableImageError

_N_POINTS = 128
_NO_POINTS = np.empty((0, 1, 2), np.int32)
# In pixels. A smaller region has no outline to measure.
_MIN_EMBRYO_AREA = 25
# Of the largest piece's area. Smaller pieces are left out of the hull.
_MAX_SPECK_FRACTION = 0.02


class Hull(NamedTuple):
    """A convex polygon, and the disc that has its centroid and area. Points are (x, y)."""

    border: np.ndarray
    centre: np.ndarray
    radius: float


def hull_of(mask: np.ndarray) -> Hull:
    """Return the convex hull of a uint8 mask, stray specks aside, as evenly spaced points."""
    # This is twice as quick as findContours. It also lists holes, which change no hull.
    found, (border,) = _measure_pieces(
        cv2.findContoursLinkRuns(mask)[0], 1, len(mask), _MAX_SPECK_FRACTION
    )
    if found[0, 1] < _MIN_EMBRYO_AREA:
        raise UnusableImageError("no embryo found")
    moments = cv2.moments(border)
    area = moments["m00"]
    centre = np.array([moments["m10"] / area, moments["m01"] / area])
    return Hull(border, centre, math.sqrt(area / math.pi))


def largest_pieces(masks: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    """Find the largest piece of each uint8 mask (n, H, W). Stacked vertically, none may touch.

    Returns the contours in that tall picture, and for each mask the solidity and circularity of
    its piece: 0 if it encloses nothing.
    """
    n_masks, height, width = masks.shape
    tall = masks.reshape(-1, width)
    contours, _ = cv2.findContours(tall, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    found, _ = _measure_pieces(contours, n_masks, height, 1.0)
    return [contours[int(number) - 1] for number in found[:, 0].tolist() if number], found[:, 2:]


def filled(border: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Return the uint8 mask of a convex polygon."""
    return cv2.fillConvexPoly(np.zeros(shape, np.uint8), np.rint(border).astype(np.int32), 1)


def _measure_pieces(
    contours: Sequence[np.ndarray], n_masks: int, height: int, fraction: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return each mask's largest piece (number from 1, area, solidity, circularity), and a hull.

    The hull also takes in the pieces above ``fraction`` of that area.
    """
    points = np.concatenate([*contours, _NO_POINTS]).reshape(-1, 2)
    starts = np.array([0, *accumulate(map(len, contours))], np.int64)
    found, borders = np.zeros((n_masks, 4)), np.empty((n_masks, _N_POINTS, 2), np.float32)
    ends, corners = np.zeros((n_masks * height, 2), np.int32), np.empty((2 * height, 2), np.int32)
    _measure_contours(points, starts, fraction, ends, corners, found, borders)
    return found, borders


# OpenCV has a call for each step. They are so brief that threads would queue for the GIL.
@kernel
def _measure_contours(
    points: np.ndarray,
    starts: np.ndarray,
    fraction: float,
    ends: np.ndarray,
    corners: np.ndarray,
    found: np.ndarray,
    borders: np.ndarray,
) -> None:
    height = len(ends) // len(found)
    for piece in range(len(starts) - 1):
        area, perimeter = _area_and_perimeter(points, starts[piece], starts[piece + 1])
        mask = points[starts[piece], 1] // height
        if not found[mask, 0] or area > found[mask, 1]:
            found[mask, 0], found[mask, 1] = piece + 1, area
            found[mask, 3] = 4 * math.pi * area / max(perimeter * perimeter, 1.0)
    for piece in range(len(starts) - 1):
        area, _ = _area_and_perimeter(points, starts[piece], starts[piece + 1])
        mask = points[starts[piece], 1] // height
        if found[mask, 0] == piece + 1 or area > fraction * found[mask, 1]:
            for i in range(starts[piece], starts[piece + 1]):
                # Counted from 1, so that 0 marks a row without points.
                x, y = points[i, 0] + 1, points[i, 1]
                ends[y, 0], ends[y, 1] = max(ends[y, 0], x), min(ends[y, 1] or x, x)
    for mask in range(len(found)):
        if found[mask, 1]:
            n = _convex_hull(ends, mask * height, height, corners)
            area, perimeter = _area_and_perimeter(corners, 0, n)
            found[mask, 2] = found[mask, 1] / area
            _space_evenly(corners, n, perimeter / _N_POINTS, borders[mask])


@register_jitable
def _area_and_perimeter(points: np.ndarray, start: int, stop: int) -> tuple[float, float]:
    area, perimeter, before = 0, 0.0, stop - 1
    for i in range(start, stop):
        dx, dy = points[i, 0] - points[before, 0], points[i, 1] - points[before, 1]
        area += points[i, 0] * dy - points[i, 1] * dx
        perimeter, before = perimeter + math.sqrt(dx * dx + dy * dy), i
    return abs(area) / 2, perimeter


@register_jitable
def _convex_hull(ends: np.ndarray, top: int, height: int, corners: np.ndarray) -> int:
    """Write the hull's corners by Andrew's algorithm, from the rows' ends. Return their number."""
    n = fixed = 0
    for step in range(2 * height):
        y = top + min(step, 2 * height - 1 - step)
        x = ends[y, int(step >= height)] - 1
        fixed = n if step == height else fixed
        if x >= 0:
            while n > max(fixed, 1):
                u, v = corners[n - 2, 0], corners[n - 2, 1]
                if (corners[n - 1, 0] - u) * (y - v) > (corners[n - 1, 1] - v) * (x - u):
                    break
                n -= 1
            corners[n, 0], corners[n, 1], n = x, y, n + 1
    return n


@register_jitable(error_model="numpy")
def _space_evenly(corners: np.ndarray, n: int, step: float, border: np.ndarray) -> None:
    """Space points round a polygon, from the right end of its top or the corner after a tip."""
    first = 1 if corners[0, 0] == corners[n - 1, 0] else 0
    walked, placed = 0.0, 0
    for i in range(first, n):
        x, y = corners[i, 0], corners[i, 1]
        after = i + 1 if i + 1 < n else first
        dx, dy = corners[after, 0] - x, corners[after, 1] - y
        length = math.sqrt(dx * dx + dy * dy)
        while placed < _N_POINTS and placed * step < walked + length:
            fraction = (placed * step - walked) / length
            border[placed, 0], border[placed, 1] = x + fraction * dx, y + fraction * dy
            placed += 1
        walked += length
