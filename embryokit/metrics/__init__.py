"""Scores for segmentation and fusion."""

from ._agreement import fleiss_kappa, pairwise_agreement
from ._fusion import q_abf, q_mi, spatial_frequency
from ._grading import calibration_error, serious_error_rate
from ._segmentation import (
    SegmentationScores,
    boundary_f1,
    iou_by_region,
    mean_iou,
    pixel_confusion_matrix,
    segmentation_scores,
)
from ._similarity import ms_ssim, psnr, rmse, sam, ssim, uqi

__all__ = [
    "SegmentationScores",
    "boundary_f1",
    "calibration_error",
    "fleiss_kappa",
    "iou_by_region",
    "mean_iou",
    "ms_ssim",
    "pairwise_agreement",
    "pixel_confusion_matrix",
    "psnr",
    "q_abf",
    "q_mi",
    "rmse",
    "sam",
    "segmentation_scores",
    "serious_error_rate",
    "spatial_frequency",
    "ssim",
    "uqi",
]
