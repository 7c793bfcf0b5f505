"""Bringing images to a size that a network can halve."""

import numpy as np


def round_up(length: int, multiple: int) -> int:
    return -(-length // multiple) * multiple


def pad_to(images: np.ndarray, height: int, width: int) -> np.ndarray:
    """Mirror the last two axes at their far ends, until they are at least this long."""
    missing = max(height - images.shape[-2], 0), max(width - images.shape[-1], 0)
    widths = [(0, 0)] * (images.ndim - 2) + [(0, length) for length in missing]
    return np.pad(images, widths, mode="symmetric")
