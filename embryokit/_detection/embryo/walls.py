"""The two faces of the zona: the cells' surface within it, and its outer edge.

Both take an image in which the cells have a radius of about ``WORKING_RADIUS`` pixels. In a polar
map each row is a ray, and each column a scale.
"""

import math

import cv2
import numpy as np

from ..._imaging.kernels import (
    CURVATURE,
    NO,
    SMOOTH,
    YES,
    box_taps,
    filtered,
    kernel,
    mean,
    quantile,
)
from ..._imaging.polar import Outline, best_closed_path
from ..._imaging.rays import polar_gradient

WORKING_RADIUS = 96
N_ANGLES = 160
_STEP = 0.0125
_CELL_SCALES = np.arange(0.7, 1.3, _STEP, dtype=np.float32)
_WITHIN_CELLS = np.count_nonzero(_CELL_SCALES < 0.96)
_WALL_SCALES = _CELL_SCALES[np.abs(_CELL_SCALES - 1) < 0.18]
_ON_WALL = np.abs(_WALL_SCALES - 1) < 0.03
_BODY_SCALES = np.linspace(0.45, 0.85, 12, dtype=np.float32)
_MEMBRANE_SCALES = np.linspace(0.93, 1.07, 8, dtype=np.float32)
_ZONA_SCALES = np.arange(0.95, 1.6, _STEP, dtype=np.float32)
_MIN_ZONA, _CLEAR_OF_CELLS, _MAX_ZONA = np.searchsorted(_ZONA_SCALES, (1.01, 1.08, 1.42)).tolist()
_GLASSY_ZONA = round(0.25 / _STEP)  # the greatest distance between the faces of a plain zona
_HALO_COLUMNS = 8  # the detail of an edge fades within a tenth of the radius
_MAX_HIDDEN = (
    0.03  # the share of the surroundings that a rim may hide, if the medium is to be known
)
_MAX_SLIP = 3  # in columns, from the usual thickness
_MIN_ZONA_SCALE = 1.02  # the zona is always drawn, however thin
_DEBRIS_SCALE = 1.33  # detail so far out may be debris, and the zona may have ended before
# Of the peak of detail above the medium's: more is a face of the zona, and less is medium.
_FACE_DETAIL, _PLAIN_DETAIL = 0.55, 0.15
_TAUT_ROUGHNESS = 0.02  # cells that stretch the zona have a smoother outline
# In an open dish the surroundings are even, and about as bright as the medium by the cells.
_MIN_EVENNESS, _MIN_OPEN_LIGHT, _MAX_OPEN_LIGHT = 0.75, 0.45, 1.5
# A well's rim changes the brightness by this share along a ray, or by this ratio from the median.
_RIM_CHANGE, _RIM_RATIO = 0.25, math.exp(0.5)
_BOX_3, _BOX_5, _BOX_7 = map(box_taps, (3, 5, 7))


def trace_cells(image: np.ndarray, rough: Outline) -> Outline:
    """Return the surface of the cells: the edge near ``rough`` at which their grain ends."""
    guess = rough.recentred(N_ANGLES).smoothed(4)
    path = best_closed_path(_cells_reward(guess.unroll(image, _CELL_SCALES)), stiffness=0.2)
    return guess.with_radii(guess.radii * _CELL_SCALES[path]).smoothed(16)


def measure_wall(image: np.ndarray, cells: Outline) -> tuple[float, float]:
    """Return how much an outline looks like a membrane, as its clarity and its closure.

    A clear wall is sharp, unlike dust, and runs along the outline, unlike noise. The closure is
    its faint stretches over its strong ones, and is low where it bridges gaps between cells.
    """
    across, along, contrast, closure = _measure_wall(cells.unroll(image, _WALL_SCALES))
    return min(across / (along + 1), 2) * min(across / (contrast + 1), 1.5), closure


def patchiness(image: np.ndarray, cells: Outline) -> float:
    """Return how much the grey differs between sectors of the cells, against their wall's range.

    The ICM and the cells of the TE make a blastocyst patchy, and one cell's cytoplasm is even.
    """
    sectors = cv2.resize(cells.unroll(image, _BODY_SCALES), (3, 20), interpolation=cv2.INTER_AREA)
    ring = np.concatenate([sectors, sectors[:2]])
    wall = np.ptp(cells.unroll(image, _MEMBRANE_SCALES).T.copy(), axis=0)
    return float(np.abs(np.diff(ring, 2, axis=0)).mean()) / (quantile(wall, 0.5) + 1e-6)


