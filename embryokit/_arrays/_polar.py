"""Closed curves given as a radius per direction, and the search for the best one."""

from dataclasses import dataclass
from functools import cache, cached_property

import cv2
import numba
import numpy as np

_SUBPIXEL_BITS = 4


@cache
def _angles(n_angles: int) -> np.ndarray:
    return np.arange(n_angles) * (2 * np.pi / n_angles)


@cache
def directions(n_angles: int) -> np.ndarray:
    """Evenly spaced unit vectors (x, y), of shape (n_angles, 2)."""
    angles = _angles(n_angles)
    return np.stack([np.cos(angles), np.sin(angles)], axis=1).astype(np.float32)


@cache
def _waves(n_angles: int, harmonics: int) -> np.ndarray:
    """An orthonormal basis of the lowest harmonics. At these sizes it is faster than an FFT."""
    phases = np.outer(np.arange(1, harmonics + 1), _angles(n_angles))
    waves = np.vstack([np.full(n_angles, np.sqrt(0.5)), np.cos(phases), np.sin(phases)])
    return waves * np.sqrt(2 / n_angles)


@dataclass(frozen=True, eq=False)
class Outline:
    """A closed curve: ``radii[i]`` from ``centre`` (x, y) along ``directions(len(radii))[i]``."""

    centre: np.ndarray
    radii: np.ndarray

    @staticmethod
    def through(points: np.ndarray, centre: np.ndarray, n_angles: int) -> "Outline":
        """The curve through ``points`` (x, y), as seen from ``centre``."""
        x, y = (points - centre).T
        return Outline(centre, _around(_angles(n_angles), np.arctan2(y, x), np.hypot(x, y)))

    @cached_property
    def radius(self) -> float:
        """The radius of the disc of equal area."""
        return float(np.sqrt(self.radii @ self.radii / len(self.radii)))

    @cached_property
    def roughness(self) -> float:
        """How far the curve strays from an oval, as a share of its radius."""
        # An ellipse's inverse square radius has only the second harmonic.
        waves, nearness = _waves(len(self.radii), 2), self.radii**-2
        rest = nearness - waves @ nearness @ waves
        return float(np.sqrt(len(rest) * (rest @ rest)) / (2 * nearness.sum()))

    @cached_property
    def points(self) -> np.ndarray:
        return self.centre + self.radii[:, None] * directions(len(self.radii))

    def with_radii(self, radii: np.ndarray) -> "Outline":
        return Outline(self.centre, radii)

    def resized(self, factor: float) -> "Outline":
        """The same curve in a copy of the image resized by ``factor``."""
        return Outline((self.centre + 0.5) * factor - 0.5, self.radii * factor)

    def shifted(self, offset: np.ndarray) -> "Outline":
        return Outline(self.centre + offset, self.radii)

    def recentred(self, n_angles: int) -> "Outline":
        """The same curve, seen from its own middle."""
        points = self.points
        return self.through(
            points, self.centre + 2 * (points.sum(axis=0) / len(points) - self.centre), n_angles
        )

    def hull(self) -> "Outline":
        """The curve with its dents bridged."""
        corners = cv2.convexHull(self.points.astype(np.float32))[:, 0]
        return self.through(corners, self.centre, len(self.radii))

    def within(self, other: "Outline") -> "Outline":
        """The curve, drawn back wherever it leaves ``other``."""
        offsets = self.points - other.centre
        x, y = offsets.T
        limits = _around(np.arctan2(y, x), _angles(len(other.radii)), other.radii)
        shrink = np.minimum(limits / (np.hypot(x, y) + 1e-9), 1)
        return self.through(other.centre + offsets * shrink[:, None], self.centre, len(self.radii))

    def smoothed(self, harmonics: int) -> "Outline":
        """Keep the lowest harmonics of the radius; two give about an ellipse."""
        waves = _waves(len(self.radii), harmonics)
        return self.with_radii(waves @ self.radii @ waves)

    def paint(self, canvas: np.ndarray, value: int) -> np.ndarray:
        """Fill the curve on ``canvas``, in place."""
        # fillPoly includes every pixel that the border touches, half a pixel too many.
        inner = self.with_radii(np.maximum(self.radii - 0.5, 0))
        polygon = np.rint(inner.points * 2**_SUBPIXEL_BITS).astype(np.int32)
        return cv2.fillPoly(canvas, [polygon], value, shift=_SUBPIXEL_BITS)

    def mask(self, shape: tuple[int, ...]) -> np.ndarray:
        return self.paint(np.zeros(shape, np.uint8), 1).view(bool)

    def unroll(
        self, image: np.ndarray, scales: np.ndarray, outside: float | None = None
    ) -> np.ndarray:
        """Sample along scaled copies of the curve: one row per direction, one column per scale.

        Beyond the image the value is ``outside``, or by default that of the nearest pixel.
        """
        fill = (outside is not None, float(outside or 0))
        return _sample_rays(
            image, self.centre, self.radii, directions(len(self.radii)), scales, *fill
        )


