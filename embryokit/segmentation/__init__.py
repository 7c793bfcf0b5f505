"""Stages that divide an image into named regions."""

from .._storage import publish
from ._hough_watershed import HoughWatershedSegmenter, segment_blastocyst

__all__ = ["HoughWatershedSegmenter", "segment_blastocyst"]
publish(__name__)
