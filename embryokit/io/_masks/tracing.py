"""Turning a mask into polygons that are easy to edit, and that give back every pixel."""

from typing import NamedTuple

import cv2
import numpy as np

from ..._specimen import BLASTOCYST_REGIONS, RegionMap
from .names import recode
from .shapes import Shape, flatten, inside_outlines

# How far an edge may stray from midway between two pixels. Below 0.5, it touches no centre.
_SLACK = 0.48
_MAX_STEPS_IN_AN_EDGE = 128


class Polygon(NamedTuple):
    """A region's name, and (x, y) corners with (0, 0) at the frame's corner."""

    label: str
    points: np.ndarray


def trace_polygons(regions: RegionMap) -> list[Polygon]:
    """Outline each piece of each region, largest first. A hole is a polygon on top.

    A blastocyst's zona, TE and cavity also reach beneath the regions within them, so that the
    pixels which an edit takes from the ICM go to the cavity.
    """
    own = {name: regions.mask == value for value, name in enumerate(regions.names)}
    layers, within = dict(own), np.zeros(regions.mask.shape, bool)
    for name in reversed(BLASTOCYST_REGIONS[1:]):
        if name in own and own[name].any():
            layers[name] = within = within | own[name]
    polygons = _outline(layers)
    # Layers cannot show an outer region within an inner one, such as an island of TE.
    return polygons if _draws(polygons, regions) else _outline(own)


def _outline(layers: dict[str, np.ndarray]) -> list[Polygon]:
    from skimage.measure import find_contours  # slow to import

    found = []
    for name, inside in layers.items():
        is_background = name == "background"
        x, y, width, height = cv2.boundingRect((inside ^ is_background).view(np.uint8))
        padded = np.pad(inside[y : y + height, x : x + width], 1, constant_values=is_background)
        for contour in find_contours(padded, 0.5, positive_orientation="high"):
            area = cv2.contourArea(contour.astype(np.float32), oriented=True)
            if area > 0:  # not a hole
                points = _simplify(contour)[:, ::-1] + (x - 0.5, y - 0.5)
                found.append((area, Polygon(name, points)))
    return [polygon for _, polygon in sorted(found, key=lambda pair: -pair[0])]


def _simplify(contour: np.ndarray) -> np.ndarray:
    """Keep few points of a closed contour, such that every pixel's centre stays on its side."""
    points = contour @ (1, 1j)
    # Each point is midway between a pixel inside and one outside: a gate that edges must pass.
    across = np.where(contour[:, 0] % 1, _SLACK, _SLACK * 1j)
    steps = np.diff(points, prepend=points[-2])
    across *= np.sign((across / steps).imag)
    gates = np.array([points - across, points, points + across])
    kept = [0]
    while (start := kept[-1]) < len(points) - 1:
        ahead = gates[:, start + 1 : start + 1 + _MAX_STEPS_IN_AN_EDGE] - points[start]
        low, angle, high = np.angle(ahead / ahead[1, 0])
        low, high = np.maximum.accumulate(low), np.minimum.accumulate(high)
        kept.append(start + 1 + np.flatnonzero((low <= angle) & (angle <= high))[-1])
    return contour[kept[:-1]]


def _draws(polygons: list[Polygon], regions: RegionMap) -> bool:
    size = regions.mask.shape
    shapes = [Shape.of(label, inside_outlines([points], size)) for label, points in polygons]
    drawn = flatten(shapes, size, "")
    values = [regions.names.index(code) for code in drawn.codes]
    return np.array_equal(recode(drawn.mask, values), regions.mask)