def enclosing(zona: Outline, cells: Outline) -> Outline:
    """Push ``zona`` out wherever it meets ``cells``, which has the same rays."""
    return zona.with_radii(np.maximum(zona.radii, _MIN_ZONA_SCALE * cells.radii))


def trace_zona(image: np.ndarray, cells: Outline, refit: bool) -> tuple[Outline, float]:
    """Return the zona's outer edge, where fine detail falls to that of the medium.

    The detail falls more steeply at the cells' membrane, so the edge may slip off a thin zona
    onto it. With ``refit`` it is then traced again, held closer to the usual thickness.
    Also returns the excess of detail just beyond it, which is slight if the edge is right.
    """
    guess = _expected_zona_shape(cells)
    polar, in_frame = guess.unroll_each(image[None], _ZONA_SCALES)
    n_in_frame = np.count_nonzero(in_frame)
    fall, profile, n_usable = _measure_detail(polar[0], in_frame)
    usual = _usual_thickness(profile[:n_usable].tolist())
    offsets = np.arange(len(profile), dtype=np.float32) - usual
    path = best_closed_path(fall - 0.01 * offsets**2, stiffness=1.2)
    if refit and usual - path.mean() > _MAX_SLIP:
        path = best_closed_path(fall - 0.1 * offsets**2, stiffness=1.2)
    zona = guess.with_radii(guess.radii * _ZONA_SCALES[path]).smoothed(4)
    zona = enclosing(zona, cells)
    is_in_well = n_in_frame - np.count_nonzero(in_frame) > _MAX_HIDDEN * in_frame.size
    return zona, math.inf if is_in_well else _excess_beyond(profile[:n_usable], usual)


def _expected_zona_shape(cells: Outline) -> Outline:
    """Predict the zona's shape: a blastocyst stretches it, loose blastomeres do not."""
    hull = cells.hull()
    circle, oval = hull.smoothed(1).radii, hull.smoothed(4).radii
    looseness = min(max(cells.roughness / _TAUT_ROUGHNESS - 1, 0), 1)
    return cells.with_radii(oval + (circle - oval) * (0.7 * looseness))


def _excess_beyond(profile: np.ndarray, edge: int) -> float:
    """Return how far the log of the detail beyond a column exceeds the plainest further out."""
    beyond = profile[edge + _HALO_COLUMNS :].tolist()
    if len(beyond) < _HALO_COLUMNS or len(profile) < _MAX_ZONA + 4:  # no medium may be in view
        return math.inf
    return sum(beyond[:_HALO_COLUMNS]) / _HALO_COLUMNS - min(beyond)


