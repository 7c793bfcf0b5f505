"""The embryo's outline."""

import numpy as np

from .._pixels import as_uint8
from ._locate import locate_embryo
from ._polar import Outline


def find_embryo(image: np.ndarray) -> Outline:
    """The outer edge of the zona. Raises ``UnusableImageError`` if there is no embryo."""
    return locate_embryo(as_uint8(image))


def embryo_mask(image: np.ndarray) -> np.ndarray:
    """The bool mask of all within :func:`find_embryo`."""
    return find_embryo(image).mask(image.shape)
