"""The phase-coded circular Hough transform, as in MATLAB's imfindcircles."""

from typing import NamedTuple

import cv2
import numba
import numpy as np
from scipy import ndimage

from .._pixels import as_unit_float


class Circle(NamedTuple):
    """A circle in pixels, and how many votes it got for its length."""

    row: float
    column: float
    radius: float
    strength: float = 0.0


def find_circles(
    image: np.ndarray,
    radii: tuple[float, float],
    *,
    bright: bool = True,
    sensitivity: float = 0.85,
    voters: np.ndarray | None = None,
) -> list[Circle]:
    """Circles brighter, or darker, than their surroundings, the strongest first.

    Only edges in the bool mask ``voters``, if there is one, have any effect.
    """
    smallest, largest = radii
    steps = np.arange(smallest, largest + 0.25, 0.5)
    phases = 2 * np.pi * np.log(steps / smallest) / np.log(largest / smallest) - np.pi
    weights = (np.exp(1j * phases) / (2 * np.pi * steps)).astype(np.complex64)
    votes = np.zeros(image.shape, np.complex64)
    _vote(_edges(image, voters), steps if bright else -steps, weights, votes)

    circles = []
    for row, column, strength in _peaks(np.abs(votes), 1 - sensitivity):
        turn = np.angle(votes[round(row), round(column)]) / (2 * np.pi) + 0.5
        circles.append(
            Circle(row, column, smallest * (largest / smallest) ** float(turn), strength)
        )
    return sorted(circles, key=lambda circle: -circle.strength)


def sobel(image: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The unnormalized gradient of a uint8 or float32 image: down, right and magnitude."""
    down = cv2.Sobel(image, cv2.CV_32F, 0, 1, borderType=cv2.BORDER_REPLICATE)
    right = cv2.Sobel(image, cv2.CV_32F, 1, 0, borderType=cv2.BORDER_REPLICATE)
    return down, right, np.sqrt(down**2 + right**2)


def otsu_level(greys: np.ndarray) -> float:
    """Otsu's threshold of uint8 values: the highest level of the darker class."""
    return cv2.threshold(greys.reshape(1, -1), 0, 1, cv2.THRESH_OTSU)[0] if greys.size else 0.0


def _edges(image: np.ndarray, voters: np.ndarray | None) -> np.ndarray:
    """One row for each edge pixel: its row, its column and the unit step to the brighter side."""
    if image.dtype == bool:
        image = cv2.GaussianBlur(as_unit_float(image), (5, 5), 1.5, borderType=cv2.BORDER_REPLICATE)
    down, right, magnitude = sobel(image)
    if voters is not None:
        magnitude *= voters
    levels = cv2.convertScaleAbs(magnitude, alpha=255 / (float(magnitude.max()) or 1))
    is_edge = levels > otsu_level(levels if voters is None else levels[voters])
    length = magnitude[is_edge]
    return np.column_stack([*np.nonzero(is_edge), down[is_edge] / length, right[is_edge] / length])


@numba.njit(cache=True, nogil=True)
def _vote(edges: np.ndarray, steps: np.ndarray, weights: np.ndarray, votes: np.ndarray) -> None:
    height, width = votes.shape
    for edge in range(len(edges)):
        row, column = edges[edge, 0] + 0.5, edges[edge, 1] + 0.5
        down, right = edges[edge, 2], edges[edge, 3]
        for step in range(len(steps)):
            y, x = row + steps[step] * down, column + steps[step] * right
            if 0 <= y < height and 0 <= x < width:
                votes[np.uint32(y), np.uint32(x)] += weights[step]


def _peaks(votes: np.ndarray, depth: float) -> list[tuple[float, float, float]]:
    """Centre and height of each peak that is still ``depth`` high with that much cut off it.

    These are the regional maxima of the h-maxima transform. Flooding the few candidates is much
    faster than reconstructing the whole surface.
    """
    surface = cv2.medianBlur(np.pad(votes, 2), 5)[2:-2, 2:-2].copy()
    candidates = (surface >= 2 * depth) & (surface == cv2.dilate(surface, None))
    flooded = np.zeros(np.add(surface.shape, 2), np.uint8)
    flags = 8 | cv2.FLOODFILL_FIXED_RANGE | cv2.FLOODFILL_MASK_ONLY
    peaks = []
    for y, x in np.argwhere(candidates).tolist():
        if not candidates[y, x]:
            continue
        *_, (left, top, width, height) = cv2.floodFill(
            surface, flooded, (x, y), 0, depth, 1e30, flags
        )
        box = np.s_[top : top + height, left : left + width]
        plateau = flooded[1:-1, 1:-1][box] > 0
        flooded[1:-1, 1:-1][box] = 0
        candidates[box] &= ~plateau | (surface[box] > surface[y, x])
        if surface[box][plateau].max() > surface[y, x]:
            continue
        mass = votes[box] * plateau
        if mass.any():
            row, column = np.add((top, left), ndimage.center_of_mass(mass)).tolist()
            strength = min(surface[y, x] - depth, surface[round(row), round(column)])
            peaks.append((row, column, float(strength)))
    return [peak for peak in peaks if peak[2] >= depth]
