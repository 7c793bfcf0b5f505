"""Ranking grey levels, and stretching them as MATLAB's stretchlim and imadjust do."""

import cv2
import numpy as np

from .._pixels import as_uint8, full_scale


def quantile(values: np.ndarray, share: float) -> float:
    """The value that ``share`` of the others lie below, without np.quantile's overhead."""
    rank = int(share * values.size)
    return float(np.partition(values, rank, axis=None)[rank])


def stretch_limits(image: np.ndarray, saturation: float = 0.01) -> tuple[float, float]:
    """The grey levels that leave the share ``saturation`` of the pixels in each tail."""
    if image.dtype == np.uint8:
        rows = np.ascontiguousarray(image).reshape(-1, image.shape[-1])
        counts = cv2.calcHist([rows], [0], None, [256], [0, 256]).ravel().astype(np.int64)
        below = np.cumsum(counts) / counts.sum()
        return float(np.argmax(below > saturation)), float(np.argmax(below >= 1 - saturation))
    cut = int(saturation * image.size)
    low, high = np.partition(image, (cut, image.size - 1 - cut), axis=None)[[cut, -1 - cut]]
    return float(low), float(high)


def rescale_levels(image: np.ndarray, low: float, high: float, floor: int = 0) -> np.ndarray:
    """Map ``low`` to ``floor`` and ``high`` to 255, as uint8. Equal limits change nothing."""
    if high <= low:
        return as_uint8(image)

    def rescale(values: np.ndarray) -> np.ndarray:
        unit = ((values.astype(np.float32) - low) / (high - low)).clip(0, 1)
        return (unit * (255 - floor) + (floor + 0.5)).astype(np.uint8)

    if image.dtype != np.uint8:
        return rescale(image)
    rows = np.ascontiguousarray(image).reshape(-1, image.shape[-1])
    return cv2.LUT(rows, rescale(np.arange(256))).reshape(image.shape)


def stretch(image: np.ndarray, saturation: float = 0.01, floor: int = 0) -> np.ndarray:
    """Stretch an image, or a stack on one scale, onto ``floor`` to 255 as uint8."""
    return rescale_levels(image, *stretch_limits(image, saturation), floor)


def to_8_bits(image: np.ndarray) -> np.ndarray:
    """As uint8, stretched only if a deep image would otherwise keep few levels, or lose some."""
    if image.dtype == np.uint8:
        return image
    low, high = float(image.min()), float(image.max())
    is_faint = high - low < full_scale(image) / 8
    return rescale_levels(image, low, high) if is_faint or low < 0 else as_uint8(image)


def magnitude(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """As ``cv2.magnitude``, whose last digit depends on where in memory the arrays lie."""
    return np.sqrt(x * x + y * y)
