"""The two faces of the zona: the cells' surface within it, and its outer edge.

Both take an image in which the cells have a radius of about ``WORKING_RADIUS`` pixels. In a polar
map each row is a ray, and each column a scale.
"""

import math

import numpy as np

from ..._imaging.kernels import (
    CURVATURE,
    NO,
    SLOPE,
    SMOOTH,
    YES,
    box_taps,
    filtered,
    kernel,
    mean,
    quantile,
)
from ..._imaging.polar import Outline, best_closed_path

WORKING_RADIUS = 96
_N_ANGLES = 160
_STEP = 0.0125
_CELL_SCALES = np.arange(0.7, 1.3, _STEP, dtype=np.float32)
_WITHIN_CELLS = np.count_nonzero(_CELL_SCALES < 0.96)
_WALL_SCALES = _CELL_SCALES[np.abs(_CELL_SCALES - 1) < 0.18]
_ON_WALL = np.abs(_WALL_SCALES - 1) < 0.03
_ZONA_SCALES = np.arange(0.95, 1.6, _STEP, dtype=np.float32)
_THINNEST_ZONA, _CLEAR_OF_CELLS, _THICKEST_ZONA = np.searchsorted(
    _ZONA_SCALES, (1.01, 1.08, 1.42)
).tolist()
_GLASSY_ZONA = round(0.25 / _STEP)
_BOX_3, _BOX_5, _BOX_7 = map(box_taps, (3, 5, 7))


def trace_cells(image: np.ndarray, rough: Outline) -> Outline:
    """The surface of the cells: the edge near ``rough`` at which their grain ends."""
    guess = rough.recentred(_N_ANGLES).smoothed(4)
    path = best_closed_path(_cells_reward(guess.unroll(image, _CELL_SCALES)), stiffness=0.2)
    return guess.with_radii(guess.radii * _CELL_SCALES[path]).smoothed(16)


def wall_clarity(image: np.ndarray, cells: Outline) -> float:
    """How much an outline looks like a membrane: sharp, unlike dust, and unbroken, unlike noise."""
    across, along, contrast = _measure_wall(cells.unroll(image, _WALL_SCALES))
    return min(across / (along + 1), 2) * min(across / (contrast + 1), 1.5)


def trace_zona(image: np.ndarray, cells: Outline) -> Outline:
    """The zona's outer edge: where fine detail falls to that of the medium."""
    guess = _rounded(cells)
    polar, in_frame = guess.unroll_each(image[None], _ZONA_SCALES)
    fall, profile, n_usable = _measure_detail(polar[0], in_frame)
    usual = _usual_thickness(profile[:n_usable].tolist())
    offsets = np.arange(len(profile), dtype=np.float32) - usual
    path = best_closed_path(fall - 0.01 * offsets**2, stiffness=1.2)
    zona = guess.with_radii(guess.radii * _ZONA_SCALES[path]).smoothed(4)
    return zona.with_radii(np.maximum(zona.radii, 1.02 * cells.radii))


def _rounded(cells: Outline) -> Outline:
    """The shape to expect of the zona: a blastocyst stretches it, loose blastomeres do not."""
    hull = cells.hull()
    circle, oval = hull.smoothed(1).radii, hull.smoothed(4).radii
    looseness = min(max(cells.roughness / 0.02 - 1, 0), 1)
    return cells.with_radii(oval + (circle - oval) * (0.7 * looseness))


def _usual_thickness(profile: list[float]) -> int:
    """The column at which the detail, averaged over all directions, last falls steeply."""
    beyond = profile[_THINNEST_ZONA:]
    medium = sorted(beyond)[len(beyond) // 6]
    peak = max(profile) - medium
    sharp, plain = medium + max(0.55 * peak, 1), medium + max(0.3, 0.15 * peak)
    # A glassy zona is as plain as the medium between its two sharp faces.
    last_face = max(
        (k for k, level in enumerate(beyond[:_GLASSY_ZONA]) if level > sharp), default=0
    )
    end = next((k for k in range(last_face, len(beyond)) if beyond[k] < plain), last_face)
    end = min(_THINNEST_ZONA + end, _THICKEST_ZONA)
    # So far out, the detail may be debris, and the zona may have ended anywhere before.
    start = _CLEAR_OF_CELLS + 4 if _ZONA_SCALES[end] > 1.33 else max(end - 5, _THINNEST_ZONA)
    padded = profile + 6 * profile[-1:]
    return max(range(start, end + 4), key=lambda k: padded[k - 2] - padded[k + 2])


@kernel
def _cells_reward(polar: np.ndarray) -> np.ndarray:
    n_rays, n_scales = polar.shape
    # The zona's rings vary only across the outline; cells vary along it as well.
    across, along = filtered(polar, SMOOTH, SLOPE, YES), filtered(polar, SLOPE, SMOOTH, YES)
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
def _measure_wall(polar: np.ndarray) -> tuple[float, float, float]:
    """The median ray's steepest slope across the wall and along it, and the mean range of greys."""
    n_rays, n_scales = polar.shape
    across, along = filtered(polar, SMOOTH, SLOPE, YES), filtered(polar, SLOPE, SMOOTH, YES)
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
    return quantile(steepest[0], 0.5), quantile(steepest[1], 0.5), contrast / n_rays


@kernel
def _measure_detail(polar: np.ndarray, visible: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """How the detail falls along each ray, its mean at each scale, and how many means to trust."""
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
    if darker > 0.75 * brighter and 0.45 < darker / (mean_medium + 1) < 1.5:
        return  # an open dish, where a glaring zona is no rim
    for ray in range(n_rays):
        run = 0
        # A change lasts if it holds for five columns, or three at the ray's end.
        for k in range(_CLEAR_OF_CELLS, n_scales + 2):
            changed = k >= n_scales or (
                abs(shade[ray, k] - shade[ray, _CLEAR_OF_CELLS]) > 0.25 * mean_medium
                or not math.exp(-0.5) <= (shade[ray, k] + 1) / (median_medium + 1) <= math.exp(0.5)
            )
            run = run + 1 if changed else 0
            if run == 5:
                for hidden in range(k - 7, n_scales):  # from three columns before it began
                    visible[ray, hidden] = False
                break
