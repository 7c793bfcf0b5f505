"""Whether a picture is good enough to grade."""

import math
from itertools import pairwise

import cv2
import numpy as np

from .._imaging.masks import box_of
from .._imaging.resize import shrink_quickly
from .._pixels import as_uint8
from .._specimen import RegionMap, Specimen
from .._typing import Cache
from ..base import FeatureExtractor
from ._anatomy.pieces import Hull, filled, hull_of
from ._anatomy.view import blur
from ._regions import labels_of

# The embryo's radius in pixels, and the part of it in which sharpness is measured.
_RADIUS, _INNER_PART = 112, 0.85
# As a share of the embryo's size. Nearer to the frame, a border counts as running along it.
_MARGIN = 0.02
# Fewer points of the border than this do not fix a circle.
_MIN_POINTS = 5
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
    box, labels = box_of(labels_of(Specimen(image, regions)).mask)
    hull = hull_of(labels)
    return {
        "outside": _fraction_outside(hull, box, image.shape),
        "sharpness": _sharpness(as_uint8(image)[box], hull),
    }


def _fraction_outside(hull: Hull, box: tuple[slice, slice], shape: tuple[int, ...]) -> float:
    """Fit a circle to the border within the frame, and return how much of it lies outside."""
    rows, columns = box
    room = min(rows.start, columns.start, shape[0] - rows.stop, shape[1] - columns.stop)
    if room > _MARGIN * max(shape):
        return 0.0
    border, frame = hull.border + np.array([columns.start, rows.start]), np.array(shape[::-1])
    margin = _MARGIN * np.ptp(border, axis=0).max()
    is_inside = ((border > margin) & (border < frame - 1 - margin)).all(axis=1)
    if is_inside.all():
        return 0.0
    if is_inside.sum() < _MIN_POINTS:
        return 1.0
    points = border[is_inside]
    *centre, rest = np.linalg.lstsq(
        np.c_[2 * points, np.ones(len(points))], (points**2).sum(axis=1)
    )[0]
    disc = centre + math.sqrt(max(rest + np.dot(centre, centre), 0)) * _DISC
    return float(((disc < 0) | (disc > frame)).any(axis=1).mean())


def _sharpness(pixels: np.ndarray, hull: Hull) -> float:
    """Return the log ratio of fine to coarser detail. The finest is left out as mostly noise."""
    border, centre, radius = hull
    factor = _RADIUS / radius
    image = shrink_quickly(pixels, factor).astype(np.float32)
    inside = filled((centre + _INNER_PART * (border - centre)) * factor, image.shape)
    smooth = [blur(image, sigma) for sigma in (0.7, 1.4, 2.8)]
    floor = 1e-3 * cv2.countNonZero(inside)
    fine, coarse = (cv2.norm(*pair, cv2.NORM_L1, inside) + floor for pair in pairwise(smooth))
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

    def __init__(self, *, memory: Cache = None, n_jobs: int | None = None) -> None:
        self.memory = memory
        self.n_jobs = n_jobs

    def _measure(self, specimen: Specimen) -> np.ndarray:
        return np.array(list(quality_features(specimen.image, specimen.labels).values()))

    def _feature_names(self) -> list[str]:
        return ["quality_outside", "quality_sharpness"]
