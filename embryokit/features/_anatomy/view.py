"""An embryo at a standard size and contrast, with nothing of its surroundings."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from ..._imaging.kernels import NO, SLOPE, SMOOTH, filtered, gaussian_taps, kernel
from ..._imaging.masks import box_of
from ..._imaging.polar import Outline
from ..._imaging.resize import halve, shrink_quickly
from ..._pixels import as_uint8
from ..._specimen import BLASTOCYST_REGIONS, RegionMap
from ...exceptions import UnusableImageError
from .pieces import filled, hull_of

RADIUS = 40  # of the cells, in all maps but the fine ones
SIDE = 112
SHAPE = (SIDE, SIDE)
N_ANGLES = 128
# In radii of the cells. A wider region is a sliver or a nearly empty zona, and no embryo.
_MAX_WIDTH = 10
# In grey levels squared, so that flat cells do not have their noise amplified.
_MIN_VARIANCE = 0.25
_RIM_SCALE = np.array([0.98], np.float32)


@dataclass(frozen=True, eq=False)
class View:
    """Square maps centred on the cells. Greys count standard deviations from the cells' mean."""

    fine: np.ndarray  # at twice the size
    denoised: np.ndarray  # likewise
    image: np.ndarray
    surface: Outline
    cells: np.ndarray
    depth: np.ndarray  # below the cells' surface, as a share of their radius
    within_icm: np.ndarray  # likewise, below the ICM's
    regions: dict[str, np.ndarray]  # a blastocyst's, empty if the segmenter does not know them
    zona_thickness: np.ndarray  # in each direction, as a share of the cells' radius


def standard_view(image: np.ndarray, regions: RegionMap) -> View:
    """Cut the embryo out of a grey image."""
    box, labels = box_of(regions.mask)
    embryo = cells = hull_of(labels)
    if "zona" in regions.names:
        # 0 in the background and in the zona isolated.
        cells = hull_of(np.minimum(labels, labels ^ regions.names.index("zona")))
    if max(cv2.boundingRect(embryo.border)[2:]) - 1 > _MAX_WIDTH * cells.radius:
        raise UnusableImageError("no embryo found")
    factor = 2 * RADIUS / cells.radius
    surface, outside = (Outline.through(h.border, cells.centre, N_ANGLES) for h in (cells, embryo))

    isolated, medium = _isolate(as_uint8(image), box, embryo.border, outside)
    shift = np.rint(SIDE - (cells.centre + 0.5) * factor)
    in_view = surface.resized(factor / 2).shifted(shift / 2)
    right, down = map(int, shift.tolist())
    fine = np.empty((2 * SIDE, 2 * SIDE), np.float32)
    inside = in_view.resized(2).mask(fine.shape)
    _standardize(shrink_quickly(isolated, factor), medium, right, down, inside, fine)

    scale, corner = factor / 2, factor / 4 - 0.5
    to_view = np.array([[scale, 0, corner + right / 2], [0, scale, corner + down / 2]])
    masks = _split(cv2.warpAffine(labels, to_view, SHAPE, flags=cv2.INTER_NEAREST), regions.names)
    in_view = in_view.smoothed(16)
    inside = in_view.mask(SHAPE)
    return View(
        fine,
        blur(fine, 0.8),
        halve(fine),
        in_view,
        inside,
        distance_within(inside),
        distance_within(masks["icm"]),
        masks,
        (outside.radii - surface.radii) / cells.radius,
    )


def _isolate(
    image: np.ndarray, box: tuple[slice, slice], border: np.ndarray, outline: Outline
) -> tuple[np.ndarray, int]:
    """Cut out the box and paint around the embryo in its rim's median grey. Return both."""
    rim = outline.shifted(np.array([box[1].start, box[0].start])).unroll(image, _RIM_SCALE)
    medium = int(statistics.median(rim.ravel().tolist()))
    pixels = image[box]
    isolated = np.full(pixels.shape, medium, np.uint8)
    return cv2.copyTo(pixels, filled(border, pixels.shape), isolated), medium


def _split(labels: np.ndarray, names: Sequence[str]) -> dict[str, np.ndarray]:
    wanted = BLASTOCYST_REGIONS[1:]
    numbers = np.array([names.index(name) if name in names else 255 for name in wanted], np.uint8)
    return dict(zip(wanted, labels == numbers[:, None, None], strict=True))


@kernel
def _standardize(
    pixels: np.ndarray, medium: int, right: int, down: int, cells: np.ndarray, out: np.ndarray
) -> None:
    """Shift the pixels onto a background of ``medium``; give the cells mean 0 and variance 1."""
    count = total = squares = 0.0
    for y in range(2 * SIDE):
        for x in range(2 * SIDE):
            out[y, x] = medium
        if 0 <= y - down < len(pixels):
            for x in range(max(right, 0), min(right + pixels.shape[1], 2 * SIDE)):
                out[y, np.uint64(x)] = pixels[y - down, np.uint64(x - right)]
        for x in range(2 * SIDE):
            grey = out[y, x] * cells[y, x]
            count, total, squares = count + cells[y, x], total + grey, squares + grey * grey
    mean = total / count
    gain = 1 / math.sqrt(max(squares / count - mean * mean, _MIN_VARIANCE))
    for y in range(2 * SIDE):
        for x in range(2 * SIDE):
            out[y, x] = (out[y, x] - mean) * gain


def distance_within(mask: np.ndarray) -> np.ndarray:
    """Return each pixel's distance to the edge of a bool mask, in radii of the cells."""
    return cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 5) / RADIUS


def blur(image: np.ndarray, sigma: float) -> np.ndarray:
    """Blur a float32 map. At this size, ``cv2.GaussianBlur`` takes longer."""
    return filtered(image, _blur_taps(sigma), _blur_taps(sigma), NO)


@cache
def _blur_taps(sigma: float) -> np.ndarray:
    return gaussian_taps(2 * math.ceil(2.5 * sigma) + 1, sigma)


def sobel(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return Sobel's gradient of a float32 map."""
    return filtered(image, SMOOTH, SLOPE, NO), filtered(image, SLOPE, SMOOTH, NO)
