"""The phase-coded circular Hough transform, as in MATLAB's imfindcircles."""

from typing import NamedTuple

import cv2
import numpy as np

from .._compiling import compiled
from .._pixels import as_unit_float


class Circle(NamedTuple):
    """A circle in pixels, and how many votes it got for its length."""

    row: float
    column: float
    radius: float
    strength: float = 0.0


def find_circles(
    edges: np.ndarray,
    box: tuple[slice, slice],
    radii: tuple[float, float],
    *,
    bright: bool = True,
    sensitivity: float = 0.85,
) -> list[Circle]:
    """Return circles brighter, or darker, than their surroundings, the strongest first.

    ``edges`` come from :func:`find_edges`. Centres are sought in the image's ``box`` alone.
    """
    top, left = box[0].start, box[1].start
    smallest, largest = radii
    steps = np.arange(smallest, largest + 0.25, 0.5)
    phases = 2 * np.pi * np.log(steps / smallest) / np.log(largest / smallest) - np.pi
    weights = (np.exp(1j * phases) / (2 * np.pi * steps)).astype(np.complex64)
    votes = np.zeros((box[0].stop - top, box[1].stop - left), np.complex64)
    _vote_with_phases(edges, top, left, steps if bright else -steps, weights, votes)

    circles = []
    for row, column, strength in _peaks(np.abs(votes), 1 - sensitivity):
        turn = np.angle(votes[round(row), round(column)]) / (2 * np.pi) + 0.5
        radius = smallest * (largest / smallest) ** float(turn)
        circles.append(Circle(top + row, left + column, radius, strength))
    return sorted(circles, key=lambda circle: -circle.strength)


def sobel(image: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the unnormalized gradient of a uint8 or float32 image: down, right and magnitude."""
    down = cv2.Sobel(image, cv2.CV_32F, 0, 1, borderType=cv2.BORDER_REPLICATE)
    right = cv2.Sobel(image, cv2.CV_32F, 1, 0, borderType=cv2.BORDER_REPLICATE)
    return down, right, np.sqrt(down**2 + right**2)


def otsu_level(greys: np.ndarray) -> float:
    """Return Otsu's threshold of uint8 values: the highest level of the darker class."""
    return cv2.threshold(greys.reshape(1, -1), 0, 1, cv2.THRESH_OTSU)[0] if greys.size else 0.0


def find_edges(image: np.ndarray, voters: np.ndarray | None = None) -> np.ndarray:
    """Return the row and column of each edge pixel, and its unit step to the brighter side.

    Only edges in the bool mask ``voters``, if there is one, have any effect.
    """
    if image.dtype == bool:
        image = cv2.GaussianBlur(as_unit_float(image), (5, 5), 1.5, borderType=cv2.BORDER_REPLICATE)
    down, right, magnitude = sobel(image)
    if voters is not None:
        magnitude *= voters
    levels = cv2.convertScaleAbs(magnitude, alpha=255 / (float(magnitude.max()) or 1))
    is_edge = levels > otsu_level(levels if voters is None else levels[voters])
    at = np.flatnonzero(is_edge)
    steps = (part.take(at) / magnitude.take(at) for part in (down, right))
    return np.column_stack([*divmod(at, image.shape[1]), *steps])


@compiled()
def _vote_with_phases(
    edges: np.ndarray,
    top: int,
    left: int,
    steps: np.ndarray,
    weights: np.ndarray,
    votes: np.ndarray,
) -> None:
    height, width = votes.shape
    for edge in range(len(edges)):
        row, column = edges[edge, 0] - top + 0.5, edges[edge, 1] - left + 0.5
        down, right = edges[edge, 2], edges[edge, 3]
        y0, y1 = row + steps[0] * down, row + steps[-1] * down
        x0, x1 = column + steps[0] * right, column + steps[-1] * right
        if max(y0, y1) < 0 or min(y0, y1) >= height or max(x0, x1) < 0 or min(x0, x1) >= width:
            continue
        for step in range(len(steps)):
            y, x = row + steps[step] * down, column + steps[step] * right
            if 0 <= y < height and 0 <= x < width:
                votes[np.uint32(y), np.uint32(x)] += weights[step]


def _peaks(votes: np.ndarray, depth: float) -> list[tuple[float, float, float]]:
    """Return centre and height of each peak that is still ``depth`` high with that much cut off it.

    These are the regional maxima of the h-maxima transform. Flooding the few candidates is much
    faster than reconstructing the whole surface.
    """
    surface = cv2.medianBlur(np.pad(votes, 2), 5)[2:-2, 2:-2].copy()
    candidates = (surface >= 2 * depth) & (surface == cv2.dilate(surface, None))
    flooded = np.zeros(np.add(surface.shape, 2), np.uint8)
    flags = 8 | cv2.FLOODFILL_FIXED_RANGE | cv2.FLOODFILL_MASK_ONLY
    peaks = []
    for at in np.flatnonzero(candidates).tolist():
        y, x = divmod(at, surface.shape[1])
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
        mass = votes[box] * plateau.astype(np.float64)
        if total := mass.sum():
            row = top + float(mass.sum(axis=1) @ np.arange(height) / total)
            column = left + float(mass.sum(axis=0) @ np.arange(width) / total)
            strength = min(surface[y, x] - depth, surface[round(row), round(column)])
            peaks.append((row, column, float(strength)))
    return [peak for peak in peaks if peak[2] >= depth]
