"""The segmentation metrics as scikit-learn scorers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .._public import public
from .._typing import Images, Targets
from .._validation import check_option
from ..base import truth_and_prediction
from ..metrics import BACKGROUND_RULES, segmentation_scores

_OVERALL = ("global_accuracy", "mean_accuracy", "mean_iou", "weighted_iou", "boundary_f1")
_BY_REGION = ("tpr", "neg_fnr", "ppv", "neg_fdr", "iou", "dice", "boundary_f1")


def segmentation_scorer(
    metric: str = "mean_iou", region: str | None = None, *, background: str = "exclude"
) -> Callable[..., float]:
    """Make a ``scoring=`` argument that judges a segmenter, or a Pipeline that holds one.

    The truth is y if that holds masks, or else the specimens' annotation. The steps of a Pipeline
    that follow its last segmenter are not run.

    Parameters
    ----------
    metric : str, default="mean_iou"
        ``"global_accuracy"``, ``"mean_accuracy"``, ``"mean_iou"`` or ``"weighted_iou"``; or one of
        the scores by region: ``"tpr"``, ``"neg_fnr"``, ``"ppv"``, ``"neg_fdr"``, ``"iou"``,
        ``"dice"`` and ``"boundary_f1"``. See :func:`embryokit.metrics.segmentation_scores`.
    region : str, optional
        The region to score. Without one, a score by region is averaged over the regions.
    background : {"exclude", "include", "ignore"}, default="exclude"
        How the background counts.

    Returns
    -------
    callable
        ``scorer(estimator, X, y=None)``. Higher is better. A region that is missed, or found
        where there is none, gets the worst score; one in neither truth nor prediction gets NaN.

    Examples
    --------
    >>> from embryokit.datasets import make_blastocysts
    >>> from embryokit.segmentation import HoughWatershedSegmenter
    >>> specimens, grades = make_blastocysts(2, random_state=0)
    >>> segmentation_scorer("dice", "cavity")(HoughWatershedSegmenter(), specimens, grades) > 0.8
    True
    """
    if region is None:
        check_option(metric, "metric", list(dict.fromkeys(_OVERALL + _BY_REGION)))
    else:
        check_option(metric, "The metric of one region", _BY_REGION)
    check_option(background, "background", BACKGROUND_RULES)
    return SegmentationScorer(metric, region, background)


@public("embryokit.segmentation")
@dataclass(frozen=True)
class SegmentationScorer:
    """The scorer that :func:`segmentation_scorer` returns. A stored search names this class."""

    metric: str
    region: str | None
    background: str

    def __call__(self, estimator: Any, X: Images, y: Targets = None) -> float:
        truth, predicted = truth_and_prediction(estimator, X, y)
        scores = segmentation_scores(truth, predicted, background=self.background)
        if self.region is None and self.metric in _OVERALL:
            return getattr(scores, self.metric)
        table = scores.by_region
        # Left undefined, the precision of a region that is never predicted would reward that.
        present = table[table["iou"].notna()]
        if self.metric.startswith("neg_"):
            values = -present[self.metric.removeprefix("neg_")].fillna(1)
        else:
            values = present[self.metric].fillna(0)
        if self.region is None:
            return float(values.mean())
        check_option(self.region, "region", list(table.index))
        return float(values.get(self.region, "nan"))
