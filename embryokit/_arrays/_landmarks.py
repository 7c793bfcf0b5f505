"""Small copies of a stack's planes that show only what alignment should follow.

The rim of a well is the strongest edge in a plane, but it widens to one side as it loses focus,
and burnt-in text never moves. Both are suppressed here, which leaves the embryo.
"""

import cv2
import numpy as np

from .._pixels import as_uint8, as_unit_float

_TAPER = 5
P = dict(lo=0.7, hi=2.0, share=0.03, c=0.3, floor=0.02, step=30, gap=3, iso=1, tb=1.2)


def find_landmarks(stack: np.ndarray, largest_side: int) -> tuple[np.ndarray, int]:
    """Zero-mean float32 planes, under ``largest_side`` across, and the factor they shrank by."""
    planes, factor = _shrink(stack, largest_side)
    n_planes, height, width = planes.shape
    # One tall image takes one call per filter; the seams fall in the tapered margins.
    tall = planes.reshape(-1, width)
    detail = cv2.GaussianBlur(tall, (5, 5), P["lo"])
    detail -= cv2.GaussianBlur(tall, (9, 9), P["hi"])
    detail = detail.reshape(planes.shape)
    detail *= _window(find_overlay(stack), (height, width), factor)
    gain = _texture_gain(detail)
    gain = cv2.pyrUp(gain.reshape(-1, width // 2))
    detail *= gain.reshape(planes.shape)
    return detail, factor


def _shrink(stack: np.ndarray, largest_side: int) -> tuple[np.ndarray, int]:
    """Halve the planes until they are small, and crop them to even sides."""
    n_halvings = int(np.sqrt(stack[0].size) / largest_side).bit_length()
    if stack.dtype != np.uint8:
        stack = as_unit_float(stack)
    planes = []
    for plane in stack:
        for _ in range(n_halvings - 1):
            plane = cv2.pyrDown(plane)
        plane = plane.astype(np.float32)
        planes.append(cv2.pyrDown(plane) if n_halvings else plane)
    height, width = planes[0].shape
    return np.stack([p[: height // 2 * 2, : width // 2 * 2] for p in planes]), 2**n_halvings


def _taper(length: int) -> np.ndarray:
    from_edge = np.minimum(np.arange(length), np.arange(length)[::-1])
    return ((from_edge - 1) / _TAPER).clip(0, 1).astype(np.float32)


def _local_mean(planes: np.ndarray) -> np.ndarray:
    """A smooth mean around each pixel, at half size."""
    *leading, height, width = planes.shape
    small = cv2.GaussianBlur(cv2.pyrDown(planes.reshape(-1, width)), (0, 0), P["tb"])
    return small.reshape(*leading, height // 2, width // 2)


def _texture_gain(detail: np.ndarray) -> np.ndarray:
    """What brings texture to even contrast, and clean lines and faint noise near to zero."""
    tall = detail.reshape(-1, detail.shape[-1])
    dx = cv2.Scharr(tall, -1, 1, 0).reshape(detail.shape)
    dy = cv2.Scharr(tall, -1, 0, 1).reshape(detail.shape)
    xx, yy, xy = _local_mean(dx * dx), _local_mean(dy * dy), _local_mean(dx * dy)
    energy = xx + yy + 1e-12
    isotropy = (4 * (xx / energy * yy - xy / energy * xy) / energy).clip(0, 1) ** P["iso"]
    texture = (isotropy * energy)[:, ::2, ::2].reshape(len(detail), -1)
    rank = int(texture.shape[1] * (1 - P["share"]))
    typical = np.partition(texture, rank)[:, rank, None, None]
    return (isotropy + P["floor"]) / np.sqrt(energy + P["c"] * typical)


def find_overlay(stack: np.ndarray) -> np.ndarray:
    """The outlines of burnt-in text, as 255 on 0: sharp steps that no plane blurs or moves."""
    low, high = as_uint8(np.stack([stack.min(axis=0), stack.max(axis=0)]))
    step = cv2.max(
        cv2.subtract(low, cv2.erode(high, None)), cv2.subtract(cv2.dilate(low, None), high)
    )
    return cv2.compare(
        cv2.addWeighted(cv2.subtract(high, low), 4, low, 0, P["step"]), step, cv2.CMP_LT
    )


def _window(overlay, shape, factor):
    window = np.outer(_taper(shape[0]), _taper(shape[1]))
    if cv2.countNonZero(overlay):
        rows, columns = np.nonzero(overlay)
        clear = np.ones(shape, np.uint8)
        clear[
            np.minimum(rows // factor, shape[0] - 1), np.minimum(columns // factor, shape[1] - 1)
        ] = 0
        window *= ((cv2.distanceTransform(clear, cv2.DIST_L2, 3) - P["gap"]) / _TAPER).clip(0, 1)
    return window
