"""Fusion by Laplacian pyramids."""

from numbers import Integral

import cv2
import numpy as np
from sklearn.utils import check_scalar

from .._imaging.stacks import as_native, check_stack, mean_plane, restore_type, rounding_offset
from .._typing import Cache
from ._base import Fuser
from ._blend import blend_level
from ._sharpness import sharpest_plane_map

_COARSEST_SIDE = 16


def fuse_laplacian(stack: np.ndarray, *, n_levels: int | None = None) -> np.ndarray:
    """Fuse aligned planes, taking the strongest local detail at each scale.

    Planes with about equal detail are averaged, which lowers noise. Each pixel of the result
    lies between the darkest and the brightest plane at that pixel, so there are no halos.

    Parameters
    ----------
    stack : ndarray of shape (planes, H, W)
        Aligned planes; see :func:`embryokit.preprocessing.align_stack`.
    n_levels : int, optional
        How often to halve the planes; what remains then is averaged. By default until the
        shorter side is 16 to 31 pixels, and at least twice.

    Returns
    -------
    ndarray of shape (H, W), of the stack's type

    Examples
    --------
    >>> import numpy as np
    >>> stripes = np.tile(np.uint8([0, 200]), (16, 8))
    >>> fuse_laplacian(np.stack([stripes, np.full_like(stripes, 100)]))[8, 6:10]
    array([  0, 200,   0, 200], dtype=uint8)
    """
    _check_levels(n_levels)
    stack = check_stack(stack)
    if n_levels is None:
        n_levels = max(2, (min(stack.shape[1:]) // _COARSEST_SIDE).bit_length() - 1)
    pyramid = [as_native(stack)]
    for _ in range(min(n_levels, max(stack.shape[1:]).bit_length())):
        pyramid.append(as_native(np.array([cv2.pyrDown(plane) for plane in pyramid[-1]])))

    fused = mean_plane(pyramid[-1])
    for level in reversed(range(len(pyramid) - 1)):
        fine, coarse = pyramid[level : level + 2]
        below, fused = as_native(fused), np.empty_like(fine[0])
        # Noise lives in the finest level, so the choice is softer there.
        blend_level(fine, coarse, below, level > 0, rounding_offset(fine), fused)
    return restore_type(fused, stack)


class LaplacianPyramidFuser(Fuser):
    """Fuse each focal stack by :func:`fuse_laplacian`, after aligning its planes.

    Parameters
    ----------
    n_levels : int, optional
        The depth of the pyramid. By default it follows the size of the image.
    align : bool, default=True
        Whether to remove drift as ``StackAligner()`` does. For another kind of motion, put a
        ``StackAligner`` before this step and turn this off.
    memory : str or joblib.Memory, optional
        Where to cache the result of each image.
    n_jobs : int, optional
        How many stacks to fuse at once.

    Examples
    --------
    >>> import numpy as np
    >>> stacks = np.zeros((1, 7, 40, 50), np.uint8)
    >>> LaplacianPyramidFuser().fit_transform(stacks)[0]
    Specimen(uint8 (40, 50))
    """

    def __init__(
        self,
        *,
        n_levels: int | None = None,
        align: bool = True,
        memory: Cache = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_levels = n_levels
        self.align = align
        self.memory = memory
        self.n_jobs = n_jobs

    def _check_params(self) -> None:
        super()._check_params()
        _check_levels(self.n_levels)

    def _combine(self, planes: np.ndarray) -> np.ndarray:
        return fuse_laplacian(planes, n_levels=self.n_levels)

    def _plane_map(self, planes: np.ndarray) -> np.ndarray:
        return sharpest_plane_map(planes)


def _check_levels(n_levels: int | None) -> None:
    if n_levels is not None:
        check_scalar(n_levels, "n_levels", Integral, min_val=1)
