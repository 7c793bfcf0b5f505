"""Cutting a part out of an image at a standard scale, and measuring the lines in it."""

from typing import NamedTuple

import cv2
import numpy as np

from ..._imaging.polar import Outline
from ..._imaging.resize import shrink_quickly


class Patch(NamedTuple):
    """A resized part of an image, as float32."""

    pixels: np.ndarray
    origin: np.ndarray  # (x, y) of the patch in the image
    factor: float  # patch pixels per image pixel

    def from_image(self, outline: Outline) -> Outline:
        return outline.shifted(-self.origin).resized(self.factor)

    def in_image(self, outline: Outline) -> Outline:
        return outline.resized(1 / self.factor).shifted(self.origin)


def cut_patch(image: np.ndarray, centre: np.ndarray, reach: float, factor: float) -> Patch:
    """Cut out what lies within ``reach`` of ``centre`` (x, y), and resize it by ``factor``."""
    centre = centre.clip(0, image.shape[::-1])
    left, top = origin = np.maximum(centre - reach, 0).astype(int)
    right, bottom = (centre + reach).astype(int)
    pixels = shrink_quickly(image[top:bottom, left:right], factor)
    return Patch(pixels.astype(np.float32), origin, factor)


def log_light(pixels: np.ndarray) -> np.ndarray:
    """Take the log of the greys, so that an edge counts as much in the shade as in the light."""
    return np.log(pixels + np.float32(0.25 * pixels.mean() + 1))


def line_tensor(
    pixels: np.ndarray, blur: float, shading: int, window: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the structure tensor as dx² - dy², 2 dx dy and dx² + dy².

    ``blur`` and ``window`` are the sigmas before and after the gradient. Slopes that hold over
    ``shading`` pixels are left out.
    """
    smooth = cv2.GaussianBlur(pixels, (0, 0), blur)
    smooth -= cv2.blur(smooth, (shading, shading))
    dx, dy = (cv2.Scharr(smooth, -1, *order, scale=1 / 32) for order in ((1, 0), (0, 1)))
    xx, yy, xy = (cv2.GaussianBlur(p, (0, 0), window) for p in (dx * dx, dy * dy, dx * dy))
    return xx - yy, 2 * xy, xx + yy
