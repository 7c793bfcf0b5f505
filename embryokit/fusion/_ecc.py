"""Fusion by aligning and averaging."""

import numpy as np

from .._alignment.shifts import (
    Alignment,
    check_alignment_params,
    check_planes_match,
    find_alignment,
)
from .._alignment.warp import warp_stack
from .._imaging.stacks import check_stack, mean_plane
from .._typing import Cache
from ._base import Fuser


def fuse_ecc(stack: np.ndarray, *, motion: str = "translation") -> np.ndarray:
    """Align the planes and average them. Only a ``motion`` beyond translation runs ECC.

    Parameters
    ----------
    stack : ndarray of shape (planes, H, W)
    motion : {"translation", "euclidean", "affine"}, default="translation"

    Returns
    -------
    ndarray of shape (H, W), of the stack's type

    Raises
    ------
    UnusableImageError
        If the planes do not match.

    Examples
    --------
    >>> import numpy as np
    >>> fuse_ecc(np.uint8([[[10, 20]], [[30, 60]]]))
    array([[20, 40]], dtype=uint8)
    """
    check_alignment_params(motion)
    stack = check_stack(stack)
    alignment = find_alignment(stack, motion)
    check_planes_match(stack, alignment, motion)
    return mean_plane(warp_stack(stack, alignment))


class ECCFuser(Fuser):
    """Shift the planes of each stack onto each other and average them, by default without ECC.

    The default finds each shift by FFT correlation, which is faster than ECC and does not follow
    the well's rim. For the paper's method, pass ``motion="euclidean"`` or ``"affine"``: OpenCV's
    ECC iteration then refines each match. The result has little noise, but is soft.

    Parameters
    ----------
    motion : {"translation", "euclidean", "affine"}, default="translation"
        How planes may move, as in ``StackAligner``.
    align : bool, default=True
        Turn this off for planes that are aligned already.
    memory : str or joblib.Memory, optional
        Where to cache the result of each image.
    n_jobs : int, optional
        How many stacks to fuse at once.

    Examples
    --------
    >>> import numpy as np
    >>> ECCFuser().fit_transform(np.zeros((1, 7, 40, 50), np.uint8))[0]
    Specimen(uint8 (40, 50))
    """

    def __init__(
        self,
        *,
        motion: str = "translation",
        align: bool = True,
        memory: Cache = None,
        n_jobs: int | None = None,
    ) -> None:
        self.motion = motion
        self.align = align
        self.memory = memory
        self.n_jobs = n_jobs

    def _check_params(self) -> None:
        super()._check_params()
        check_alignment_params(self.motion)

    def _find_alignment(self, stack: np.ndarray) -> Alignment:
        return find_alignment(stack, self.motion)

    def _combine(self, planes: np.ndarray) -> np.ndarray:
        return mean_plane(planes)
