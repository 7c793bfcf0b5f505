"""Scores for segmentation, fusion, grading and the agreement of raters."""

from ._agreement import agreement_scores as agreement_scores
from ._agreement import agreement_terms as agreement_terms
from ._agreement import count_grades as count_grades
from ._agreement import fleiss_kappa, pairwise_agreement
from ._fusion import q_abf, q_mi, spatial_frequency
from ._grading import calibration_error, serious_error_rate
from ._grading import confidence_bins as confidence_bins
from ._grading import whole_scale as whole_scale
from ._matching import match_regions as match_regions
from ._segmentation import BACKGROUND_RULES as BACKGROUND_RULES
from ._segmentation import (
    SegmentationScores,
    boundary_f1,
    iou_by_region,
    mean_iou,
    pixel_confusion_matrix,
    segmentation_scores,
)
from ._similarity import ms_ssim, psnr, rmse, sam, ssim, uqi

# The other names are for the rest of this library.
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
