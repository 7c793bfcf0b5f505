"""A region cut out of its image and divided into concentric rings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from .._imaging.masks import box_of
from .._pixels import as_uint8
from .._specimen import check_grey

Rings = int | Sequence[float]

_MAX_RINGS = 255


@dataclass(frozen=True)
class Patch:
    """The bounding box of a region, as C-ordered uint8 arrays.

    ``zones`` is 0 outside the region, and inside numbers the rings from 1 at the edge. A region
    with no rings is one zone.
    """

    pixels: np.ndarray
    zones: np.ndarray
    n_rings: int
    um_per_pixel: float | None = None

    @property
    def n_zones(self) -> int:
        return max(self.n_rings, 1)

    def interior(self, side: int) -> np.ndarray:
        """Return ``zones`` with 0 wherever the square centred on a pixel leaves the region."""
        # An even square has no centre pixel: OpenCV takes the one after the middle.
        eroded = cv2.erode(
            self.zones,
            np.ones((side, side), np.uint8),
            borderType=cv2.BORDER_CONSTANT,
            borderValue=0,
        )
        return self.zones * (eroded > 0) if self.n_rings else eroded

    def histograms(self, values: np.ndarray, n_bins: int, zones: np.ndarray) -> np.ndarray:
        """Count uint8 values in the whole region and then in each ring, one row for each."""
        if self.n_rings:
            shape, ranges = [self.n_rings, n_bins], [1, self.n_rings + 1, 0, n_bins]
            counts = cv2.calcHist([zones, values], [0, 1], None, shape, ranges)
        else:
            counts = cv2.calcHist([values], [0], zones, [n_bins], [0, n_bins])
        return self.prepend_total(counts.reshape(-1, n_bins).astype(np.float64))

    def prepend_total(self, sums: np.ndarray) -> np.ndarray:
        """Turn sums by zone into sums for the whole region and then for each ring."""
        return np.concatenate([sums.sum(axis=0, keepdims=True), sums]) if self.n_rings else sums


class Recipe:
    """A measurement whose settings have been checked.

    ``compute`` gives the ``measures`` for a whole patch, and then for each of its rings.
    """

    def __init__(
        self, measures: Sequence[str], compute: Callable[[Patch], np.ndarray], rings: Rings = 0
    ) -> None:
        self._compute, self._borders = compute, _ring_borders(rings)
        n_rings = 0 if self._borders is None else len(self._borders) + 1
        prefixes = ["", *(f"ring{ring + 1}_" for ring in range(n_rings))]
        self.names = [prefix + measure for prefix in prefixes for measure in measures]

    def values(
        self, image: np.ndarray, mask: np.ndarray | None, um_per_pixel: float | None = None
    ) -> np.ndarray:
        return self._compute(cut_patch(image, mask, self._borders, um_per_pixel)).ravel()

    def describe(self, image: np.ndarray, mask: np.ndarray | None) -> dict[str, float]:
        return dict(zip(self.names, self.values(image, mask).tolist(), strict=True))


def as_pixels(image: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    """Check that ``image`` is one grey picture of the mask's shape, and return it as uint8."""
    image = np.asarray(image)
    check_grey(image)
    if image.ndim != 2:
        raise ValueError(f"Features need one image (H, W); got {image.shape}. Fuse a stack first.")
    if mask is not None and np.shape(mask) != image.shape:
        raise ValueError(f"The mask has shape {np.shape(mask)}, but the image {image.shape}.")
    return as_uint8(image)


def cut_patch(
    image: np.ndarray,
    mask: np.ndarray | None,
    borders: np.ndarray | None = None,
    um_per_pixel: float | None = None,
) -> Patch:
    """Cut out where ``mask`` is not 0, or the whole image, with white at 255."""
    pixels = as_pixels(image, mask)
    mask = np.ones(pixels.shape, bool) if mask is None else np.asarray(mask)
    box, content = box_of(mask if mask.dtype == np.uint8 else np.asarray(mask, bool))
    zones, n_rings = (content > 0).view(np.uint8), 0
    if borders is not None:
        zones, n_rings = _ring_zones(zones, borders), len(borders) + 1
    return Patch(pixels[box].copy(), zones, n_rings, um_per_pixel)


def _ring_borders(rings: Rings) -> np.ndarray | None:
    if isinstance(rings, int | np.integer) and 0 <= rings <= _MAX_RINGS:
        return np.arange(1, rings) / rings if rings else None
    borders = np.asarray(rings)
    is_list = borders.ndim == 1 and borders.dtype.kind == "f" and len(borders) < _MAX_RINGS
    if is_list and np.all(np.diff(borders, prepend=0, append=1) > 0):
        return borders
    raise ValueError(
        f"rings must be a count from 0 to {_MAX_RINGS}, or rising depths between 0 and 1 at "
        f"which one ring ends and the next starts; got {rings!r}."
    )


def _ring_zones(inside: np.ndarray, borders: np.ndarray) -> np.ndarray:
    framed = cv2.copyMakeBorder(inside, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=0)
    depth = cv2.distanceTransform(framed, cv2.DIST_L2, cv2.DIST_MASK_5)[1:-1, 1:-1]
    zones = inside.copy()
    # The margin keeps rounding from splitting pixels that lie exactly on a border.
    for border in (borders * depth.max() + 1e-3).tolist():
        zones += depth > border
    return zones
