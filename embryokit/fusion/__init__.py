"""Turning the focal planes of an embryo into one sharp image."""

from .._arrays._alignment import Alignment
from .._storage import publish
from ._base import Fuser, Fusion
from ._best_focus import BestFocusSelector
from ._ecc import ECCFuser, fuse_ecc
from ._laplacian import LaplacianPyramidFuser, fuse_laplacian
from ._scoring import FusionScorer, fusion_scorer
from ._sharpness import sharpest_plane, sharpest_plane_map
from ._unet import KerasUNetFuser

__all__ = [
    "Alignment",
    "BestFocusSelector",
    "ECCFuser",
    "Fuser",
    "Fusion",
    "FusionScorer",
    "KerasUNetFuser",
    "LaplacianPyramidFuser",
    "fuse_ecc",
    "fuse_laplacian",
    "fusion_scorer",
    "sharpest_plane",
    "sharpest_plane_map",
]
publish(__name__)
