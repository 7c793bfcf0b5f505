"""Pictures of results. matplotlib is loaded only when a Display plots."""

from ._fusion import FusionDisplay
from ._intervals import ComparisonDisplay, ImportanceDisplay
from ._overlay import draw_overlay, region_colours
from ._reliability import ReliabilityDisplay
from ._segmentation import PixelConfusionDisplay, SegmentationDisplay

__all__ = [
    "ComparisonDisplay",
    "FusionDisplay",
    "ImportanceDisplay",
    "PixelConfusionDisplay",
    "ReliabilityDisplay",
    "SegmentationDisplay",
    "draw_overlay",
    "region_colours",
]
