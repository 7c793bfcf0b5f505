"""An embryo at a standard size and contrast, with nothing of its surroundings."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from .._arrays._polar import Outline
from .._arrays._resize import halve, shrink_quickly
from .._pixels import as_uint8
from .._specimen import RegionMap
from ..exceptions import UnusableImageError

RADIUS = 40  # of the cells, in all maps but the fine one
SIDE = 112
SHAPE = (SIDE, SIDE)
N_ANGLES = 128
# In radii of the cells. What is wider is a sliver, or a zona with next to nothing in it.
_WIDEST = 10


@dataclass(frozen=True, eq=False)
class View:
    """Square maps centred on the cells. Greys count standard deviations from the cells' mean."""

    fine: np.ndarray  # at twice the size of the others
    surface: Outline
    regions: RegionMap
    zona_thickness: np.ndarray  # in each direction, as a share of the cells' radius

    @cached_property
    def image(self) -> np.ndarray:
        return halve(self.fine)

    @cached_property
    def shade(self) -> np.ndarray:
        return blur(self.image, 1)

    @cached_property
    def cells(self) -> np.ndarray:
        return self.surface.mask(SHAPE)

    @cached_property
    def depth(self) -> np.ndarray:
        """Below the cells' surface, as a share of their radius."""
        return distance_within(self.cells)

    def region(self, name: str) -> np.ndarray:
        """The mask of a region, which is empty if the segmenter does not know it."""
        return self.regions.region(name) if name in self.regions.names else np.zeros(SHAPE, bool)


def standard_view(image: np.ndarray, regions: RegionMap) -> View:
    """Cut the embryo out of a grey image."""
    box, labels = embryo_box(regions)
    embryo_border = cell_border = hull_of(labels)
    if "zona" in regions.names:
        cell_border = hull_of(labels * (labels != regions.names.index("zona")))
    centre, radius = centre_and_radius(cell_border)
    if np.ptp(embryo_border, axis=0).max() > _WIDEST * radius:
        raise UnusableImageError("no embryo found")
    factor = 2 * RADIUS / radius
    surface, outside = (Outline.through(b, centre, N_ANGLES) for b in (cell_border, embryo_border))

    pixels = as_uint8(image)[box]
    medium = int(np.median(outside.unroll(pixels, np.array([0.98], np.float32))))
    alone = np.full(pixels.shape, medium, np.uint8)
    cv2.copyTo(pixels, filled(embryo_border, pixels.shape), alone)
    small = shrink_quickly(alone, factor).astype(np.float32) - medium
    shift = np.rint(SIDE - (centre + 0.5) * factor)
    fine = cv2.warpAffine(small, np.c_[np.eye(2), shift], (2 * SIDE,) * 2, flags=cv2.INTER_NEAREST)

    to_view = np.c_[factor / 2 * np.eye(2), (shift + factor / 2 - 1) / 2]
    mask = cv2.warpAffine(labels, to_view, SHAPE, flags=cv2.INTER_NEAREST)
    in_view = surface.resized(factor / 2).shifted(shift / 2)
    cells = in_view.resized(2).mask(fine.shape).view(np.uint8)
    mean, spread = (value.item() for value in cv2.meanStdDev(fine, mask=cells))
    return View(
        (fine - mean) / max(spread, 0.5),
        in_view.smoothed(16),
        RegionMap(mask, regions.names),
        (outside.radii - surface.radii) / radius,
    )


def embryo_box(regions: RegionMap) -> tuple[tuple[slice, slice], np.ndarray]:
    """The embryo's bounding box, and the labels in it as uint8."""
    labels = np.ascontiguousarray(regions.mask, np.uint8)
    left, top, width, height = cv2.boundingRect(labels)
    box = np.s_[top : top + max(height, 1), left : left + max(width, 1)]
    return box, labels[box]


def hull_of(mask: np.ndarray) -> np.ndarray:
    """Evenly spaced points (x, y) on the convex hull of a uint8 mask, stray specks aside."""
    pieces, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    areas = list(map(cv2.contourArea, pieces))
    if max(areas, default=0) < 25:
        raise UnusableImageError("no embryo found")
    least = 0.02 * max(areas)
    kept = [piece for piece, area in zip(pieces, areas, strict=True) if area > least]
    corners = cv2.convexHull(np.concatenate(kept))
    x, y = np.r_[corners[:, 0], corners[0]].T
    along = np.r_[0, np.hypot(np.diff(x), np.diff(y)).cumsum()]
    steps = np.linspace(0, along[-1], N_ANGLES, endpoint=False)
    return np.stack([np.interp(steps, along, x), np.interp(steps, along, y)], 1, dtype=np.float32)


def filled(border: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The uint8 mask of a convex polygon."""
    return cv2.fillConvexPoly(np.zeros(shape, np.uint8), np.rint(border).astype(np.int32), 1)


def centre_and_radius(border: np.ndarray) -> tuple[np.ndarray, float]:
    """Of the disc that has a polygon's centroid and area."""
    moments = cv2.moments(border)
    centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    return centre, math.sqrt(moments["m00"] / math.pi)


def largest_piece(mask: np.ndarray) -> np.ndarray | None:
    """The contour of a bool mask's largest piece."""
    pieces, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return max(pieces, key=cv2.contourArea, default=None)


def distance_within(mask: np.ndarray) -> np.ndarray:
    """From each pixel of a bool mask to its edge, as a share of the cells' radius."""
    distance = cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 5)
    return np.minimum(distance, SIDE) / RADIUS


def blur(image: np.ndarray, sigma: float) -> np.ndarray:
    size = 2 * math.ceil(2.5 * sigma) + 1
    return cv2.GaussianBlur(image, (size, size), sigma)


def gradient(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return cv2.Sobel(image, -1, 1, 0), cv2.Sobel(image, -1, 0, 1)


def named(form: str, rows: Sequence[object], columns: dict[str, np.ndarray]) -> dict[str, float]:
    """One value for each row of each column, under ``form.format(row, column)``."""
    return {
        form.format(row, column): value
        for column, values in columns.items()
        for row, value in zip(rows, values.tolist(), strict=True)
    }
