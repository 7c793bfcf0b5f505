"""Bringing pixels into one form: grey, one plane, and one answer to which value is white."""

import cv2
import numpy as np

from .exceptions import UnusableImageError

_DEPTHS = range(8, 34, 2)
_MATLAB_LUMA = np.array([0.298936021293775, 0.587043074451121, 0.114020904255103])
# Far more than a sensor's hot pixels, and far less than any part of an embryo.
_MAX_HOT_SHARE = 0.001
# Noise and interpolation push floats in the range 0 to 1 a little past it.
_UNIT_RANGE_END = 2
# Subtracting a background leaves noise below zero, but not this far down the negative range.
_MAX_NEGATIVE_NOISE = 1 / 32


def to_grey(rgb: np.ndarray) -> np.ndarray:
    """Convert RGB or RGBA, in the last axis, to grey of the same type, as MATLAB's rgb2gray.

    Examples
    --------
    >>> import numpy as np
    >>> to_grey(np.array([[[255, 0, 0], [9, 9, 9]]], np.uint8))
    array([[76,  9]], dtype=uint8)
    """
    if rgb.shape[-1] == 1:
        return rgb[..., 0]
    if rgb.shape[-1] not in (3, 4):
        raise ValueError(f"The last axis must hold RGB or RGBA; got shape {rgb.shape}.")
    if rgb.dtype == np.uint8 and rgb.ndim >= 3 and rgb.size:
        rows = rgb[..., :3].reshape(-1, rgb.shape[-2], 3)
        return cv2.transform(rows, _MATLAB_LUMA[None]).reshape(rgb.shape[:-1])
    grey = rgb[..., :3] @ _MATLAB_LUMA
    return (grey if rgb.dtype.kind == "f" else grey + 0.5).astype(rgb.dtype)


def single_plane(image: np.ndarray) -> np.ndarray:
    """Return an image as (H, W). A stack of several planes is declined."""
    if image.ndim == 3 and len(image) > 1:
        raise UnusableImageError(f"a stack of {len(image)} planes: fuse it first")
    return image[0] if image.ndim == 3 else image


def full_scale(image: np.ndarray) -> float:
    """Return the value of white in an image or a whole stack.

    Cameras store 10, 12 or 14 bits in 16-bit files, so beyond uint8 the type does not tell. This
    is the smallest even depth that holds all but hot pixels, or 1 for floats within about 0 to 1.
    """
    if image.dtype == np.uint8:
        return 255.0
    n_hot = int(_MAX_HOT_SHARE * image.size)
    if image.dtype.kind in "fb" and np.count_nonzero(image >= _UNIT_RANGE_END) <= n_hot:
        return 1.0
    for bits in _DEPTHS:
        if np.count_nonzero(image >= 2**bits) <= n_hot:
            return 2.0**bits - 1
    return float(np.partition(image, -1 - n_hot, axis=None)[-1 - n_hot])


def shift_signed(image: np.ndarray) -> np.ndarray:
    """Shift signed integers that use their negative range to unsigned ones, as ImageJ does."""
    if image.dtype.kind != "i":
        return image
    lowest = np.iinfo(image.dtype).min
    if np.mean(image < _MAX_NEGATIVE_NOISE * lowest) <= _MAX_HOT_SHARE:
        return image
    return image.astype(f"u{image.itemsize}") + -lowest


def remove_hot_pixels(image: np.ndarray) -> np.ndarray:
    """Give each pixel beyond the image's depth the median of its neighbours in the row.

    An image that has none is not copied.
    """
    if image.dtype == np.uint8:
        return image
    white = full_scale(image)
    limit = _UNIT_RANGE_END if white == 1 else white + 1
    if not image.max() >= limit:
        return image
    hot, repaired = np.flatnonzero(image >= limit), image.copy()
    neighbours = image.take(hot[:, None] + np.arange(-2, 3), mode="clip")
    repaired.flat[hot] = np.minimum(np.median(neighbours, axis=1), white)
    return repaired


def as_unit_float(image: np.ndarray) -> np.ndarray:
    """Return the image as float32, with white at 1."""
    scale = np.float32(1 / full_scale(image))
    return np.multiply(remove_hot_pixels(image), scale, dtype=np.float32)


def as_uint8(image: np.ndarray) -> np.ndarray:
    """Return the image as uint8, with white at 255. A uint8 image is not copied."""
    if image.dtype == np.uint8:
        return image
    if image.dtype == np.uint16:
        # A shift undoes both ways of widening 8 bits: shifting, and scaling white to white.
        shift = int(full_scale(image)).bit_length() - 8
        return (remove_hot_pixels(image) >> shift).astype(np.uint8)
    return (as_unit_float(image) * 255 + 0.5).clip(0, 255).astype(np.uint8)