@numba.njit(cache=True, nogil=True)
def _sample_rays(
    image: np.ndarray,
    centre: np.ndarray,
    radii: np.ndarray,
    outward: np.ndarray,
    scales: np.ndarray,
    fills: bool,
    outside: float,
) -> np.ndarray:
    last_x, last_y = image.shape[1] - 1, image.shape[0] - 1
    polar = np.empty((len(radii), len(scales)), np.float32)
    for ray in range(len(radii)):
        step_x, step_y = radii[ray] * outward[ray, 0], radii[ray] * outward[ray, 1]
        for k in range(len(scales)):
            x, y = centre[0] + step_x * scales[k], centre[1] + step_y * scales[k]
            if not (0 <= x < last_x and 0 <= y < last_y):
                if fills:
                    polar[ray, k] = outside
                    continue
                x, y = min(max(x, 0), last_x - 1e-3), min(max(y, 0), last_y - 1e-3)
            left, top = np.uint32(x), np.uint32(y)
            right, bottom = left + np.uint32(1), top + np.uint32(1)
            u, v = x - left, y - top
            above = image[top, left] * (1 - u) + image[top, right] * u
            below = image[bottom, left] * (1 - u) + image[bottom, right] * u
            polar[ray, k] = above + (below - above) * v
    return polar


def _around(wanted: np.ndarray, angles: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """As ``np.interp`` with a period of one turn, at a fraction of its overhead."""
    angles = angles % (2 * np.pi)
    order = angles.argsort()
    ring = np.concatenate((order[-1:], order, order[:1]))
    known = angles[ring]
    known[0] -= 2 * np.pi
    known[-1] += 2 * np.pi
    return np.interp(wanted % (2 * np.pi), known, radii[ring])


def best_closed_path(reward: np.ndarray, stiffness: float, reach: int = 1) -> np.ndarray:
    """Choose a column in each row of ``reward``, the rows forming a ring, for the highest sum.

    Neighbouring rows may differ by ``reach`` columns, and pay ``stiffness`` for each.
    """
    return _closed_path(np.ascontiguousarray(reward, np.float32), float(stiffness), reach)


@numba.njit(cache=True, nogil=True)
def _closed_path(reward: np.ndarray, stiffness: float, reach: int) -> np.ndarray:
    # The middle of two laps has forgotten where they began and ended, so it closes.
    n_rows, n_columns = reward.shape
    total = np.zeros((2 * n_rows + 1, n_columns), np.float32)
    for step in range(2 * n_rows):
        before, now, gain = total[step], total[step + 1], reward[step % n_rows]
        for column in range(n_columns):
            now[column] = before[column]
        for jump in range(1, reach + 1):
            cost = np.float32(stiffness * jump)
            for column in range(n_columns - jump):
                now[column] = max(now[column], before[column + jump] - cost)
            for column in range(n_columns - jump):
                now[column + jump] = max(now[column + jump], before[column] - cost)
        for column in range(n_columns):
            now[column] += gain[column]

    path = np.empty(n_rows, np.int64)
    column, low, high = 0, 0, n_columns
    for step in range(2 * n_rows - 1, n_rows // 2 - 1, -1):
        after, best = column, -np.inf
        for option in range(low, high):
            jump = abs(option - after) if step < 2 * n_rows - 1 else 0
            if total[step + 1, option] - stiffness * jump > best:
                column, best = option, total[step + 1, option] - stiffness * jump
        path[step % n_rows] = column
        low, high = max(column - reach, 0), min(column + reach + 1, n_columns)
    return path
