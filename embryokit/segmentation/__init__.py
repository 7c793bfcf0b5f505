"""Stages that divide an image into named regions."""

from .._storage import publish
from ._deeplab import KerasDeepLabSegmenter
from ._fcn import KerasFCNSegmenter
from ._fitting import paper_class_weights
from ._gabor import GaborSegmenter, segment_by_gabor
from ._hough_watershed import HoughWatershedSegmenter, segment_blastocyst
from ._keras_segmenter import KerasSegmenter
from ._oocyte import OocyteSegmenter, segment_oocyte
from ._presets import make_paper_segmenter
from ._scoring import SegmentationScorer, segmentation_scorer
from ._segnet import KerasSegNetSegmenter
from ._unet import KerasUNetSegmenter

__all__ = [
    "GaborSegmenter",
    "HoughWatershedSegmenter",
    "KerasDeepLabSegmenter",
    "KerasFCNSegmenter",
    "KerasSegNetSegmenter",
    "KerasSegmenter",
    "KerasUNetSegmenter",
    "OocyteSegmenter",
    "SegmentationScorer",
    "make_paper_segmenter",
    "paper_class_weights",
    "segment_blastocyst",
    "segment_by_gabor",
    "segment_oocyte",
    "segmentation_scorer",
]
publish(__name__)
