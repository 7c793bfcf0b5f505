"""Cutting a mask down to what it covers."""

import cv2
import numpy as np


def crop_mask(mask: np.ndarray) -> tuple[tuple[slice, slice], np.ndarray]:
    """A mask's bounding box, at least one pixel, and its content as uint8 zeros and ones."""
    inside = np.ascontiguousarray(mask, bool).view(np.uint8)
    left, top, width, height = cv2.boundingRect(inside)
    box = np.s_[top : top + max(height, 1), left : left + max(width, 1)]
    return box, (inside[box] > 0).view(np.uint8)
