"""Grading by what lies around the embryo. Success at that is a batch effect."""

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier

from .._arrays._polar import Outline

_SAMPLED_SIDE = 160
_CLEARANCE = 1.25  # in radii, so that halos and debris on the zona stay out
_BORDER = 0.1
_LEAST_SHARE = 0.1


def describe_background(image: np.ndarray, embryo: Outline | None) -> np.ndarray:
    """The light, its slope and the noise of a uint8 image, away from the embryo."""
    step = max(1, min(image.shape) // _SAMPLED_SIDE)
    greys = image[::step, ::step].astype(np.float32)
    y, x = np.indices(greys.shape) * step
    beside = image[y, np.minimum(x + 1, image.shape[1] - 1)]
    centre = np.array(image.shape[::-1]) / 2 if embryo is None else embryo.centre
    radius = min(image.shape) / 2 if embryo is None else embryo.radii.max()
    distance = np.hypot(x - centre[0], y - centre[1])
    # Only the frame's border, so that the area sampled does not tell the embryo's size.
    border = np.ones(greys.shape, bool)
    rows, columns = (int(_BORDER * side) + 1 for side in greys.shape)
    border[rows:-rows, columns:-columns] = False
    nearest = min(_CLEARANCE * radius, np.quantile(distance[border], 1 - _LEAST_SHARE))
    outside = border & (distance >= nearest)
    places = np.c_[x[outside] / image.shape[1], y[outside] / image.shape[0], np.ones(outside.sum())]
    slope = np.linalg.lstsq(places, greys[outside])[0][:2]
    noise = np.minimum(np.abs(greys - beside)[outside], 8).mean()
    return np.r_[np.quantile(greys[outside], [0.05, 0.25, 0.5, 0.75, 0.95]), slope, noise]


def background_grader() -> ExtraTreesClassifier:
    """Trees, since batches are clusters and need not follow any trend."""
    return ExtraTreesClassifier(40, min_samples_leaf=3, max_features=None, random_state=0)
