"""Removing the drift between the planes of a focal stack."""

from dataclasses import replace

import numpy as np
import pandas as pd

from .._alignment.shifts import (
    Alignment,
    check_alignment_params,
    check_planes_match,
    find_alignment,
)
from .._alignment.warp import warp_stack
from .._imaging.stacks import check_stack
from .._specimen import Specimen
from .._typing import Cache, Images
from ..base import ImageStage, like_input


def align_stack(
    stack: np.ndarray, *, motion: str = "translation", max_step: float | None = None
) -> tuple[np.ndarray, Alignment]:
    """Move each plane so that the embryo lies where it does in plane ``len(stack) // 2``.

    Texture is followed, not the rim of the well or burnt-in text. A border that a plane does
    not cover is filled from its neighbour.

    Parameters
    ----------
    stack : ndarray of shape (planes, H, W)
        In order of depth.
    motion : {"translation", "euclidean", "affine"}, default="translation"
        Euclidean motion adds rotation; affine adds scale and shear as well.
    max_step : float, optional
        The longest move between neighbouring planes, in pixels. By default a fifth of the
        shorter side. A plane that moved further, or matches no neighbour, stays unaligned.

    Returns
    -------
    aligned : ndarray of the stack's shape and type
    alignment : embryokit.fusion.Alignment
        Each plane's ``shifts`` and ``warps``, and whether it ``failed``.

    Examples
    --------
    >>> import numpy as np
    >>> scene = np.random.default_rng(0).random((80, 80))
    >>> aligned, alignment = align_stack(np.stack([scene[:64, :64], scene[2:66, 5:69]]))
    >>> alignment.shifts[0].round()
    array([2., 5.])
    """
    check_alignment_params(motion, max_step)
    planes = check_stack(stack)
    alignment = find_alignment(planes, motion, max_step)
    aligned = warp_stack(planes, alignment) if len(planes) > 1 else planes
    return aligned.reshape(np.shape(stack)), alignment


class StackAligner(ImageStage):
    """Align the planes of each focal stack by :func:`align_stack`.

    Labels and annotations belong to the middle plane, which does not move. A single image
    passes through. A stack whose planes do not match, such as one of two embryos, is unusable;
    :meth:`estimate` shows which planes ``failed``.

    Parameters
    ----------
    motion : {"translation", "euclidean", "affine"}, default="translation"
    max_step : float, optional
        The longest move between neighbouring planes, in pixels. By default a fifth of the
        shorter side.
    memory : str or joblib.Memory, optional
        Where to cache the result of each image.
    n_jobs : int, optional
        How many stacks to align at once.

    Examples
    --------
    >>> import numpy as np
    >>> blank = np.zeros((1, 3, 40, 50), np.uint8)
    >>> StackAligner().fit_transform(blank)[0]
    Specimen(uint8 (3, 40, 50))
    >>> StackAligner().estimate(blank)[0].failed
    array([ True, False,  True])
    """

    _takes_stacks = True

    def __init__(
        self,
        *,
        motion: str = "translation",
        max_step: float | None = None,
        memory: Cache = None,
        n_jobs: int | None = None,
    ) -> None:
        self.motion = motion
        self.max_step = max_step
        self.memory = memory
        self.n_jobs = n_jobs

    def estimate(self, X: Images) -> np.ndarray | pd.Series:
        """Return one ``Alignment`` per sample: how its planes move, and which of them failed."""
        return like_input(self._map(self._estimate_one, X), X)

    def _check_params(self) -> None:
        check_alignment_params(self.motion, self.max_step)

    def _estimate_one(self, specimen: Specimen) -> Alignment:
        return find_alignment(check_stack(specimen.image), self.motion, self.max_step)

    def _transform_one(self, specimen: Specimen) -> Specimen:
        aligned, alignment = align_stack(specimen.image, motion=self.motion, max_step=self.max_step)
        check_planes_match(specimen.image, alignment, self.motion)
        return replace(specimen, image=aligned)
