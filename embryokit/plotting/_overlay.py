"""Regions drawn over their image."""

from itertools import cycle

import cv2
import numpy as np

from .._imaging.contrast import stretch
from .._imaging.masks import crop_mask
from .._specimen import RegionMap
from ..regions import UNLABELLED

# The blastocyst and the five oocyte classes get Okabe and Ito's colours, which stay apart for
# colour-blind readers. Those of the finer structures differ most from their usual neighbours.
_COLOURS = {
    "zona": (86, 180, 233),
    "te": (0, 158, 115),
    "cavity": (204, 121, 167),
    "icm": (240, 228, 66),
    "cytoplasm": (230, 159, 0),
    "polar_body": (213, 94, 0),
    "cumulus": (0, 114, 178),
    "clear_cytoplasm": (255, 205, 130),
    "granular_cytoplasm": (160, 160, 0),
    "granular_area": (140, 60, 200),
    "ser_cluster": (0, 245, 220),
    "dark_cytoplasm": (125, 75, 30),
    "vacuole": (50, 50, 255),
    "germinal_vesicle": (60, 220, 60),
    "first_polar_body": (235, 30, 40),
    "fragmented_polar_body": (255, 60, 220),
    "multiple_polar_bodies": (135, 0, 80),
    "perivitelline_space": (0, 105, 70),
    UNLABELLED: (128, 128, 128),
}
_TINT = 0.12


def region_colours(regions: RegionMap) -> dict[str, tuple[int, int, int]]:
    """Return the RGB colour that :func:`draw_overlay` gives each region.

    A region of a known scheme always has the same one; the others take those that are left.

    Examples
    --------
    >>> from embryokit import RegionMap
    >>> region_colours(RegionMap([[1]], ["background", "icm"]))
    {'icm': (240, 228, 66)}
    """
    free = [c for name, c in _COLOURS.items() if name not in (*regions.names, UNLABELLED)]
    spare = cycle(free or _COLOURS.values())
    return {name: _COLOURS.get(name) or next(spare) for name in regions.names[1:]}


def draw_overlay(image: np.ndarray, regions: RegionMap) -> np.ndarray:
    """Tint and outline each region on a grey image. Returns an RGB uint8 array.

    Examples
    --------
    >>> from embryokit.datasets import make_blastocysts
    >>> specimen = make_blastocysts(1, random_state=0)[0][0]
    >>> draw_overlay(specimen.image, specimen.annotation).shape
    (320, 320, 3)
    """
    canvas = cv2.cvtColor(stretch(image, 0.002), cv2.COLOR_GRAY2RGB)
    width = max(1, round(max(image.shape) / 500))
    for name, colour in region_colours(regions).items():
        region = (regions.mask == regions.names.index(name)).view(np.uint8)
        box, inside = crop_mask(region)
        tint = np.c_[np.eye(3) * (1 - _TINT), np.multiply(colour, _TINT)]
        cv2.copyTo(cv2.transform(canvas[box], tint), inside, canvas[box])
        borders, _ = cv2.findContours(region, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        cv2.drawContours(canvas, borders, -1, colour, width, cv2.LINE_AA)
    return canvas
