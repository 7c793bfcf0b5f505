"""Small copies of a stack's planes that show only what alignment should follow.

The rim of a well is the strongest edge in a plane, but it widens to one side as it loses focus,
and burnt-in text never moves. Both are suppressed here, which leaves the embryo.
"""

import cv2
import numba
import numpy as np

from .._pixels import as_uint8

_WORKING_SIDE = 200
_LEAST_OVERLAY_STEP = 30
# In pixels of the small copies.
_TAPER = 5
_FILTER_REACH = 3


def find_overlay(stack: np.ndarray) -> np.ndarray:
    """The outlines of burnt-in text, as 255 on 0: sharp steps that no plane blurs or moves."""
    low, high = as_uint8(np.stack([stack.min(axis=0), stack.max(axis=0)]))
    drop = cv2.subtract(low, cv2.erode(high, None))
    rise = cv2.subtract(cv2.dilate(low, None), high)
    least_step = cv2.addWeighted(high, 4, low, -4, _LEAST_OVERLAY_STEP)
    return cv2.compare(cv2.max(drop, rise), least_step, cv2.CMP_GT)


def find_landmarks(stack: np.ndarray, ignore: np.ndarray | None) -> tuple[np.ndarray, int]:
    """Small float32 planes of fine detail, and the factor by which they have shrunk."""
    planes, factor = _shrink(stack)
    # Otherwise a blank plane would have detail made of rounding error.
    planes -= planes[:, :1, :1].copy()
    detail = _blur(planes, 5, 0.7)
    detail -= _blur(planes, 9, 1.4)
    detail *= _window(planes.shape[1:], ignore, factor)
    detail *= _enlarge(_texture_gain(detail))
    return detail, factor


def _shrink(stack: np.ndarray) -> tuple[np.ndarray, int]:
    """Halve the planes until they are small, and crop their sides to multiples of 4."""
    n_halvings = int(np.sqrt(stack[0].size) / _WORKING_SIDE).bit_length()
    n_halvings = min(n_halvings, (min(stack.shape[1:]) // 16).bit_length() - 1)
    height, width = (length >> n_halvings & ~3 for length in stack.shape[1:])
    small = np.empty((len(stack), height, width), np.float32)
    for index, plane in enumerate(stack):
        for _ in range(n_halvings):
            plane = cv2.pyrDown(plane)
        small[index] = plane[:height, :width]
    # Grey levels of any depth become 0 to 255, which the squares of squares below can hold.
    if stack.dtype != np.uint8:
        small *= 255 / (float(np.abs(small).max()) or 1)
    return small, 2**n_halvings


def _window(shape: tuple[int, ...], ignore: np.ndarray | None, factor: int) -> np.ndarray:
    """1 in the open, fading to 0 at the frame and around the pixels to ignore."""
    down, across = (np.minimum(np.arange(n), np.arange(n)[::-1]) for n in shape)
    clearance = np.minimum.outer(down, across).astype(np.float32)
    if ignore is not None:
        x, y = cv2.findNonZero(ignore).reshape(-1, 2).T // factor
        clear = np.ones(shape, np.uint8)
        clear[y.clip(max=shape[0] - 1), x.clip(max=shape[1] - 1)] = 0
        clearance = np.minimum(clearance, cv2.distanceTransform(clear, cv2.DIST_L2, 3))
    return ((clearance - _FILTER_REACH) / _TAPER).clip(0, 1)


def _texture_gain(detail: np.ndarray) -> np.ndarray:
    """At half size: what evens out the main patch of texture, and fades lines, specks and noise.

    Each plane has its own, since one gain for all would itself be a pattern that never moves.
    """
    products = _blur(_gradient_products(_tall(detail)), 7, 1.3)
    xx, yy, xy = products.reshape(3, len(detail), -1, products.shape[2])
    energy = xx + yy + 1e-12
    # From the structure tensor: 0 on a straight line, 1 where all directions vary alike.
    isotropy = 2 * np.sqrt(np.maximum(xx * yy - xy * xy, 0)) / energy
    texture = isotropy * energy
    sample = texture[:, ::2, ::2].reshape(len(detail), -1)
    rank = int(0.97 * sample.shape[1])
    energy += 0.3 * np.partition(sample, rank)[:, rank, None, None]

    crowding = np.stack(
        [
            cv2.GaussianBlur(plane, (0, 0), 3, borderType=cv2.BORDER_CONSTANT)
            for plane in _halve(texture / energy)
        ]
    )
    crowding /= 0.6 * crowding.max(axis=(1, 2), keepdims=True) + 1e-12
    return _enlarge(crowding.clip(max=1) ** 2) * (isotropy + 0.1) / np.sqrt(energy)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _gradient_products(image: np.ndarray) -> np.ndarray:
    """dx², dy² and dx·dy by Scharr's operator, summed over blocks of 2×2 pixels."""
    height, width = image.shape
    products = np.zeros((3, height // 2, width // 2), np.float32)
    dx, dy = np.zeros(width, np.float32), np.zeros(width, np.float32)
    side = np.float32(0.3)
    for y in range(1, height - 1):
        above, level, below = image[y - 1], image[y], image[y + 1]
        for x in range(width - 2):
            falling, rising = below[x + 2] - above[x], above[x + 2] - below[x]
            dx[x + 1] = level[x + 2] - level[x] + side * (falling + rising)
            dy[x + 1] = below[x + 1] - above[x + 1] + side * (falling - rising)
        for index, (u, v) in enumerate(((dx, dx), (dy, dy), (dx, dy))):
            sums = products[index, y // 2]
            for x in range(width // 2):
                sums[x] += u[2 * x] * v[2 * x] + u[2 * x + 1] * v[2 * x + 1]
    return products


def _tall(planes: np.ndarray) -> np.ndarray:
    """All planes as one image, for one call per filter. The seams lie where the window is 0."""
    return planes.reshape(-1, planes.shape[2])


def _blur(planes: np.ndarray, size: int, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(_tall(planes), (size, size), sigma).reshape(planes.shape)


def _halve(planes: np.ndarray) -> np.ndarray:
    return cv2.pyrDown(_tall(planes)).reshape(len(planes), -1, planes.shape[2] // 2)


def _enlarge(planes: np.ndarray) -> np.ndarray:
    return cv2.pyrUp(_tall(planes)).reshape(len(planes), -1, planes.shape[2] * 2)
