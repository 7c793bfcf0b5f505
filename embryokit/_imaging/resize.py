"""Resizing without aliasing."""

import cv2
import numpy as np


def resize(image: np.ndarray, height: int, width: int) -> np.ndarray:
    """Resize a uint8, uint16 or float32 image, averaging over what each new pixel covers."""
    if image.shape == (height, width):
        return image
    shrinks = height * width < image.shape[0] * image.shape[1]
    return cv2.resize(
        image, (width, height), interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
    )


def halve(image: np.ndarray) -> np.ndarray:
    """The mean of each 2×2 block. Area averaging has a fast path for exact halving alone."""
    even = image[: image.shape[0] & ~1, : image.shape[1] & ~1]
    return cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def shrink_quickly(image: np.ndarray, factor: float) -> np.ndarray:
    """Resize by exactly ``factor``: much faster than :func:`resize`, and almost as clean."""
    while factor < 0.6 and min(image.shape) > 3:
        image = halve(image)
        factor *= 2
    return cv2.resize(image, None, fx=factor, fy=factor, interpolation=cv2.INTER_LINEAR)
