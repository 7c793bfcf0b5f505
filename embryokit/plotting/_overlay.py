"""Regions drawn over their image."""

import numpy as np

from .._drawing import colours_of, draw_regions
from .._imaging.contrast import stretch
from .._specimen import RegionMap


def region_colours(regions: RegionMap) -> dict[str, tuple[int, int, int]]:
    """Return the RGB colour that :func:`draw_overlay` gives each region.

    A region of a known scheme always has the same one; the others take those that are left.

    Examples
    --------
    >>> from embryokit import RegionMap
    >>> region_colours(RegionMap([[1]], ["background", "icm"]))
    {'icm': (240, 228, 66)}
    """
    return colours_of(regions.names)


def draw_overlay(image: np.ndarray, regions: RegionMap) -> np.ndarray:
    """Tint and outline each region on a grey image. Returns an RGB uint8 array.

    Examples
    --------
    >>> from embryokit.datasets import make_blastocysts
    >>> specimen = make_blastocysts(1, random_state=0)[0][0]
    >>> draw_overlay(specimen.image, specimen.annotation).shape
    (320, 320, 3)
    """
    return draw_regions(stretch(image, 0.002), regions.mask, regions.names)
