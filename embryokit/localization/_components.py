"""From a segmenter's regions to the centres of oocytes, by the rules of the oocyte paper."""

import cv2
import numpy as np

from .._detection.oocyte.finder import smallest_radius
from .._specimen import RegionMap
from ..regions import PARENTS, UNLABELLED

# The paper's smallest area: 10,000 pixels of a 1392×1040 frame.
_MIN_SHARE = 10_000 / (1392 * 1040)
_MIN_ROUNDNESS = 0.85  # the share of a cell's pixels within the disc of equal area
_MIN_DISC_RATIO = 0.5  # of the largest disc in a component: smaller ones are bumps
# A disc that reaches deeper into others, in its own radii, lies in a neck or where cells meet.
_MAX_DISC_OVERLAP = 0.95
_MIN_HOLE_SOLIDITY = 0.7  # the gap between three cells is more concave
_PINHOLE_AREA = 20  # in pixels: a hole this small is filled whatever its shape


def locate_components(regions: RegionMap) -> np.ndarray:
    """Return rows of (x, y, radius) for the cytoplasms that the border does not cut."""
    mask = _cytoplasm_of(regions)
    speck_area = np.pi * smallest_radius(mask.shape) ** 2
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    cells = [
        pixels + np.array([left, top])
        for number, (left, top, width, height, area) in enumerate(boxes)
        if number and area >= speck_area
        for pixels in _split(labels[top : top + height, left : left + width] == number)
    ]
    # At low magnification all oocytes are below the paper's limit, and shape has to decide.
    min_area, largest = _MIN_SHARE * mask.size, max(map(len, cells), default=0)
    circles = [
        (*pixels.mean(axis=0), np.sqrt(len(pixels) / np.pi))
        for pixels in cells
        if len(pixels) >= min_area or (len(pixels) >= largest / 3 and _is_round(pixels))
        if pixels.min() > 0 and (pixels.max(axis=0) + 1 < mask.shape[::-1]).all()
    ]
    return np.reshape(circles, (-1, 3))


def _cytoplasm_of(regions: RegionMap) -> np.ndarray:
    names = [name for name in regions.names[1:] if name != UNLABELLED]
    wanted = [name for name in names if PARENTS.get(name, name) == "cytoplasm"]
    if not wanted and len(names) != 1:
        raise ValueError(
            "localizer must find the cytoplasm, or a single region, but its regions are "
            f"{', '.join(names)}."
        )
    return np.isin(regions.names, wanted or names)[regions.mask]


def _is_round(pixels: np.ndarray) -> bool:
    distances = np.hypot(*(pixels - pixels.mean(axis=0)).T)
    return bool(np.mean(distances < np.sqrt(len(pixels) / np.pi)) > _MIN_ROUNDNESS)


def _split(component: np.ndarray) -> list[np.ndarray]:
    """Return the pixels (x, y) of each cell in a component, by the largest discs that fit."""
    solid = _without_holes(np.pad(component, 1).view(np.uint8))
    depth = cv2.distanceTransform(solid, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    is_peak = depth == cv2.dilate(depth, np.ones((5, 5), np.uint8))
    is_peak &= depth > _MIN_DISC_RATIO * depth.max()
    peaks = np.c_[np.argwhere(is_peak)[:, ::-1], depth[is_peak]]
    discs: list[np.ndarray] = []
    for peak in peaks[np.argsort(-peaks[:, 2], kind="stable")]:
        overlaps = (disc[2] + peak[2] - np.hypot(*(peak - disc)[:2]) for disc in discs)
        if sum(max(overlap, 0) for overlap in overlaps) < _MAX_DISC_OVERLAP * peak[2]:
            discs.append(peak)
    pixels = np.argwhere(solid)[:, ::-1]
    owner = np.argmin([np.square(pixels - d[:2]).sum(axis=1) - d[2] ** 2 for d in discs], axis=0)
    return [pixels[owner == number] - 1 for number in np.unique(owner)]


def _without_holes(component: np.ndarray) -> np.ndarray:
    """Fill what is missing within a cell, but not the concave gaps between cells."""
    contours, links = cv2.findContours(component, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    for contour, (*_, parent) in zip(contours, links[0], strict=True):
        hull = cv2.contourArea(cv2.convexHull(contour))
        if parent >= 0 and cv2.contourArea(contour) + _PINHOLE_AREA > _MIN_HOLE_SOLIDITY * hull:
            cv2.fillPoly(component, [contour], 1)
    return component
