"""How compact and distinct the dark mass of a blastocyst is, at several grey levels.

A good ICM is one smooth, sharply bounded piece at every level. Debris and loose cells break it up.
No outline of the ICM is used, so a segmenter's mistake there costs nothing.
"""

import math

import cv2
import numpy as np

from ..._imaging.kernels import kernel, quantile
from ..._imaging.masks import box_of
from .pieces import largest_pieces
from .view import RADIUS, SIDE, View, blur, sobel

# Per cent of the way from the darkest grey to that of the cavity.
_LEVELS = (15, 30, 45, 60, 75, 90)
_EXCESS_LEVELS = (25, 50, 70)
_MASKS = (*(f"dark{n}" for n in _LEVELS), *(f"darker{n}" for n in _EXCESS_LEVELS))
_MEASURES = (
    *("extent", "size", "share", "solidity", "circularity"),
    *("thickness", "edge", "weakest_edge", "border"),
)
MASS_NAMES = tuple(f"{mask}_{measure}" for mask in _MASKS for measure in _MEASURES)

_SPECK = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
_N_RINGS = 8
_FIRST_DEPTH, _RING_WIDTH = 0.025, 0.05
_RING_SCALES = (1 - _FIRST_DEPTH - _RING_WIDTH * np.arange(_N_RINGS)).astype(np.float32)
# Depths, in radii. Masses are sought below the first, and their borders count below the second.
_BODY, _INTERIOR, _MIDDLE = np.float32(0.06), np.float32(0.14), np.float32(0.4)
# The quantiles that stand for the darkest grey and the cavity's, for clear tissue in a ring and in
# the middle, for the greatest excess of darkness, and for the weakest edge.
_Q_DARKEST, _Q_CAVITY, _Q_RING, _Q_MIDDLE, _Q_EXCESS, _Q_EDGE = 0.02, 0.75, 0.65, 0.7, 0.98, 0.2


def mass_measures(view: View) -> np.ndarray:
    """Return the values of ``MASS_NAMES``. The masks are processed together, as one tall image."""
    shade = blur(view.image, 1)
    rings = view.surface.unroll(shade, _RING_SCALES).T.copy()
    (rows, columns), cells = box_of(view.cells)
    height, width = cells.shape
    masks = np.zeros((2, len(_MASKS), height, width), np.uint8)
    dark, mass = masks.reshape(2, -1, width)
    scratch = np.empty((6, SIDE * SIDE), np.float32)
    _draw_masks(shade, view.depth, rows.start, columns.start, rings, masks[0], scratch)

    solid = cv2.morphologyEx(dark, cv2.MORPH_OPEN, _SPECK).reshape(-1, height, width)
    is_empty = solid.max(axis=(1, 2)) == 0
    solid[is_empty] = masks[0, is_empty]
    contours, shapes = largest_pieces(solid)
    cv2.drawContours(mass, contours, -1, 1, cv2.FILLED)
    mass &= dark
    distance = cv2.distanceTransform(mass, cv2.DIST_L2, 5).reshape(len(_MASKS), -1)

    found = np.empty((len(_MASKS), len(_MEASURES)))
    found[:, 3:5], found[:, 5] = shapes, distance.max(axis=1) / RADIUS
    is_interior = (view.depth[rows, columns] > _INTERIOR).ravel()
    dx, dy = sobel(shade)
    squares = (dx * dx + dy * dy)[rows, columns].ravel()
    is_edge = np.zeros(len(squares), np.uint8)
    _measure_areas_and_edges(masks.ravel(), width, is_interior, squares, is_edge, scratch[0], found)
    return found


