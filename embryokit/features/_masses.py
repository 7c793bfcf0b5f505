"""How compact and distinct the dark mass of a blastocyst is, at several grey levels.

A good ICM is one smooth, sharply bounded piece at every level. Debris and loose cells break it up.
No outline of the ICM is used, so a segmenter's mistake there costs nothing.
"""

import math

import cv2
import numpy as np

from .._arrays._contrast import magnitude, quantile
from .._arrays._masks import crop_mask
from ._view import RADIUS, View, distance_within, gradient, largest_piece

# Per cent of the way from the darkest grey to that of the cavity.
_LEVELS = (15, 30, 45, 60, 75, 90)
_EXCESS_LEVELS = (25, 50, 70)
_SPECK = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
_N_RINGS = 8
_RING_DEPTHS = 0.025 + 0.05 * np.arange(_N_RINGS + 1)


def mass_measures(view: View) -> dict[str, float]:
    box, _ = crop_mask(view.cells)
    shade, body, interior = view.shade[box], view.depth[box] > 0.06, view.depth[box] > 0.14
    steepness = magnitude(*gradient(shade))
    darkest, clear = (quantile(shade[body], share) for share in (0.02, 0.75))
    masks = {f"dark{n}": shade < darkest + n / 100 * (clear - darkest) for n in _LEVELS}
    # The wall is dark all round, and would join every mass that lies against it.
    excess = _usual_shade(view)[box] - shade
    most = quantile(excess[body], 0.98)
    masks |= {f"darker{n}": excess > (1 - n / 100) * most for n in _EXCESS_LEVELS}
    return {
        f"{level}_{name}": value
        for level, mask in masks.items()
        for name, value in _describe(mask & body, interior, steepness).items()
    }


def _usual_shade(view: View) -> np.ndarray:
    """At each pixel, the grey of the clearer part of the tissue at the same depth."""
    rings = view.surface.unroll(view.shade, (1 - _RING_DEPTHS[:-1]).astype(np.float32))
    usual = np.sort(rings, axis=0)[int(0.65 * len(rings))]
    middle = quantile(view.shade[view.depth >= min(0.4, view.depth.max())], 0.7)
    return np.interp(view.depth, _RING_DEPTHS, [*usual, middle])


def _describe(dark: np.ndarray, interior: np.ndarray, steepness: np.ndarray) -> dict[str, float]:
    solid = cv2.morphologyEx(dark.view(np.uint8), cv2.MORPH_OPEN, _SPECK)
    piece = largest_piece(solid if solid.any() else dark)
    mass = np.zeros_like(solid)
    shape = piece_shape(piece)
    if piece is not None:
        cv2.drawContours(mass, [piece], 0, 1, cv2.FILLED)
    mass = mass.view(bool) & dark
    n_dark, n_mass = int(np.count_nonzero(dark)), int(np.count_nonzero(mass))
    is_edge = _border(mass) & interior
    edge = steepness[is_edge] if is_edge.any() else np.zeros(1)
    disc = math.pi * RADIUS**2
    return {
        "extent": math.sqrt(n_dark / disc),
        "size": math.sqrt(n_mass / disc),
        "share": n_mass / max(n_dark, 1),
        "solidity": shape["solidity"],
        "circularity": shape["circularity"],
        "thickness": float(distance_within(mass).max()),
        "edge": math.log(edge.mean() + 0.1),
        "weakest_edge": math.log(quantile(edge, 0.2) + 0.1),
        "border": math.sqrt(np.count_nonzero(_border(dark) & interior) / RADIUS),
    }


def piece_shape(contour: np.ndarray | None) -> dict[str, float]:
    """The solidity and circularity of a contour; 0 if it encloses nothing."""
    area = 0 if contour is None else cv2.contourArea(contour)
    if area == 0:
        return {"solidity": 0.0, "circularity": 0.0}
    return {
        "solidity": area / cv2.contourArea(cv2.convexHull(contour)),
        "circularity": 4 * math.pi * area / cv2.arcLength(contour, True) ** 2,
    }


def _border(mask: np.ndarray) -> np.ndarray:
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_GRADIENT, None).view(bool)
