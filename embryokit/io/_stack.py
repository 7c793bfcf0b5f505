"""The focal planes of one embryo."""

import os
from collections.abc import Sequence

import numpy as np

from ..exceptions import UnusableImageError
from ._image import read_image


def read_stack(paths: Sequence[str | os.PathLike[str]]) -> np.ndarray:
    """Read one file per plane, in the order given, as an array (planes, H, W)."""
    planes = [read_image(path) for path in paths]
    if len({(plane.shape, plane.dtype) for plane in planes}) != 1:
        raise UnusableImageError("unreadable: the planes differ in size or depth")
    return np.stack(planes)
