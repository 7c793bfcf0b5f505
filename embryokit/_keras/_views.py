"""What a network is shown: one image in a standard square, turned in several ways."""

import cv2
import numpy as np

from .._arrays._resize import resize
from ..exceptions import UnusableImageError

_MOVES = [(turns, step) for step in (1, -1) for turns in (0, 2, 1, 3)]
VIEW_COUNTS = (1, 2, 4, 8)


def fit_within(image: np.ndarray, size: int) -> np.ndarray:
    """The image with a longer side of ``size``, a mean of 0 and a deviation of 1."""
    height, width = (max(round(side * size / max(image.shape)), 1) for side in image.shape)
    small = resize(image.astype(np.float32), height, width)
    mean, deviation = (value.item() for value in cv2.meanStdDev(small))
    if deviation <= 1e-6 * abs(mean):
        raise UnusableImageError("blank image")
    return (small - mean) / deviation


def centred(shape: tuple[int, ...], side: int) -> tuple[slice, ...]:
    """Where an image lies in the middle of a square."""
    return tuple(slice((side - length) // 2, (side + length) // 2) for length in shape)


def views_of(image: np.ndarray, side: int, count: int) -> np.ndarray:
    """A batch (count, side, side, 1) of the image's quarter turns and then their mirror images."""
    square = np.zeros((side, side, 1), np.float32)
    square[centred(image.shape, side)] = image[..., None]
    return np.stack([np.rot90(square, turns)[::step] for turns, step in _MOVES[:count]])


def merge_views(outputs: np.ndarray) -> np.ndarray:
    """Turn each view's output back, and add them up."""
    moves = zip(outputs, _MOVES, strict=False)
    return sum(np.rot90(output[::step], -turns) for output, (turns, step) in moves)