def _usual_thickness(profile: list[float]) -> int:
    """Return the column at which the detail, averaged over all directions, last falls steeply."""
    beyond = profile[_MIN_ZONA:]
    medium = sorted(beyond)[len(beyond) // 6]
    peak = max(profile) - medium
    sharp, plain = medium + max(_FACE_DETAIL * peak, 1), medium + max(0.3, _PLAIN_DETAIL * peak)
    # A glassy zona is as plain as the medium between its two sharp faces.
    last_face = max(
        (k for k, level in enumerate(beyond[:_GLASSY_ZONA]) if level > sharp), default=0
    )
    end = next((k for k in range(last_face, len(beyond)) if beyond[k] < plain), last_face)
    end = min(_MIN_ZONA + end, _MAX_ZONA)
    start = _CLEAR_OF_CELLS + 4 if _ZONA_SCALES[end] > _DEBRIS_SCALE else max(end - 5, _MIN_ZONA)
    padded = profile + 6 * profile[-1:]
    return max(range(start, end + 4), key=lambda k: padded[k - 2] - padded[k + 2])


@kernel
def _cells_reward(polar: np.ndarray) -> np.ndarray:
    n_rays, n_scales = polar.shape
    # The zona's rings vary only across the outline; cells vary along it as well.
    across, along = polar_gradient(polar)
    for ray in range(n_rays):
        for k in range(n_scales):
            along[ray, k] = abs(along[ray, k])
    along = filtered(along, _BOX_5, _BOX_3, NO)
    typical = 1e-3
    for ray in range(n_rays):
        typical += mean(along[ray, :_WITHIN_CELLS]) / n_rays
    reward = np.empty(polar.shape, np.float32)
    for ray in range(n_rays):
        enclosed = 0.0
        for k in range(n_scales):
            enclosed += min(along[ray, k] / (along[ray, k] + typical) - 0.4, 0.2)
            edge = abs(across[ray, k])
            reward[ray, k] = edge / (edge + 1.4 * typical) + 0.2 * enclosed
    return reward


@kernel
def _measure_wall(polar: np.ndarray) -> tuple[float, float, float, float]:
    """Return the typical slopes across and along the wall, its range of greys and its closure."""
    n_rays, n_scales = polar.shape
    across, along = polar_gradient(polar)
    steepest, contrast = np.empty((2, n_rays), np.float32), 0.0
    for ray in range(n_rays):
        steepest[0, ray] = steepest[1, ray] = 0
        darkest = brightest = polar[ray, 0]
        for k in range(n_scales):
            darkest, brightest = min(darkest, polar[ray, k]), max(brightest, polar[ray, k])
            if _ON_WALL[k]:
                steepest[0, ray] = max(steepest[0, ray], abs(across[ray, k]))
                steepest[1, ray] = max(steepest[1, ray], abs(along[ray, k]))
        contrast += brightest - darkest
    closure = quantile(steepest[0].copy(), 0.2) / (quantile(steepest[0].copy(), 0.75) + 1e-6)
    return quantile(steepest[0], 0.5), quantile(steepest[1], 0.5), contrast / n_rays, closure


@kernel
def _measure_detail(polar: np.ndarray, visible: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """Return the detail's fall along each ray, its mean by scale, and how many means to trust."""
    n_rays, n_scales = polar.shape
    _hide_rim(filtered(polar, _BOX_5, _BOX_5, NO), visible)
    bend, along = filtered(polar, SMOOTH, CURVATURE, YES), filtered(polar, CURVATURE, SMOOTH, YES)
    for ray in range(n_rays):
        for k in range(n_scales):
            bend[ray, k] = abs(bend[ray, k]) + np.float32(0.5) * abs(along[ray, k])
    detail = filtered(bend, _BOX_7, _BOX_3, NO)
    fall, profile, n_usable = np.empty(polar.shape, np.float32), np.empty(n_scales, np.float32), 0
    for k in range(n_scales):
        total, seen = 0.0, 0
        for ray in range(n_rays):
            detail[ray, k] = math.log(detail[ray, k] + np.float32(1))
            total, seen = total + detail[ray, k] * visible[ray, k], seen + visible[ray, k]
            fall[ray, k] = 0
            if k >= 4 and visible[ray, k - 2]:
                fall[ray, k - 2] = detail[ray, k - 4] - detail[ray, k]
        profile[k] = total / max(seen, 1)
        n_usable += seen > 0.2 * n_rays
    return fall, profile, max(n_usable, _CLEAR_OF_CELLS + 1)


@kernel
def _hide_rim(shade: np.ndarray, visible: np.ndarray) -> None:
    """Hide all beyond a large, lasting change in brightness, which the clear zona never makes."""
    n_rays, n_scales = shade.shape
    medium, outermost = np.empty(n_rays, np.float32), np.empty((2, n_rays), np.float32)
    for ray in range(n_rays):
        medium[ray] = shade[ray, _CLEAR_OF_CELLS]
        outermost[0, ray] = outermost[1, ray] = shade[ray, -1]
    darker, brighter = quantile(outermost[0], 0.15), quantile(outermost[1], 0.85)
    mean_medium, median_medium = mean(medium), quantile(medium, 0.5)
    if (
        darker > _MIN_EVENNESS * brighter
        and _MIN_OPEN_LIGHT < darker / (mean_medium + 1) < _MAX_OPEN_LIGHT
    ):
        return  # an open dish, where a glaring zona is no rim
    for ray in range(n_rays):
        run = 0
        # A change lasts if it holds for five columns, or three at the ray's end.
        for k in range(_CLEAR_OF_CELLS, n_scales + 2):
            changed = k >= n_scales or (
                abs(shade[ray, k] - shade[ray, _CLEAR_OF_CELLS]) > _RIM_CHANGE * mean_medium
                or not 1 / _RIM_RATIO <= (shade[ray, k] + 1) / (median_medium + 1) <= _RIM_RATIO
            )
            run = run + 1 if changed else 0
            if run == 5:
                for hidden in range(k - 7, n_scales):  # from three columns before it began
                    visible[ray, hidden] = False
                break
