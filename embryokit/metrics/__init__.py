"""Scores for segmentation and fusion."""

from ._fusion import q_abf, q_mi, spatial_frequency
from ._segmentation import iou_by_region, mean_iou
from ._similarity import ms_ssim, psnr, rmse, sam, ssim, uqi

__all__ = [
    "iou_by_region",
    "mean_iou",
    "ms_ssim",
    "psnr",
    "q_abf",
    "q_mi",
    "rmse",
    "sam",
    "spatial_frequency",
    "ssim",
    "uqi",
]
