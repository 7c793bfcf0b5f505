"""What a network is shown: one image in a standard square, turned in several ways."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from .._imaging.resize import resize

_MOVES = [(turns, step) for step in (1, -1) for turns in (0, 2, 1, 3)]
_ROOM = 1.16
VIEW_COUNTS = (1, 2, 4, 8)


def shape_within(shape: tuple[int, ...], size: int) -> tuple[int, ...]:
    return tuple(max(round(length * size / max(shape)), 1) for length in shape)


def fit_within(image: np.ndarray, size: int) -> np.ndarray:
    """The image with a longer side of ``size``, a mean of 0 and a deviation of 1."""
    small = resize(image.astype(np.float32), *shape_within(image.shape, size))
    mean, deviation = (value.item() for value in cv2.meanStdDev(small))
    return (small - mean) / (deviation or 1)


def window_around(found: np.ndarray, size: int) -> tuple[slice, slice] | None:
    """A square around what was found, within the frame. None if it would show no more."""
    left, top, width, height = cv2.boundingRect(found.view(np.uint8))
    # Enlarging more than twice adds no detail, and hides the surroundings.
    side = max(round(_ROOM * max(width, height)), size // 2)
    if not width or side >= max(found.shape):
        return None
    top, left = (
        max(min(start - (side - length) // 2, limit - side), 0)
        for start, length, limit in zip((top, left), (height, width), found.shape, strict=True)
    )
    return slice(top, top + side), slice(left, left + side)


def centred(shape: tuple[int, ...], side: int) -> tuple[slice, ...]:
    """Where an image lies in the middle of a square."""
    return tuple(slice((side - length) // 2, (side + length) // 2) for length in shape)


def views_of(image: np.ndarray, side: int, count: int) -> np.ndarray:
    """A batch (count, side, side, 1) of the image's quarter turns and then their mirror images."""
    square = np.zeros((side, side, 1), np.float32)
    square[centred(image.shape, side)] = image[..., None]
    return np.stack([np.rot90(square, turns)[::step] for turns, step in _MOVES[:count]])


def turned_back(outputs: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """Each view's output, as the image lay."""
    for output, (turns, step) in zip(outputs, _MOVES, strict=False):
        yield np.rot90(output[::step], -turns)
