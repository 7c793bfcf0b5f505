"""Scores for segmentation and fusion."""

from ._segmentation import iou_by_region, mean_iou

__all__ = ["iou_by_region", "mean_iou"]
