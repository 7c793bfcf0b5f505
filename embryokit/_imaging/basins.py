"""Watershed basins of an embryo's grey levels, and the bovine paper's rule for the ICM."""

import cv2
import numpy as np

from .._compiling import compiled
from .masks import crop_mask

BASIN_MARGIN = 10

_UNLABELLED, _RIDGE, _QUEUED = 0, -1, -2


def label_basins(image: np.ndarray, embryo: np.ndarray) -> np.ndarray:
    """Number the 8-connected basins of a uint8 image inside a mask, from 1.

    The embryo is flooded on a black ground. Ridges, and all that drains to the ground, are 0.
    """
    basins = np.zeros(image.shape, np.int32)
    box, inside = crop_mask(embryo)
    if not inside.any():
        return basins
    relief = cv2.medianBlur(np.pad(np.where(inside, image[box], 0), BASIN_MARGIN), 3)
    flooded = watershed(relief)
    inner = flooded[BASIN_MARGIN:-BASIN_MARGIN, BASIN_MARGIN:-BASIN_MARGIN]
    basins[box] = np.where((inside > 0) & (inner != flooded[0, 0]), inner, 0)
    return basins


def watershed(relief: np.ndarray) -> np.ndarray:
    """Flood a uint8 image from all its minima, 8-connected and with ridges 0, as MATLAB does.

    With ridges, scikit-image's watershed can take minutes and gigabytes on a saturated embryo.
    """
    labels = np.pad(_label_minima(relief), 1, constant_values=_RIDGE)
    _flood(np.pad(relief, 1).ravel(), labels.reshape(-1), labels.shape[1])
    return labels[1:-1, 1:-1].clip(0)


def _label_minima(relief: np.ndarray) -> np.ndarray:
    """Number the level patches that have no lower neighbour, faster than scikit-image."""
    is_lowest = relief == cv2.erode(relief, None)
    n_patches, patches = cv2.connectedComponents(is_lowest.view(np.uint8))
    # A patch drains if it lies level with a neighbour that has a way down.
    drains = is_lowest & (relief == cv2.erode(relief | is_lowest * np.uint8(255), None))
    is_minimum = np.arange(n_patches) > 0
    is_minimum[patches[drains]] = False
    return (np.cumsum(is_minimum) * is_minimum).astype(np.int32).take(patches)


@compiled()
def _flood(relief: np.ndarray, labels: np.ndarray, width: int) -> None:
    """Flood by Meyer's algorithm, with one first-in, first-out list for each grey level."""
    around = (-width - 1, -width, -width + 1, -1, 1, width - 1, width, width + 1)
    # The lists are linked through ``following``, whose last 256 entries are their heads.
    size = len(labels)
    following = np.zeros(size + 256, np.int64)
    tails = np.arange(size, size + 256)

    def queue_neighbours(pixel: int, level: int) -> None:
        for step in around:
            if labels[pixel + step] == _UNLABELLED:
                labels[pixel + step] = _QUEUED
                height = np.maximum(np.int64(relief[pixel + step]), level)
                following[tails[height]] = tails[height] = pixel + step

    for pixel in range(size):
        if labels[pixel] > 0:
            queue_neighbours(pixel, 0)
    for level in range(256):
        pixel = following[size + level]
        while pixel:
            basin = _UNLABELLED
            for step in around:
                other = labels[pixel + step]
                if other > 0:
                    basin = other if (basin == _UNLABELLED) | (basin == other) else _RIDGE
            labels[pixel] = basin
            if basin > 0:
                queue_neighbours(pixel, level)
            pixel = following[pixel]


def largest_label(basins: np.ndarray) -> np.ndarray:
    """Return the bool mask of the commonest label above 0, which is empty if there is none."""
    areas = np.bincount(basins.ravel(), minlength=2)
    return basins == 1 + np.argmax(areas[1:])


def largest_basin(image: np.ndarray, embryo: np.ndarray) -> np.ndarray:
    """Return the bool mask of the largest basin of a uint8 image, which is the paper's ICM."""
    return largest_label(label_basins(image, embryo))
