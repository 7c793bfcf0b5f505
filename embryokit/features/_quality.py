"""Whether a picture is good enough to grade."""

import math
from itertools import pairwise
from typing import Any

import cv2
import numpy as np

from .._arrays._resize import shrink_quickly
from .._pixels import as_uint8
from .._specimen import RegionMap, Specimen
from ..base import FeatureExtractor
from ._regions import labels_of
from ._view import blur, centre_and_radius, embryo_box, filled, hull_of

_RADIUS = 112
_STEPS = np.linspace(-1, 1, 41)
_DISC = np.array([(x, y) for x in _STEPS for y in _STEPS if x * x + y * y <= 1])


def quality_features(image: np.ndarray, regions: RegionMap | None = None) -> dict[str, float]:
    """Measure the framing and focus of an embryo. See :class:`QualityFeatures`.

    Parameters
    ----------
    image : ndarray of shape (H, W)
        Grey pixels of any depth.
    regions : RegionMap, optional
        By default the embryo is found.

    Returns
    -------
    dict of str to float

    Examples
    --------
    >>> from embryokit.datasets import make_blastocysts
    >>> quality_features(make_blastocysts(1, random_state=0)[0][0].image)["outside"]
    0.0
    """
    box, labels = embryo_box(labels_of(Specimen(image, regions)))
    border = hull_of(labels)
    corner = np.array([box[1].start, box[0].start])
    return {
        "outside": _share_outside(border + corner, np.array(image.shape[::-1])),
        "sharpness": _sharpness(as_uint8(image)[box], border),
    }


def _share_outside(border: np.ndarray, frame: np.ndarray) -> float:
    """Of the circle through the part of the border that does not run along the frame."""
    margin = 0.02 * np.ptp(border, axis=0).max()
    is_free = ((border > margin) & (border < frame - 1 - margin)).all(axis=1)
    if is_free.all():
        return 0.0
    if is_free.sum() < 5:
        return 1.0
    free = border[is_free].astype(float)
    *centre, rest = np.linalg.lstsq(np.c_[2 * free, np.ones(len(free))], (free**2).sum(axis=1))[0]
    disc = centre + math.sqrt(max(rest + np.dot(centre, centre), 0)) * _DISC
    return float(((disc < 0) | (disc > frame)).any(axis=1).mean())


def _sharpness(pixels: np.ndarray, border: np.ndarray) -> float:
    """Fine detail against coarser detail. The very finest is left out, being mostly noise."""
    centre, radius = centre_and_radius(border)
    factor = _RADIUS / radius
    image = shrink_quickly(pixels, factor).astype(np.float32)
    inside = filled((centre + 0.85 * (border - centre)) * factor, image.shape)
    smooth = [blur(image, sigma) for sigma in (0.7, 1.4, 2.8)]
    fine, coarse = (cv2.mean(cv2.absdiff(*pair), inside)[0] + 1e-3 for pair in pairwise(smooth))
    return math.log(fine / coarse)


class QualityFeatures(FeatureExtractor):
    """Framing and focus, for :class:`~embryokit.classification.AbstainingClassifier` to judge.

    ``quality_outside`` estimates the share of the embryo that lies outside the frame, so this
    step belongs before any cropping. ``quality_sharpness`` is the log ratio of fine to coarser
    detail, with the embryo at a standard size. Without a segmenter the embryo is found.

    Parameters
    ----------
    memory : str, path or joblib.Memory, optional
        Where to cache each image's result.
    n_jobs : int, optional
        How many images to measure at once.

    Examples
    --------
    >>> QualityFeatures().get_feature_names_out().tolist()
    ['quality_outside', 'quality_sharpness']
    """

    def __init__(self, *, memory: Any = None, n_jobs: int | None = None) -> None:
        self.memory = memory
        self.n_jobs = n_jobs

    def _measure(self, specimen: Specimen) -> np.ndarray:
        return np.array(list(quality_features(specimen.image, specimen.labels).values()))

    def _feature_names(self) -> list[str]:
        return ["quality_outside", "quality_sharpness"]
