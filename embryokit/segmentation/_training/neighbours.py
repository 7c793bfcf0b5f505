"""Other embryos that reach into the frame."""

import cv2
import numpy as np

from ..._keras.views import shape_within

_SIDE = 96
# Bridges the gaps between an embryo's cells, but not the two zonae between embryos.
_BRIDGE = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))


def cut_neighbours(found: np.ndarray) -> np.ndarray | None:
    """Return a mask of the objects that meet the border, but for the largest, or None."""
    height, width = shape_within(found.shape, _SIDE)
    small = cv2.resize(found.view(np.uint8), (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    count, objects, boxes, centres = cv2.connectedComponentsWithStats(cv2.dilate(small, _BRIDGE))
    if count < 3:
        return None
    starts, ends = boxes[:, :2], boxes[:, :2] + boxes[:, 2:4]
    at_border = ((starts == 0) | (ends == (width, height))).any(axis=1)
    # One that the border cuts may still cover more than the thin ring of a whole one.
    main = 1 + np.argmax((boxes[:, 2] * boxes[:, 3] * np.where(at_border, 0.5, 1))[1:])
    is_cut = at_border & ((centres < starts[main]) | (centres > ends[main])).any(axis=1)
    is_cut[0] = False
    if not is_cut.any():
        return None
    where = is_cut[objects].view(np.uint8)
    return cv2.resize(where, found.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT).view(bool)
