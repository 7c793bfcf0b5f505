"""Closed curves given as a radius per direction, and the search for the best one."""

from dataclasses import dataclass
from functools import cache

import cv2
import numba
import numpy as np

_SUBPIXEL_BITS = 4


def _angles(n_angles: int) -> np.ndarray:
    return np.arange(n_angles) * (2 * np.pi / n_angles)


@cache
def directions(n_angles: int) -> np.ndarray:
    """Evenly spaced unit vectors (x, y), of shape (n_angles, 2)."""
    angles = _angles(n_angles)
    return np.stack([np.cos(angles), np.sin(angles)], axis=1).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Outline:
    """A closed curve: ``radii[i]`` from ``centre`` (x, y) along ``directions(len(radii))[i]``."""

    centre: np.ndarray
    radii: np.ndarray

    @staticmethod
    def through(points: np.ndarray, centre: np.ndarray, n_angles: int) -> "Outline":
        """The curve through ``points`` (x, y), as seen from ``centre``."""
        x, y = (points - centre).T
        angles = _angles(n_angles)
        return Outline(
            centre, np.interp(angles, np.arctan2(y, x), np.hypot(x, y), period=2 * np.pi)
        )

    @property
    def radius(self) -> float:
        """The radius of the disc of equal area."""
        return float(np.sqrt(np.mean(self.radii**2)))

    @property
    def roughness(self) -> float:
        """How far the curve strays from an oval, as a share of its radius."""
        spectrum = np.abs(np.fft.rfft(self.radii))
        return float(np.sqrt(2 * spectrum[3:] @ spectrum[3:]) / spectrum[0])

    @property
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
        return self.through(points, self.centre + 2 * (points.mean(axis=0) - self.centre), n_angles)

    def hull(self) -> "Outline":
        """The curve with its dents bridged."""
        corners = cv2.convexHull(self.points.astype(np.float32))[:, 0]
        return self.through(corners, self.centre, len(self.radii))

    def within(self, other: "Outline") -> "Outline":
        """The curve, drawn back wherever it leaves ``other``."""
        offsets = self.points - other.centre
        x, y = offsets.T
        limits = np.interp(
            np.arctan2(y, x), _angles(len(other.radii)), other.radii, period=2 * np.pi
        )
        shrink = np.minimum(limits / (np.hypot(x, y) + 1e-9), 1)
        return self.through(other.centre + offsets * shrink[:, None], self.centre, len(self.radii))

    def smoothed(self, harmonics: int) -> "Outline":
        """Keep the lowest harmonics of the radius; two give about an ellipse."""
        spectrum = np.fft.rfft(self.radii)[: harmonics + 1]
        return self.with_radii(np.fft.irfft(spectrum, len(self.radii)))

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
        rays = (self.points - self.centre).astype(np.float32)
        x, y = (np.outer(rays[:, k], scales) + np.float32(self.centre[k]) for k in (0, 1))
        border = cv2.BORDER_REPLICATE if outside is None else cv2.BORDER_CONSTANT
        return cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=border, borderValue=outside or 0)


def best_closed_path(reward: np.ndarray, stiffness: float, reach: int = 1) -> np.ndarray:
    """Choose a column in each row of ``reward``, the rows forming a ring, for the highest sum.

    Neighbouring rows may differ by ``reach`` columns, and pay ``stiffness`` for each.
    """
    return _best_closed_path(np.ascontiguousarray(reward, np.float32), float(stiffness), reach)


@numba.njit(cache=True, nogil=True)
def _best_closed_path(reward: np.ndarray, stiffness: float, reach: int) -> np.ndarray:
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
