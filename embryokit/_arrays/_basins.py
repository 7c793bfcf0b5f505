"""Watershed basins of an embryo's grey levels, and the bovine paper's rule for the ICM."""

import cv2
import numpy as np
from skimage.segmentation import watershed

BASIN_MARGIN = 10


def label_basins(image: np.ndarray, embryo: np.ndarray) -> np.ndarray:
    """Number the 8-connected basins of a uint8 image inside a mask, from 1.

    The embryo is flooded on a black ground. Ridges, and all that drains to the ground, are 0.
    """
    basins = np.zeros(image.shape, np.int32)
    left, top, width, height = cv2.boundingRect(np.ascontiguousarray(embryo, np.uint8))
    if width == 0:
        return basins
    box = np.s_[top : top + height, left : left + width]
    relief = cv2.medianBlur(np.pad(np.where(embryo[box], image[box], 0), BASIN_MARGIN), 3)
    flooded = watershed(relief, connectivity=2, watershed_line=True)
    inner = flooded[BASIN_MARGIN:-BASIN_MARGIN, BASIN_MARGIN:-BASIN_MARGIN]
    basins[box] = np.where(embryo[box] & (inner != flooded[0, 0]), inner, 0)
    return basins


def largest_label(basins: np.ndarray) -> np.ndarray:
    """The bool mask of the commonest label above 0, which is empty if there is none."""
    areas = np.bincount(basins.ravel(), minlength=2)
    return basins == 1 + np.argmax(areas[1:])


def largest_basin(image: np.ndarray, embryo: np.ndarray) -> np.ndarray:
    """The bool mask of the largest basin of a uint8 image, which the paper takes for the ICM."""
    return largest_label(label_basins(image, embryo))
