"""Choosing one plane in place of fusing."""

from dataclasses import replace

import numpy as np

from .._alignment.shifts import Alignment, find_alignment
from .._detection.embryo.outline import embryo_mask
from .._typing import Cache
from ..exceptions import UnusableImageError
from ._base import Fuser
from ._sharpness import sharpest_plane


class BestFocusSelector(Fuser):
    """Keep the plane of each stack that is sharpest within the embryo: the baseline for fusion.

    The embryo is sought in the middle plane; where none is found, the whole frame counts.
    See :func:`sharpest_plane`.

    Parameters
    ----------
    align : bool, default=True
        Whether to move the plane into the middle plane's coordinates. It moves by whole
        pixels, which keeps its grey levels and its texture.
    memory : str or joblib.Memory, optional
        Where to cache the result of each image.
    n_jobs : int, optional
        How many stacks to work on at once.

    Examples
    --------
    >>> import numpy as np
    >>> stack = np.stack([np.zeros((9, 9)), np.zeros((9, 9)), np.eye(9)])
    >>> np.array_equal(BestFocusSelector().fit_transform([stack])[0].image, stack[2])
    True
    """

    def __init__(
        self, *, align: bool = True, memory: Cache = None, n_jobs: int | None = None
    ) -> None:
        self.align = align
        self.memory = memory
        self.n_jobs = n_jobs

    def _find_alignment(self, stack: np.ndarray) -> Alignment:
        alignment = find_alignment(stack)
        return replace(alignment, warps=alignment.warps.round(), shifts=alignment.shifts.round())

    def _combine(self, planes: np.ndarray) -> np.ndarray:
        # A view would keep the whole stack in memory.
        return planes[_sharpest_in_embryo(planes)].copy()

    def _plane_map(self, planes: np.ndarray) -> np.ndarray:
        dtype = np.min_scalar_type(len(planes) - 1)
        return np.full(planes.shape[1:], _sharpest_in_embryo(planes), dtype)


def _sharpest_in_embryo(planes: np.ndarray) -> int:
    try:
        mask = embryo_mask(planes[len(planes) // 2])
    except UnusableImageError:
        mask = None
    return sharpest_plane(planes, mask)
