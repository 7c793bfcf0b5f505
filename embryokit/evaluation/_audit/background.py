"""Grading by what lies around the embryo. Success at that is a batch effect."""

from functools import lru_cache

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

from ..._imaging.polar import Outline

_SAMPLED_SIDE = 160
_CLEARANCE = 1.25  # in radii, so that halos and debris on the zona stay out
_BORDER = 0.1  # of each side
_MIN_SHARE = 0.1  # of the border, which is used even if the embryo fills the frame
_MAX_NOISE = 8  # a larger step between neighbouring pixels is an edge
_QUANTILES = np.array([0.05, 0.25, 0.5, 0.75, 0.95])


def describe_background(image: np.ndarray, embryo: Outline | None) -> np.ndarray:
    """Measure the light, its slope and the noise of a uint8 image, away from the embryo."""
    y, x = _border_pixels(*image.shape)
    centre = np.array(image.shape[::-1]) / 2 if embryo is None else embryo.centre
    radius = min(image.shape) / 2 if embryo is None else embryo.radii.max()
    distance = np.sqrt(np.square(x - centre[0]) + np.square(y - centre[1]))
    outside = distance >= _CLEARANCE * radius
    if outside.mean() < _MIN_SHARE:
        outside = distance >= np.quantile(distance, 1 - _MIN_SHARE)
    y, x = y[outside], x[outside]
    at = y * image.shape[1] + x
    greys = image.take(at).astype(float)
    beside = image.take(at + (x < image.shape[1] - 1))
    places = np.array([x / image.shape[1], y / image.shape[0], np.ones(len(x))])
    slope = np.linalg.lstsq(places @ places.T, places @ greys)[0][:2]
    noise = np.minimum(np.abs(greys - beside), _MAX_NOISE).mean()
    ranks = _QUANTILES * (len(greys) - 1)  # np.quantile is much slower
    return np.array([*np.interp(ranks, np.arange(len(greys)), np.sort(greys)), *slope, noise])


@lru_cache(4)
def _border_pixels(height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the pixels to sample: only the border's, whose area does not tell the embryo's."""
    step = max(1, min(height, width) // _SAMPLED_SIDE)
    border = np.ones((-(-height // step), -(-width // step)), bool)
    rows, columns = (int(_BORDER * side) + 1 for side in border.shape)
    border[rows:-rows, columns:-columns] = False
    y, x = border.nonzero()
    return y * step, x * step


def background_grader(is_continuous: bool = False) -> ExtraTreesClassifier | ExtraTreesRegressor:
    """Return trees, since batches are clusters and need not follow any trend."""
    trees = ExtraTreesRegressor if is_continuous else ExtraTreesClassifier
    return trees(40, min_samples_leaf=3, max_features=None, random_state=0, n_jobs=1)
