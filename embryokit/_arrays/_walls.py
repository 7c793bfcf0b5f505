"""The two faces of the zona: the cells' surface within it, and its outer edge.

Both take an image in which the cells have a radius of about ``WORKING_RADIUS`` pixels.
"""

import cv2
import numpy as np

from ._contrast import quantile
from ._polar import Outline, best_closed_path

WORKING_RADIUS = 96
_N_ANGLES = 160
_STEP = 0.0125
_CELL_SCALES = np.arange(0.7, 1.3, _STEP, dtype=np.float32)
_WALL_SCALES = _CELL_SCALES[np.abs(_CELL_SCALES - 1) < 0.18]
_ZONA_SCALES = np.arange(0.95, 1.6, _STEP, dtype=np.float32)
_THINNEST_ZONA, _CLEAR_OF_CELLS, _THICKEST_ZONA = np.searchsorted(_ZONA_SCALES, (1.01, 1.08, 1.42))
_GLASSY_ZONA = round(0.25 / _STEP)


def trace_cells(image: np.ndarray, rough: Outline) -> Outline:
    """The surface of the cells: the edge near ``rough`` at which their grain ends."""
    guess = rough.recentred(_N_ANGLES).smoothed(4)
    polar = guess.unroll(image, _CELL_SCALES)
    # The zona's rings vary only across the outline; cells vary along it as well.
    across, along = _derivative(polar, 1, 0), cv2.blur(_derivative(polar, 0, 1), (3, 5))
    typical = along[:, _CELL_SCALES < 0.96].mean() + 1e-3
    enclosed = np.cumsum(np.minimum(along / (along + typical) - 0.4, 0.2), axis=1)
    path = best_closed_path(across / (across + 1.4 * typical) + 0.2 * enclosed, stiffness=0.2)
    return guess.with_radii(guess.radii * _CELL_SCALES[path]).smoothed(16)


def wall_clarity(image: np.ndarray, cells: Outline) -> float:
    """How much an outline looks like a membrane: sharp, unlike dust, and unbroken, unlike noise."""
    polar = cells.unroll(image, _WALL_SCALES)
    on_wall = np.abs(_WALL_SCALES - 1) < 0.03
    across, along = (
        quantile(_derivative(polar, *order)[:, on_wall].max(axis=1), 0.5)
        for order in ((1, 0), (0, 1))
    )
    contrast = np.ptp(polar, axis=1).mean()
    return float(min(across / (along + 1), 2) * min(across / (contrast + 1), 1.5))


def trace_zona(image: np.ndarray, cells: Outline) -> Outline:
    """The zona's outer edge: where fine detail falls to that of the medium."""
    guess = _rounded(cells)
    polar = guess.unroll(image, _ZONA_SCALES)
    in_frame = guess.unroll(image, _ZONA_SCALES, outside=-1) >= 0
    visible = in_frame & ~_behind_rim(polar)
    curvature = _derivative(polar, 2, 0) + 0.5 * _derivative(polar, 0, 2)
    detail = np.log(cv2.blur(curvature, (3, 7)) + 1)

    fall = np.zeros_like(detail)
    fall[:, 2:-2] = detail[:, :-4] - detail[:, 4:]
    offsets = np.arange(len(_ZONA_SCALES)) - _usual_thickness(detail, visible)
    path = best_closed_path(fall * visible - 0.01 * offsets**2, stiffness=1.2)
    zona = guess.with_radii(guess.radii * _ZONA_SCALES[path]).smoothed(4)
    return zona.with_radii(np.maximum(zona.radii, 1.02 * cells.radii))


def _rounded(cells: Outline) -> Outline:
    """The shape to expect of the zona: a blastocyst stretches it, loose blastomeres do not."""
    hull = cells.hull()
    circle, oval = hull.smoothed(1).radii, hull.smoothed(4).radii
    return cells.with_radii(
        oval + (circle - oval) * np.interp(cells.roughness, (0.02, 0.04), (0, 0.7))
    )


def _behind_rim(polar: np.ndarray) -> np.ndarray:
    """All beyond a large, lasting change in brightness, which the clear zona never makes."""
    shade = cv2.blur(polar, (5, 5))
    medium = shade[:, _CLEAR_OF_CELLS, None]
    darker, brighter = (quantile(shade[:, -1], share) for share in (0.15, 0.85))
    if darker > 0.75 * brighter and 0.45 < darker / (medium.mean() + 1) < 1.5:
        return np.zeros(polar.shape, bool)  # an open dish, where a glaring zona is no rim
    changed = np.abs(shade - medium) > 0.25 * medium.mean()
    changed |= np.abs(np.log((shade + 1) / (quantile(medium, 0.5) + 1))) > 0.5
    changed[:, :_CLEAR_OF_CELLS] = False
    lasting = cv2.erode(changed.view(np.uint8), np.ones((1, 5), np.uint8))
    near_change = cv2.dilate(lasting, np.ones((1, 11), np.uint8))
    return np.logical_or.accumulate(near_change, axis=1)


def _usual_thickness(detail: np.ndarray, visible: np.ndarray) -> int:
    """The column at which the detail, averaged over all directions, last falls steeply."""
    seen = visible.sum(axis=0)
    n_usable = max(np.count_nonzero(seen > 0.2 * _N_ANGLES), _CLEAR_OF_CELLS + 1)
    profile = ((detail * visible).sum(axis=0) / np.maximum(seen, 1))[:n_usable]
    beyond = profile[_THINNEST_ZONA:]
    medium = np.sort(beyond)[len(beyond) // 6]
    excess, peak = beyond - medium, profile.max() - medium
    # A glassy zona is as plain as the medium between its two sharp faces.
    last_face = np.flatnonzero(excess[:_GLASSY_ZONA] > max(0.55 * peak, 1)).max(initial=0)
    is_medium = excess[last_face:] < max(0.3, 0.15 * peak)
    end = min(_THINNEST_ZONA + last_face + int(np.argmax(is_medium)), _THICKEST_ZONA)
    # So far out, the detail may be debris, and the zona may have ended anywhere before.
    start = _CLEAR_OF_CELLS + 4 if _ZONA_SCALES[end] > 1.33 else max(end - 5, _THINNEST_ZONA)
    columns = np.arange(start, end + 4)
    fall = profile.take(columns - 2, mode="clip") - profile.take(columns + 2, mode="clip")
    return int(columns[np.argmax(fall)])


def _derivative(polar: np.ndarray, across: int, along: int) -> np.ndarray:
    ring = cv2.copyMakeBorder(polar, 1, 1, 0, 0, cv2.BORDER_WRAP)
    sobel = cv2.Sobel(ring, cv2.CV_32F, across, along, borderType=cv2.BORDER_REPLICATE)
    return np.abs(sobel[1:-1])
