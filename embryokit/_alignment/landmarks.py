"""Small copies of a stack's planes that show only what alignment should follow.

The rim of a well is the strongest edge in a plane, but it widens to one side as it loses focus,
and burnt-in text never moves. Both are suppressed here, which leaves the embryo.
"""

from typing import NamedTuple

import cv2
import numpy as np

from .._imaging.resize import halve
from .._imaging.structure import gradient_products
from .._pixels import as_uint8

# Planes are halved until their mean side is below this, which keeps the cells' texture.
_WORKING_SIDE = 200
# In grey levels. Text has steps this high; dust and the well's rim have softer edges.
_MIN_OVERLAY_STEP = 30
# In pixels of the small copies.
_TAPER = 5
_FILTER_REACH = 3
# Detail is amplified to one strength, unless it is far below this quantile of the plane's texture.
_STRONG_TEXTURE = 0.97
# Texture at least this dense, relative to the densest, is trusted in full.
_TRUSTED_DENSITY = 0.6
# Ratios of an octave's energy to that of the next coarser one. In real and simulated embryos the
# finest is at most 4.6, and in noise about 8. The next is at least 2, and in a strong blur below 1.
_MAX_NOISE_RATIO = 5.5
_MIN_SHARPNESS_RATIO = 1.5


class Landmarks(NamedTuple):
    """Float32 planes, smaller than the stack's by ``factor``."""

    detail: np.ndarray  # fine detail, fading to 0 at the frame and at burnt-in text
    texture: np.ndarray  # the same, with the main patch of texture evened out and the rest faded
    trust: np.ndarray  # at a quarter of that size: 1 in the main patch of texture, 0 far from it
    factor: int


def find_overlay(stack: np.ndarray) -> np.ndarray | None:
    """Return the outlines of burnt-in text as 255 on 0, or None if there is no text."""
    # Most stacks have none, which every fourth row is enough to show.
    if not cv2.countNonZero(_fixed_steps(stack[:, ::4], np.ones((1, 3), np.uint8))):
        return None
    return _fixed_steps(stack, np.ones((3, 3), np.uint8))


def _fixed_steps(stack: np.ndarray, around: np.ndarray) -> np.ndarray:
    """Mark the sharp edges that are the same in every plane."""
    low, high = as_uint8(np.array([stack.min(axis=0), stack.max(axis=0)]))
    drop = cv2.subtract(low, cv2.erode(high, around))
    rise = cv2.subtract(cv2.dilate(low, around), high)
    min_step = cv2.addWeighted(high, 4, low, -4, _MIN_OVERLAY_STEP)
    return cv2.compare(cv2.max(drop, rise), min_step, cv2.CMP_GT)


def find_landmarks(stack: np.ndarray, ignore: np.ndarray | None) -> Landmarks:
    """Shrink and filter the planes, leaving out the pixels that ``ignore`` marks."""
    planes, factor = _shrink(stack)
    # Otherwise a blank plane would have detail made of rounding error.
    planes -= planes[:, :1, :1].copy()
    # OpenCV is much faster with 3 or 5 taps than with more.
    detail = _blur(planes, 3, 0.75)
    detail -= _blur(detail, 5, 1.5)
    detail *= _window(planes.shape[1:], ignore, factor)
    gain, trust = _texture_gain(detail)
    return Landmarks(detail, detail * _enlarge(gain), trust, factor)


def has_detail(landmarks: Landmarks) -> np.ndarray:
    """Return whether each plane is sharp enough to be recognized: not blank, noise or a blur."""
    blurred = [landmarks.detail, *(_blur(landmarks.detail, 0, sigma) for sigma in (1.2, 2.4, 4.8))]
    weights = _enlarge(_enlarge(landmarks.trust**2))
    fine, middle, coarse = (weights * np.diff(blurred, axis=0) ** 2).sum(axis=(2, 3))
    return (fine < _MAX_NOISE_RATIO * middle) & (middle > _MIN_SHARPNESS_RATIO * coarse)


def _shrink(stack: np.ndarray) -> tuple[np.ndarray, int]:
    """Halve the planes until they are small, and crop their sides to multiples of 4."""
    n_halvings = int(np.sqrt(stack[0].size) / _WORKING_SIDE).bit_length()
    n_halvings = min(n_halvings, (min(stack.shape[1:]) // 16).bit_length() - 1)
    height, width = (length >> n_halvings & ~3 for length in stack.shape[1:])
    small = np.empty((len(stack), height, width), np.float32)
    for index, plane in enumerate(stack):
        # Averaging is four times as fast, and only the last halving aliases what is matched.
        for remaining in range(n_halvings, 0, -1):
            plane = halve(plane) if remaining > 1 else cv2.pyrDown(plane)
        small[index] = plane[:height, :width]
    # Grey levels of any depth become 0 to 255, which the squares of squares below can hold.
    if stack.dtype != np.uint8:
        small *= 255 / (float(np.abs(small).max()) or 1)
    return small, 2**n_halvings


def _window(shape: tuple[int, ...], ignore: np.ndarray | None, factor: int) -> np.ndarray:
    """Return weights that fade from 1 to 0 at the frame and around the pixels to ignore."""
    down, across = (np.minimum(np.arange(n), np.arange(n)[::-1]) for n in shape)
    clearance = np.minimum.outer(down, across).astype(np.float32)
    if ignore is not None and cv2.countNonZero(ignore):
        x, y = cv2.findNonZero(ignore).reshape(-1, 2).T // factor
        clear = np.ones(shape, np.uint8)
        clear[y.clip(max=shape[0] - 1), x.clip(max=shape[1] - 1)] = 0
        clearance = np.minimum(clearance, cv2.distanceTransform(clear, cv2.DIST_L2, 3))
    return ((clearance - _FILTER_REACH) / _TAPER).clip(0, 1)


def _texture_gain(detail: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the gain that evens out texture and fades lines, specks and noise, and the trust.

    The gain is at half size. Each plane has its own, since one gain for all would itself be a
    pattern that never moves.
    """
    products = _blur(gradient_products(_tall(detail)), 5, 1.6)
    xx, yy, xy = products.reshape(3, len(detail), -1, products.shape[2])
    energy = xx + yy + 1e-12
    # From the structure tensor: 0 on a straight line, 1 where all directions vary alike.
    isotropy = 2 * np.sqrt(np.maximum(xx * yy - xy * xy, 0)) / energy
    texture = isotropy * energy
    sample = texture[:, ::2, ::2].reshape(len(detail), -1)
    rank = int(_STRONG_TEXTURE * sample.shape[1])
    energy += 0.3 * np.partition(sample, rank)[:, rank, None, None]

    halved = cv2.pyrDown(_tall(texture / energy)).reshape(len(detail), -1, energy.shape[2] // 2)
    density = np.stack(
        [cv2.GaussianBlur(p, (0, 0), 3, borderType=cv2.BORDER_CONSTANT) for p in halved]
    )
    density /= _TRUSTED_DENSITY * density.max(axis=(1, 2), keepdims=True) + 1e-12
    trust = density.clip(max=1)
    return _enlarge(trust**2) * (isotropy + 0.1) / np.sqrt(energy), trust


def _tall(planes: np.ndarray) -> np.ndarray:
    """Join the planes into one image, to filter them at once. The window is 0 at the seams."""
    return planes.reshape(-1, planes.shape[2])


def _blur(planes: np.ndarray, size: int, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(_tall(planes), (size, size), sigma).reshape(planes.shape)


def _enlarge(planes: np.ndarray) -> np.ndarray:
    return cv2.pyrUp(_tall(planes)).reshape(len(planes), -1, planes.shape[2] * 2)
