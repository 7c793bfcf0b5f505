"""Bringing pixels into one form: one plane, and one answer to which value is white."""

import numpy as np

from .exceptions import UnusableImageError

_CAMERA_DEPTHS = (8, 10, 12, 14, 16)


def single_plane(image: np.ndarray) -> np.ndarray:
    """An image as (H, W). A stack of several planes is declined."""
    if image.ndim == 3 and len(image) > 1:
        raise UnusableImageError(f"a stack of {len(image)} planes: fuse it first")
    return image[0] if image.ndim == 3 else image


def full_scale(image: np.ndarray) -> float:
    """The value of white in an image or a whole stack.

    Cameras store 10, 12 or 14 bits in 16-bit files, so beyond uint8 the type does not tell:
    this is the smallest camera depth that holds the data, or 1 for floats within about 0 to 1.
    """
    if image.dtype == np.uint8:
        return 255.0
    brightest = float(image.max())
    # Noise and interpolation push unit-range floats a little past 1.
    if image.dtype.kind in "fb" and brightest < 2:
        return 1.0
    return next((2.0**bits - 1 for bits in _CAMERA_DEPTHS if brightest < 2**bits), brightest)


def as_unit_float(image: np.ndarray) -> np.ndarray:
    """The image as float32, with white at 1."""
    return np.multiply(image, np.float32(1 / full_scale(image)), dtype=np.float32)


def as_uint8(image: np.ndarray) -> np.ndarray:
    """The image as uint8, with white at 255. A uint8 image is not copied."""
    if image.dtype == np.uint8:
        return image
    if image.dtype == np.uint16:
        # A shift undoes both ways of widening 8 bits: shifting, and scaling white to white.
        return (image >> (int(full_scale(image)).bit_length() - 8)).astype(np.uint8)
    return (as_unit_float(image) * 255 + 0.5).clip(0, 255).astype(np.uint8)
