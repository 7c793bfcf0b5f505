"""Regions drawn over their image."""

import cv2
import numpy as np

from .._arrays._contrast import stretch
from .._arrays._masks import crop_mask
from .._specimen import RegionMap

# Okabe and Ito's colours, which stay apart for colour-blind readers.
_COLOURS = (
    (86, 180, 233),
    (0, 158, 115),
    (204, 121, 167),
    (240, 228, 66),
    (213, 94, 0),
    (0, 114, 178),
    (230, 159, 0),
)
_TINT = 0.12


def region_colours(regions: RegionMap) -> dict[str, tuple[int, int, int]]:
    """The RGB colour that :func:`draw_overlay` gives each region."""
    return {name: _COLOURS[i % len(_COLOURS)] for i, name in enumerate(regions.names[1:])}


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
        region = regions.region(name).view(np.uint8)
        box, inside = crop_mask(region)
        tint = np.c_[np.eye(3) * (1 - _TINT), np.multiply(colour, _TINT)]
        cv2.copyTo(cv2.transform(canvas[box], tint), inside, canvas[box])
        borders, _ = cv2.findContours(region, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        cv2.drawContours(canvas, borders, -1, colour, width, cv2.LINE_AA)
    return canvas
