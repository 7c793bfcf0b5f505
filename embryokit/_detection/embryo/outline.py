"""Finding the one embryo in an image."""

from dataclasses import dataclass

import numpy as np

from ..._imaging.contrast import to_8_bits
from ..._imaging.polar import Outline
from ..._imaging.resize import shrink_quickly
from ...exceptions import UnusableImageError
from .locate import locate_embryo
from .walls import WORKING_RADIUS, trace_cells, trace_zona, wall_clarity

MIN_RADIUS = 16  # in pixels: a smaller embryo's zona is under two pixels thick
_PATCH_REACH = 1.65  # in radii of the cells, to hold the thickest zona
_MIN_GREY_RANGE = 3  # less is the rounding of a blank image
# Empty wells and debris fall below these values of a Candidate, and real blastocysts do not.
_MIN_TEXTURE, _MIN_EDGE = 0.37, 0.45
# Specks of dust are small, so an object under this share of the frame needs a clearer wall.
_SMALL_SHARE, _MIN_SMALL_CLARITY, _MIN_CLARITY = 0.12, 1.0, 0.25


@dataclass(frozen=True, eq=False)
class TracedEmbryo:
    """An embryo cut out at a standard size, with its outlines in that cut-out."""

    patch: np.ndarray
    cells: Outline
    zona: Outline
    origin: np.ndarray  # (x, y) of the patch in the image
    factor: float  # patch pixels per image pixel

    def in_image(self, outline: Outline) -> Outline:
        return outline.resized(1 / self.factor).shifted(self.origin)


def trace_embryo(image: np.ndarray) -> TracedEmbryo:
    """Find the embryo in a grey image, or raise ``UnusableImageError``."""
    image = to_8_bits(image)
    if min(image.shape) < 2 * MIN_RADIUS:
        raise UnusableImageError(f"no embryo found: the image is only {min(image.shape)} px across")
    if all(np.ptp(image[::step, ::step]) < _MIN_GREY_RANGE for step in (64, 4)):
        raise UnusableImageError("blank image")
    found = locate_embryo(image)
    if (
        found is None
        or found.inside < _MIN_TEXTURE
        or found.edge < _MIN_EDGE
        or found.outline.radius < MIN_RADIUS
    ):
        raise UnusableImageError("no embryo found")

    rough = found.outline
    reach = _PATCH_REACH * rough.radii.max()
    left, top = origin = np.maximum(rough.centre - reach, 0).astype(int)
    right, bottom = (rough.centre + reach).astype(int)
    factor = WORKING_RADIUS / rough.radius
    patch = shrink_quickly(image[top:bottom, left:right], factor).astype(np.float32)
    cells = trace_cells(patch, rough.shifted(-origin).resized(factor))
    is_small = rough.radius < _SMALL_SHARE * image.size**0.5
    if found.edge * wall_clarity(patch, cells) < (_MIN_SMALL_CLARITY if is_small else _MIN_CLARITY):
        raise UnusableImageError("no embryo found")
    return TracedEmbryo(patch, cells, trace_zona(patch, cells), origin, factor)


def find_embryo(image: np.ndarray) -> Outline:
    """Return the outer edge of the zona, in the image's coordinates."""
    embryo = trace_embryo(image)
    return embryo.in_image(embryo.zona)


def embryo_mask(image: np.ndarray) -> np.ndarray:
    """Return the bool mask of all within :func:`find_embryo`."""
    return find_embryo(image).mask(image.shape)
