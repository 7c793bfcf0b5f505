"""How well predicted regions match true ones."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd

from .._public import public
from .._specimen import RegionMap
from .._validation import check_option
from ._boundaries import boundary_f1_by_region
from ._matching import Match, match_regions

BACKGROUND_RULES = ("exclude", "include", "ignore")


@public("embryokit.metrics")
@dataclass(frozen=True, eq=False)
class SegmentationScores:
    """What :func:`segmentation_scores` returns.

    Attributes
    ----------
    global_accuracy : float
        The share of labelled pixels that are right (gAcc).
    mean_accuracy : float
        The mean of the regions' true positive rates (mAcc).
    mean_iou : float
        The mean of the regions' IoU (mIoU).
    weighted_iou : float
        The same, weighted by the regions' true areas (wIoU).
    boundary_f1 : float
        The mean over the regions of each image, and then over the images.
    by_region : DataFrame
        A row for each region, with ``tpr``, ``fnr``, ``ppv``, ``fdr``, ``iou``, ``dice`` and
        ``boundary_f1``. A score without pixels to define it is NaN, and is in no mean.
    confusion : DataFrame
        Pixel counts, with a row for each true region and a column for each predicted one.
    """

    global_accuracy: float
    mean_accuracy: float
    mean_iou: float
    weighted_iou: float
    boundary_f1: float
    by_region: pd.DataFrame
    confusion: pd.DataFrame


def segmentation_scores(
    truth: Iterable[RegionMap],
    predicted: Iterable[RegionMap],
    *,
    background: str = "exclude",
    tolerance: float | None = None,
) -> SegmentationScores:
    """Score predicted regions against true ones, pooling the pixels of all images.

    Regions are matched by name, never by mask value. A predicted region that the truth does not
    name counts as its parent, as ``"embryo"`` or as background: the first that the truth names.
    A true region counts as its parent if the prediction names only the parent, and scores 0 if it
    names neither. Pixels that the truth calls ``"unlabelled"`` count nowhere.

    Parameters
    ----------
    truth, predicted : iterable of RegionMap
        One for each image. They are read once, a pair at a time.
    background : {"exclude", "include", "ignore"}, default="exclude"
        With ``"exclude"`` the background is in no mean, but a region that spills into it loses
        by that. With ``"include"`` it is a region like any other, as in MATLAB. With ``"ignore"``
        the true background is taken as unlabelled.
    tolerance : float, optional
        Border pixels match if they are less than this many pixels apart. By default 0.75% of
        each image's diagonal.

    Examples
    --------
    >>> from embryokit import RegionMap
    >>> truth = RegionMap([[0, 1, 1, 2]], ["background", "te", "icm"])
    >>> found = RegionMap([[0, 0, 2, 1]], ["background", "icm", "te"])
    >>> scores = segmentation_scores([truth], [found])
    >>> scores.global_accuracy, scores.mean_iou, float(scores.by_region.loc["te", "ppv"])
    (0.75, 0.75, 1.0)
    """
    counts, borders = [], []
    for match in _matches(truth, predicted, background):
        counts.append(match.confusion())
        borders.append(boundary_f1_by_region(match, tolerance))
    confusion = _pool(counts)
    regions = confusion.index[0 if background == "include" else 1 :].rename("region")
    areas, by_image = confusion.sum(axis=1)[regions], pd.DataFrame(borders)[regions]
    if not areas.any():
        raise ValueError("The true masks mark no region, so there is nothing to score.")
    by_region = _overlap_scores(confusion).reindex(regions).assign(boundary_f1=by_image.mean())
    return SegmentationScores(
        global_accuracy=float(np.trace(confusion) / confusion.sum().sum()),
        mean_accuracy=float(by_region["tpr"].mean()),
        mean_iou=float(by_region["iou"].mean()),
        weighted_iou=float((by_region["iou"] * areas).sum() / areas.sum()),
        boundary_f1=float(by_image.mean(axis=1).mean()),
        by_region=by_region,
        confusion=confusion,
    )


def pixel_confusion_matrix(
    truth: Iterable[RegionMap], predicted: Iterable[RegionMap]
) -> pd.DataFrame:
    """Count the pixels of all images by true region (rows) and predicted region (columns).

    Regions are matched as in :func:`segmentation_scores`.

    Examples
    --------
    >>> from embryokit import RegionMap
    >>> truth = RegionMap([[0, 1, 1]], ["background", "icm"])
    >>> found = RegionMap([[1, 1, 2]], ["background", "zona", "icm"])
    >>> pixel_confusion_matrix([truth], [found]).loc["icm"].to_dict()
    {'background': 1, 'icm': 1}
    """
    return _pool([match.confusion() for match in _matches(truth, predicted, "include")])


def boundary_f1(
    truth: Iterable[RegionMap],
    predicted: Iterable[RegionMap],
    *,
    background: str = "exclude",
    tolerance: float | None = None,
) -> float:
    """Score the borders: return the mean F1 over each image's regions, then over the images.

    A region's border is its pixels that touch another region or the frame along a side. A region
    that is in neither map of an image is skipped, and one that is in only one scores 0. The
    parameters are those of :func:`segmentation_scores`.

    Examples
    --------
    >>> from embryokit import RegionMap
    >>> truth = RegionMap([[1, 0, 0, 0]], ["background", "icm"])
    >>> found = RegionMap([[0, 0, 1, 0]], ["background", "icm"])
    >>> boundary_f1([truth], [found], tolerance=2), boundary_f1([truth], [found], tolerance=2.1)
    (0.0, 1.0)
    """
    scores = segmentation_scores(truth, predicted, background=background, tolerance=tolerance)
    return scores.boundary_f1


def iou_by_region(truth: Iterable[RegionMap], predicted: Iterable[RegionMap]) -> dict[str, float]:
    """Return the IoU of each region that the truth names, pooled over all images.

    Regions are matched as in :func:`segmentation_scores`. The background is left out, and so is
    a region without pixels in either.

    Examples
    --------
    >>> from embryokit import RegionMap
    >>> truth = RegionMap([[0, 1, 1, 2]], ["background", "te", "icm"])
    >>> found = RegionMap([[0, 0, 2, 1]], ["background", "icm", "te"])
    >>> iou_by_region([truth], [found])
    {'te': 0.5, 'icm': 1.0}
    """
    scores = _overlap_scores(pixel_confusion_matrix(truth, predicted))
    return scores["iou"].drop("background").dropna().to_dict()


def mean_iou(truth: Iterable[RegionMap], predicted: Iterable[RegionMap]) -> float:
    """Return the mean of :func:`iou_by_region`."""
    scores = iou_by_region(truth, predicted)
    if not scores:
        raise ValueError("The masks hold only background, so there is nothing to score.")
    return sum(scores.values()) / len(scores)


def _matches(
    truth: Iterable[RegionMap], predicted: Iterable[RegionMap], background: str
) -> Iterator[Match]:
    check_option(background, "background", BACKGROUND_RULES)
    if isinstance(truth, RegionMap) or isinstance(predicted, RegionMap):
        raise TypeError("Scores take one RegionMap for each image: pass [truth], [predicted].")
    missing: Any = object()
    for true, found in zip_longest(truth, predicted, fillvalue=missing):
        if true is missing or found is missing:
            raise ValueError("The true and the predicted masks differ in number.")
        yield match_regions(true, found, background == "ignore")


def _pool(confusions: list[pd.DataFrame]) -> pd.DataFrame:
    """Sum confusion matrices whose regions may differ."""
    if not confusions:
        raise ValueError("There are no masks to score.")
    total = pd.concat(confusions).groupby(level=0, sort=False).sum().astype(np.int64)
    return total.rename_axis(index="true", columns="predicted")


def _overlap_scores(confusion: pd.DataFrame) -> pd.DataFrame:
    right, true, found = np.diag(confusion), confusion.sum(axis=1), confusion.sum(axis=0)
    scores = {
        "tpr": right / true,
        "fnr": (true - right) / true,
        "ppv": right / found,
        "fdr": (found - right) / found,
        "iou": right / (true + found - right),
        "dice": 2 * right / (true + found),
    }
    return pd.DataFrame(scores)
