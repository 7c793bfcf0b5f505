"""What a network is shown: one image in a standard square, turned in several ways."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from .._imaging.resize import resize

_ORIENTATIONS = [(turns, step) for step in (1, -1) for turns in (0, 2, 1, 3)]
_CLOSE_UP_SCALE = 1.16  # leaves 8% of the object's size on each side
VIEW_COUNTS = (1, 2, 4, 8)


def shape_within(shape: tuple[int, ...], size: int) -> tuple[int, ...]:
    return tuple(max(round(length * size / max(shape)), 1) for length in shape)


def fit_within(image: np.ndarray, size: int) -> np.ndarray:
    """Scale the image to a longer side of ``size``, a mean of 0 and a deviation of 1."""
    small = resize(image.astype(np.float32), *shape_within(image.shape, size))
    mean, deviation = (value.item() for value in cv2.meanStdDev(small))
    return (small - mean) / (deviation or 1)


def window_around(found: np.ndarray, size: int) -> tuple[slice, slice] | None:
    """Return a square around what was found, or None if it would be the whole frame."""
    left, top, width, height = cv2.boundingRect(found.view(np.uint8))
    # Enlarging more than twice adds no detail, and hides the surroundings.
    side = max(round(_CLOSE_UP_SCALE * max(width, height)), size // 2)
    if not width or side >= max(found.shape):
        return None
    top, left = (
        max(min(start - (side - length) // 2, limit - side), 0)
        for start, length, limit in zip((top, left), (height, width), found.shape, strict=True)
    )
    return slice(top, top + side), slice(left, left + side)


def centred(shape: tuple[int, ...], side: int) -> tuple[slice, ...]:
    """Return the slices that put an image in the middle of a square."""
    return tuple(slice((side - length) // 2, (side + length) // 2) for length in shape)


def views_of(image: np.ndarray, side: int, count: int) -> np.ndarray:
    """Return a batch (count, side, side, 1) of quarter turns, and then their mirror images."""
    square = np.zeros((side, side, 1), np.float32)
    square[centred(image.shape, side)] = image[..., None]
    return np.stack([np.rot90(square, turns)[::step] for turns, step in _ORIENTATIONS[:count]])


def turned_back(outputs: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """Yield each view's output in the image's own orientation."""
    for output, (turns, step) in zip(outputs, _ORIENTATIONS, strict=False):
        yield np.rot90(output[::step], -turns)
