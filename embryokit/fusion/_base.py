"""The base of stages that turn a focal stack into one image."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.utils import check_scalar

from .._alignment.shifts import Alignment, check_planes_match, find_alignment
from .._alignment.warp import warp_stack
from .._public import public
from .._specimen import Specimen
from .._typing import Images, Targets
from ..base import ImageStage, like_input
from ._scoring import fusion_scorer, holds_images


@public("embryokit.fusion")
@dataclass(frozen=True, eq=False, repr=False)
class Fusion:
    """A fused image, and how it came about.

    Attributes
    ----------
    image : ndarray of shape (H, W)
    planes : ndarray of shape (planes, H, W)
        The planes as they were fused, that is, after alignment.
    plane_map : integer ndarray of shape (H, W), or None
        The plane that each pixel mostly comes from. None if the fuser chooses no planes.
    alignment : Alignment or None
        Each plane's ``shifts``, and whether its alignment ``failed``. None if not aligned.
    """

    image: np.ndarray
    planes: np.ndarray
    plane_map: np.ndarray | None
    alignment: Alignment | None


class Fuser(ImageStage):
    """Turn each stack into one image, in the coordinates of its middle plane.

    A single image or a stack of one plane passes through. A stack whose planes do not match, such
    as one of two embryos, is unusable. Aligning finds that, so ``align=False`` takes it on trust.

    A subclass stores ``align``, implements ``_combine``, and may implement ``_plane_map``.
    """

    align: bool = True
    _takes_stacks = True

    def _combine(self, planes: np.ndarray) -> np.ndarray:
        """Fuse two or more aligned planes into one image of their type."""
        raise NotImplementedError

    def _plane_map(self, planes: np.ndarray) -> np.ndarray | None:
        return None

    def _find_alignment(self, stack: np.ndarray) -> Alignment:
        return find_alignment(stack)

    def _check_params(self) -> None:
        check_scalar(self.align, "align", (bool, np.bool_))

    def _is_worth_caching(self, specimen: Specimen) -> bool:
        return specimen.image.ndim == 3

    def fuse(self, X: Images) -> np.ndarray | pd.Series:
        """Return one :class:`Fusion` per sample: the image with its plane map and alignment.

        Unlike ``transform``, this also fuses planes that do not match, to show which ``failed``.
        """
        return like_input(self._map(self._explain_one, X), X)

    def score(self, X: Images, y: Targets = None) -> float:
        """Return the mean SSIM if ``y`` holds all-in-focus images.

        Otherwise return the mean Q_AB/F against the strongest edges of the aligned planes.
        """
        return fusion_scorer("ssim" if holds_images(y) else "q_abf_strongest")(self, X, y)

    def _transform_one(self, specimen: Specimen) -> Specimen:
        if specimen.image.ndim == 2:
            return specimen
        fusion = self._fuse_one(specimen)
        if fusion.alignment is not None:
            motion = getattr(self, "motion", "translation")
            check_planes_match(specimen.image, fusion.alignment, motion)
        return replace(specimen, image=fusion.image)

    def _explain_one(self, specimen: Specimen) -> Fusion:
        fusion = self._fuse_one(specimen)
        return replace(fusion, plane_map=self._plane_map(fusion.planes))

    def _fuse_one(self, specimen: Specimen) -> Fusion:
        planes = specimen.image.reshape(-1, *specimen.image.shape[-2:])
        alignment = self._find_alignment(planes) if self.align else None
        if len(planes) == 1:
            return Fusion(planes[0], planes, None, alignment)
        if alignment is not None:
            planes = warp_stack(planes, alignment)
        return Fusion(self._combine(planes), planes, None, alignment)
