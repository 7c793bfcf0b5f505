"""The fusion metrics as scikit-learn scorers."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .. import metrics
from .._alignment.shifts import find_alignment
from .._alignment.warp import warp_stack
from .._imaging.stacks import check_stack
from .._public import public
from .._typing import Images, Targets
from .._validation import check_option
from ..base import as_samples, as_specimens, load_sample, reusable
from ..io import IMAGE_SUFFIXES

_AGAINST_TRUTH: dict[str, Callable[[np.ndarray, np.ndarray], float]] = {
    "neg_rmse": lambda truth, image: -metrics.rmse(truth, image),
    "neg_sam": lambda truth, image: -metrics.sam(truth, image),
    "psnr": metrics.psnr,
    "uqi": metrics.uqi,
    "ssim": metrics.ssim,
    "ms_ssim": metrics.ms_ssim,
}
_AGAINST_PLANES: dict[str, Callable[[np.ndarray, np.ndarray], float]] = {
    "q_abf": lambda stack, image: metrics.q_abf(_aligned(stack), image),
    "q_abf_strongest": lambda stack, image: metrics.q_abf(_aligned(stack), image, strongest=True),
    "q_mi": lambda stack, image: metrics.q_mi(_aligned(stack), image),
    "spatial_frequency": lambda stack, image: metrics.spatial_frequency(image),
}


def fusion_scorer(metric: str = "q_abf_strongest") -> Callable[..., float]:
    """Make a ``scoring=`` argument that judges a fuser, or a pipeline that ends in one.

    Parameters
    ----------
    metric : str, default="q_abf_strongest"
        ``"psnr"``, ``"ssim"``, ``"ms_ssim"``, ``"uqi"``, ``"neg_rmse"`` and ``"neg_sam"`` need
        the all-in-focus images as y. ``"q_abf"``, ``"q_abf_strongest"`` and ``"q_mi"`` compare
        with the planes of X, aligned alike for every candidate. ``"spatial_frequency"`` looks at
        the result alone. See :mod:`embryokit.metrics`.

    Returns
    -------
    callable
        ``scorer(estimator, X, y=None)``, the mean over the samples. Higher is better.

    Examples
    --------
    >>> import numpy as np
    >>> from embryokit.fusion import LaplacianPyramidFuser
    >>> stacks = [np.stack([np.eye(20)] * 3)]
    >>> round(fusion_scorer("ssim")(LaplacianPyramidFuser(), stacks, [np.eye(20)]), 3)
    1.0
    """
    check_option(metric, "metric", [*_AGAINST_TRUTH, *_AGAINST_PLANES])
    return FusionScorer(metric)


def holds_images(y: Targets) -> bool:
    """Return whether y holds images or their files, rather than grades or nothing."""
    if isinstance(y, pd.DataFrame):
        y = y.iloc[:, 0]
    first: Any = None if y is None else next(iter(y), None)
    if isinstance(first, str | os.PathLike):
        return os.path.splitext(first)[1].lower() in IMAGE_SUFFIXES or os.path.isfile(first)
    return np.ndim(getattr(first, "image", first)) >= 2


@public("embryokit.fusion")
@dataclass(frozen=True)
class FusionScorer:
    """The scorer that :func:`fusion_scorer` returns. A stored search names this class."""

    metric: str

    def __call__(self, estimator: Any, X: Images, y: Targets = None) -> float:
        needs_truth = self.metric in _AGAINST_TRUTH
        if needs_truth and not holds_images(y):
            raise ValueError(
                f"{self.metric} needs the all-in-focus images as y. "
                "Without them, use q_abf_strongest."
            )
        X = reusable(X)
        fused = as_specimens(estimator.transform(X))
        references = as_samples(y if needs_truth else X)
        if len(references) != len(fused):
            raise ValueError(f"There are {len(fused)} stacks but {len(references)} images in y.")
        measure = (_AGAINST_TRUTH | _AGAINST_PLANES)[self.metric]
        pairs = zip(map(load_sample, references), fused, strict=True)
        return float(np.mean([measure(given.image, result.image) for given, result in pairs]))


def _aligned(stack: np.ndarray) -> np.ndarray:
    stack = check_stack(stack)
    return warp_stack(stack, find_alignment(stack))
