"""Scores of a fused image that need no all-in-focus reference."""

from functools import reduce

import cv2
import numpy as np
from scipy.special import entr

from .._pixels import full_scale

_LEVELS = 256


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
    fused_strength, fused_angle = _edges(fused)
    kept = total = 0.0
    sources = map(_edges, stack)
    for strength, angle in [reduce(_stronger, sources)] if strongest else sources:
        stronger = np.maximum(strength, fused_strength).clip(min=np.finfo(np.float32).tiny)
        same_strength = np.minimum(strength, fused_strength) / stronger
        same_angle = 1 - np.abs(angle - fused_angle) * (2 / np.pi)
        loss = (1 + np.exp(-15 * (same_strength - 0.5))) * (1 + np.exp(-22 * (same_angle - 0.8)))
        kept += 0.9994 * 0.9879 * float(np.sum(strength / loss, dtype=np.float64))
        total += float(np.sum(strength, dtype=np.float64))
    return kept / total if total else 0.0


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
        joint = counts.astype(np.float64) / plane.size
        apart = entr(joint.sum(axis=0)).sum() + entr(joint.sum(axis=1)).sum()
        scores.append(2 * (1 - entr(joint).sum() / apart) if apart else 1.0)
    return float(np.mean(scores))


def spatial_frequency(image: np.ndarray) -> float:
    """The root of the mean squared differences between neighbours along both axes.

    It is in grey levels. Detail raises it, and so does noise.

    Examples
    --------
    >>> spatial_frequency([[0, 3], [4, 7]])
    5.0
    """
    image = np.asarray(image, dtype=np.float64)
    if image.ndim != 2 or min(image.shape) < 2:
        raise ValueError(f"A grey image of at least 2×2 is needed; got shape {image.shape}.")
    return float(np.sqrt(sum(np.mean(np.diff(image, axis=axis) ** 2) for axis in (0, 1))))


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
    image = np.ascontiguousarray(image, dtype=np.float32)
    across = cv2.Sobel(image, -1, 1, 0, borderType=cv2.BORDER_CONSTANT)
    down = cv2.Sobel(image, -1, 0, 1, borderType=cv2.BORDER_CONSTANT)
    strength = np.sqrt(across * across + down * down)
    across[across == 0] = 1e-12
    return strength, np.arctan(down / across)


def _stronger(
    edges: tuple[np.ndarray, np.ndarray], others: tuple[np.ndarray, np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    return np.maximum(edges[0], others[0]), np.where(edges[0] >= others[0], edges[1], others[1])


def _grey_levels(image: np.ndarray, white: float) -> np.ndarray:
    if image.dtype != np.uint8:
        image = np.rint(image * ((_LEVELS - 1) / white)).clip(0, _LEVELS - 1)
    return np.ascontiguousarray(image, dtype=np.uint8)
