"""Scores of a fused image that need no all-in-focus reference."""

import math
from functools import reduce
from typing import Any

import cv2
import numpy as np
from numba.extending import register_jitable

from .._compiling import compiled
from .._pixels import full_scale
from ._similarity import rmse

_LEVELS = 256
_TINY = np.finfo(np.float32).tiny
# Highest powers first. This one is a least-squares fit to arctan(x) / x, in x² from 0 to 1.
_ARCTANGENT = tuple(
    np.array(
        [0.00498110, -0.02348808, 0.05330884, -0.08581743, 0.12655880, -0.21216224, 0.63661934],
        np.float32,
    )
)
_EXPONENTIAL = tuple(np.float32(1 / math.factorial(n)) for n in range(6, -1, -1))
_MATH: dict[str, Any] = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy"}
_kernel = compiled(**_MATH)


def q_abf(stack: np.ndarray, fused: np.ndarray, *, strongest: bool = False) -> float:
    """Q_AB/F of Xydeas and Petrović: how well the planes' edges survive in the fused image.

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
    sources, result = map(_edges, stack), _edges(fused)
    counted = [reduce(_stronger, sources)] if strongest else sources
    kept, total = np.sum([_kept(*edges, *result) for edges in counted], axis=0)
    return float(kept / total) if total else 0.0


def q_mi(stack: np.ndarray, fused: np.ndarray) -> float:
    """Q_MI: the mean normalised mutual information of each plane with the fused image.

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
        apart = sum(
            _entropy(cv2.reduce(counts, axis, cv2.REDUCE_SUM, dtype=cv2.CV_64F)) for axis in (0, 1)
        )
        scores.append(2 * (1 - _entropy(counts) / apart) if apart else 1.0)
    return float(np.mean(scores))


def spatial_frequency(image: np.ndarray) -> float:
    """The root of the mean squared differences between neighbours along both axes.

    It is in grey levels. Detail raises it, and so does noise.

    Examples
    --------
    >>> spatial_frequency([[0, 3], [4, 7]])
    5.0
    """
    image = np.asarray(image)
    if image.ndim != 2 or min(image.shape) < 2:
        raise ValueError(f"A grey image of at least 2×2 is needed; got shape {image.shape}.")
    pairs = (image[1:], image[:-1]), (image[:, 1:], image[:, :-1])
    return math.hypot(*(rmse(*pair) for pair in pairs))


def _check_stack_and_fused(stack: np.ndarray, fused: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    stack, fused = np.asarray(stack), np.asarray(fused)
    if stack.ndim != 3 or stack.shape[1:] != fused.shape or not stack.size:
        raise ValueError(
            "A stack (planes, H, W) and then its fused image (H, W) are needed; "
            f"got {stack.shape} and {fused.shape}."
        )
    return stack, fused


def _edges(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sobel strength and angle, with black beyond the frame as in the published scores."""
    framed = np.zeros(np.add(image.shape, 2), np.float32)
    framed[1:-1, 1:-1] = image
    return _sobel(framed)


@_kernel
def _sobel(framed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    shape = framed.shape[0] - 2, framed.shape[1] - 2
    strength, angle = np.empty(shape, np.float32), np.empty(shape, np.float32)
    for y in range(shape[0]):
        above, level, below = framed[y], framed[y + 1], framed[y + 2]
        for x in range(shape[1]):
            falling, rising = below[x + 2] - above[x], above[x + 2] - below[x]
            across = np.float32(2) * (level[x + 2] - level[x]) + (falling + rising)
            down = np.float32(2) * (below[x + 1] - above[x + 1]) + (falling - rising)
            strength[y, x] = np.sqrt(across * across + down * down)
            angle[y, x] = _right_angles(down / (across if across else np.float32(1e-12)))
    return strength, angle


@_kernel
def _kept(
    strength: np.ndarray, angle: np.ndarray, fused_strength: np.ndarray, fused_angle: np.ndarray
) -> tuple[float, float]:
    """How much of a plane's edge strength survives, and how much there is."""
    kept = total = 0.0
    for y in range(len(strength)):
        for x in range(strength.shape[1]):
            own, fused = strength[y, x], fused_strength[y, x]
            same_strength = min(own, fused) / max(own, fused, _TINY)
            same_angle = np.float32(1) - abs(angle[y, x] - fused_angle[y, x])
            loss = _loss(same_strength, 15, 0.5) * _loss(same_angle, 22, 0.8)
            kept, total = kept + own / loss, total + own
    return 0.9994 * 0.9879 * kept, total


# The two series are right to about six digits. Unlike the library's functions, they vectorise.
@register_jitable(**_MATH)
def _right_angles(slope: np.float32) -> np.float32:
    """The arctangent, from -1 to 1."""
    steep = abs(slope)
    ratio, series = min(steep, np.float32(1) / steep), np.float32(0)
    for term in _ARCTANGENT:
        series = series * (ratio * ratio) + term
    return np.copysign(np.float32(1) - series * ratio if steep > 1 else series * ratio, slope)


@register_jitable(**_MATH)
def _loss(likeness: np.float32, steepness: float, midpoint: float) -> np.float32:
    """1 + exp(steepness · (midpoint − likeness)), the reciprocal of a sigmoid."""
    root, series = np.float32(steepness / 32) * (np.float32(midpoint) - likeness), np.float32(0)
    for term in _EXPONENTIAL:
        series = series * root + term
    for _ in range(5):
        series *= series
    return np.float32(1) + series


def _stronger(
    edges: tuple[np.ndarray, np.ndarray], others: tuple[np.ndarray, np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    return np.maximum(edges[0], others[0]), np.where(edges[0] >= others[0], edges[1], others[1])


def _entropy(counts: np.ndarray) -> float:
    seen = counts[counts > 0].astype(np.float64)
    shares = seen / seen.sum()
    return float(-shares @ np.log(shares))


def _grey_levels(image: np.ndarray, white: float) -> np.ndarray:
    if image.dtype != np.uint8:
        image = np.rint(image * ((_LEVELS - 1) / white)).clip(0, _LEVELS - 1)
    return np.ascontiguousarray(image, dtype=np.uint8)