@kernel
def _draw_masks(
    shade: np.ndarray,
    depth: np.ndarray,
    top: int,
    left: int,
    rings: np.ndarray,
    dark: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Draw the masks of a box on ``dark``, leaving its frame empty."""
    _, height, width = dark.shape
    greys, middle, excess, ring_greys = scratch[0], scratch[1], scratch[2], scratch[3]
    copy, other_copy = scratch[4], scratch[5]  # for quantile to overwrite
    # List the body, with its depths in excess for now. A thin embryo's middle is its deepest part.
    n = n_middle = 0
    deepest = np.float32(0)
    for y in range(top + 1, top + height - 1):
        for x in range(left + 1, left + width - 1):
            if depth[y, x] > _BODY:
                greys[n] = copy[n] = other_copy[n] = shade[y, x]
                excess[n], n = depth[y, x], n + 1
                if deepest < _MIDDLE and depth[y, x] > deepest:
                    deepest, n_middle = min(depth[y, x], _MIDDLE), 0
                if depth[y, x] >= deepest:
                    middle[n_middle], n_middle = shade[y, x], n_middle + 1
    darkest, clear = quantile(copy[:n], _Q_DARKEST), quantile(other_copy[:n], _Q_CAVITY)

    # The wall is dark all round, and would join every mass that lies against it. So the excess is
    # over the grey of the clearer part of the tissue at the same depth.
    for ring in range(_N_RINGS):
        ring_greys[ring] = quantile(rings[ring], _Q_RING)
    ring_greys[_N_RINGS] = ring_greys[_N_RINGS + 1] = quantile(middle[:n_middle], _Q_MIDDLE)
    for i in range(n):
        place = min((excess[i] - _FIRST_DEPTH) * (1 / _RING_WIDTH), _N_RINGS)
        ring = int(place)
        here = ring_greys[ring] + (place - ring) * (ring_greys[ring + 1] - ring_greys[ring])
        excess[i] = copy[i] = here - greys[i]
    max_excess = quantile(copy[:n], _Q_EXCESS)

    n = 0
    for y in range(1, height - 1):
        for x in range(1, width - 1):
            if depth[top + y, left + x] > _BODY:
                grey, over, n = greys[n], excess[n], n + 1
                for k in range(len(_LEVELS)):
                    dark[k, y, x] = grey < darkest + _LEVELS[k] / 100 * (clear - darkest)
                for k in range(len(_EXCESS_LEVELS)):
                    dark[len(_LEVELS) + k, y, x] = over > (1 - _EXCESS_LEVELS[k] / 100) * max_excess


@kernel
def _measure_areas_and_edges(
    masks: np.ndarray,
    width: int,
    is_interior: np.ndarray,
    squares: np.ndarray,
    is_edge: np.ndarray,
    edge: np.ndarray,
    found: np.ndarray,
) -> None:
    """Fill in the measures of area and border, from flat maps. ``squares`` are the gradient's."""
    size, disc = len(squares), math.pi * RADIUS**2
    for k in range(len(found)):
        dark, mass = masks[k * size :], masks[(len(found) + k) * size :]
        n_dark = n_mass = n_border = np.int32(0)
        for i in range(size - 2 * width - 2):
            at, darks, masses = np.uint64(i + width + 1), 0, 0
            for down in range(3):
                for right in range(3):
                    darks += dark[np.uint64(i + down * width + right)]
                    masses += mass[np.uint64(i + down * width + right)]
            n_dark, n_mass = np.int32(n_dark + dark[at]), np.int32(n_mass + mass[at])
            n_border = np.int32(n_border + ((np.uint8(darks - 1) < 8) & is_interior[at]))
            is_edge[at] = (np.uint8(masses - 1) < 8) & is_interior[at]
        n_edge, total = 0, 0.0
        for i in range(size):
            if is_edge[i]:
                edge[n_edge] = math.sqrt(squares[i])
                n_edge, total = n_edge + 1, total + edge[n_edge]
        found[k, 0], found[k, 1] = math.sqrt(n_dark / disc), math.sqrt(n_mass / disc)
        found[k, 2] = n_mass / max(int(n_dark), 1)
        found[k, 6] = math.log(total / max(n_edge, 1) + 0.1)
        found[k, 7] = math.log((quantile(edge[:n_edge], _Q_EDGE) if n_edge else 0.0) + 0.1)
        found[k, 8] = math.sqrt(n_border / RADIUS)
