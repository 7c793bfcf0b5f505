"""Stages that prepare images: size and contrast, alignment, cropping."""

from .._storage import publish
from ._aligner import StackAligner, align_stack
from ._cropper import EmbryoCropper, crop_embryo
from ._standardizer import ImageStandardizer, standardize_image

__all__ = [
    "EmbryoCropper",
    "ImageStandardizer",
    "StackAligner",
    "align_stack",
    "crop_embryo",
    "standardize_image",
]
publish(__name__)
