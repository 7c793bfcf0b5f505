"""Regions drawn over their image."""

from itertools import product

import cv2
import numpy as np

from .._drawing import colours_of, draw_regions
from .._imaging.contrast import stretch
from .._specimen import RegionMap

_FONT = cv2.FONT_HERSHEY_SIMPLEX
_LINE_SHARE, _MIN_LINE_HEIGHT = 0.04, 12  # of the image's shorter side, and in pixels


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


def draw_overlay(image: np.ndarray, regions: RegionMap, *, legend: bool = False) -> np.ndarray:
    """Tint and outline each region on a grey image. Returns an RGB uint8 array.

    With ``legend``, the regions that have pixels are named in the corner that hides least of them.

    Examples
    --------
    >>> from embryokit.datasets import make_blastocysts
    >>> specimen = make_blastocysts(1, random_state=0)[0][0]
    >>> draw_overlay(specimen.image, specimen.annotation).shape
    (320, 320, 3)
    """
    overlay = draw_regions(stretch(image, 0.002), regions.mask, regions.names)
    if legend and regions.mask.any():
        _add_legend(overlay, regions)
    return overlay


def _add_legend(overlay: np.ndarray, regions: RegionMap) -> None:
    colours = {k: rgb for k, rgb in region_colours(regions).items() if regions.region(k).any()}
    line = max(_MIN_LINE_HEIGHT, round(_LINE_SHARE * min(regions.mask.shape)))
    scale, thickness, gap = line / 36, max(1, line // 18), line // 4
    longest = max(cv2.getTextSize(name, _FONT, scale, thickness)[0][0] for name in colours)
    panel = np.full((line * len(colours) + gap, line + longest + 2 * gap, 3), 32, np.uint8)
    for row, (name, colour) in enumerate(colours.items()):
        top, bottom = row * line + gap, (row + 1) * line
        panel[top:bottom, gap:line] = colour
        origin = line + gap, bottom - gap // 2 - 1
        cv2.putText(panel, name, origin, _FONT, scale, (255, 255, 255), thickness, cv2.LINE_AA)
    height, width = map(min, panel.shape[:2], regions.mask.shape)
    corners = product((np.s_[:height], np.s_[-height:]), (np.s_[:width], np.s_[-width:]))
    overlay[min(corners, key=lambda box: np.count_nonzero(regions.mask[box]))] = panel[
        :height, :width
    ]
