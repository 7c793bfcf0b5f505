"""Scores of a fused image that need no all-in-focus reference."""

import math

import cv2
import numpy as np
from scipy.special import expit
from scipy.stats import entropy

from .._pixels import full_scale
from ._similarity import rmse

_LEVELS = 256
_TINY = 1e-12


def q_abf(stack: np.ndarray, fused: np.ndarray, *, strongest: bool = False) -> float:
    """Return Q_AB/F of Xydeas and Petrović: how well the planes' edges survive fusion.

    It runs from 0 to 0.9748, the score of identical images. Planes in different focus
    disagree, so no image scores near that against seven of them.

    Parameters
    ----------
    stack : ndarray of shape (planes, H, W)
        The planes, aligned with ``fused``.
    fused : ndarray of shape (H, W)
    strongest : bool, default=False
        Count at each pixel only the plane with the strongest edge. The published score also
        rewards likeness to blurred planes, so that with many planes a copy of one, or their
        average, can outscore a sharp image.

    Examples
    --------
    >>> import numpy as np
    >>> round(q_abf([np.eye(9), np.eye(9)], np.eye(9)), 4)
    0.9748
    """
    stack, fused = _check_stack_and_fused(stack, fused)
    sources, result = np.array([_edges(plane) for plane in stack]), _edges(fused)
    if strongest:
        sources = np.take_along_axis(sources, sources[:, :1].argmax(axis=0, keepdims=True), axis=0)
    kept, total = np.sum([_kept_strength(edges, result) for edges in sources], axis=0)
    return float(kept / total) if total else 0.0


def q_mi(stack: np.ndarray, fused: np.ndarray) -> float:
    """Return Q_MI: the mean normalised mutual information of each plane with the fused image.

    It runs from 0 to 1, over 256 grey levels. Papers on pairs of images give the sum, which
    is twice this.

    Parameters
    ----------
    stack : ndarray of shape (planes, H, W)
        The planes, aligned with ``fused``.
    fused : ndarray of shape (H, W)

    Examples
    --------
    >>> import numpy as np
    >>> round(q_mi([np.eye(9), np.eye(9)], np.eye(9)), 4)
    1.0
    """
    stack, fused = _check_stack_and_fused(stack, fused)
    white = full_scale(stack)
    fused_levels = _grey_levels(fused, white)
    scores = []
    for plane in stack:
        pair = [_grey_levels(plane, white), fused_levels]
        counts = cv2.calcHist(pair, [0, 1], None, [_LEVELS] * 2, [0, _LEVELS] * 2)
        joint = counts.astype(np.float64)
        apart = entropy(joint.sum(axis=0)) + entropy(joint.sum(axis=1))
        scores.append(2 * (1 - entropy(joint.ravel()) / apart) if apart else 1.0)
    return float(np.mean(scores))


def spatial_frequency(image: np.ndarray) -> float:
    """Return the root of the mean squared differences between neighbours along both axes.

    It is in grey levels. Detail raises it, and so does noise.

    Examples
    --------
    >>> spatial_frequency([[0, 3], [4, 7]])
    5.0
    """
    image = np.asarray(image)
    if image.ndim != 2 or min(image.shape) < 2:
        raise ValueError(f"A grey image of at least 2×2 is needed; got shape {image.shape}.")
    return math.hypot(rmse(image[1:], image[:-1]), rmse(image[:, 1:], image[:, :-1]))


def _check_stack_and_fused(stack: np.ndarray, fused: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    stack, fused = np.asarray(stack), np.asarray(fused)
    if stack.ndim != 3 or stack.shape[1:] != fused.shape or not stack.size:
        raise ValueError(
            "A stack (planes, H, W) and then its fused image (H, W) are needed; "
            f"got {stack.shape} and {fused.shape}."
        )
    return stack, fused


def _edges(image: np.ndarray) -> np.ndarray:
    """Return Sobel's strength and angle, with black beyond the frame as in the published scores."""
    across, down = (
        cv2.Sobel(image.astype(np.float32), -1, *order, borderType=cv2.BORDER_CONSTANT)
        for order in ((1, 0), (0, 1))
    )
    return np.array([np.hypot(across, down), np.arctan(down / np.where(across, across, _TINY))])


def _kept_strength(edges: np.ndarray, fused_edges: np.ndarray) -> tuple[float, float]:
    """Return how much of a plane's edge strength survives, and how much there is."""
    (strength, angle), (fused_strength, fused_angle) = edges, fused_edges
    weaker, stronger = np.minimum(strength, fused_strength), np.maximum(strength, fused_strength)
    same_strength = weaker / stronger.clip(_TINY)
    same_angle = 1 - np.abs(angle - fused_angle) / (np.pi / 2)
    # The sigmoids of Xydeas and Petrović.
    kept = 0.9994 * expit(15 * (same_strength - 0.5)) * 0.9879 * expit(22 * (same_angle - 0.8))
    return (kept * strength).sum(dtype=float), strength.sum(dtype=float)


def _grey_levels(image: np.ndarray, white: float) -> np.ndarray:
    if image.dtype != np.uint8:
        image = np.rint(image * ((_LEVELS - 1) / white)).clip(0, _LEVELS - 1)
    return np.ascontiguousarray(image, dtype=np.uint8)
