"""Labelled shapes, and the one mask that they make."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from ..._specimen import BLASTOCYST_REGIONS
from .names import CodedMask, in_region_order

Size = tuple[int, int]


class Polygon(NamedTuple):
    """A region's name, and (x, y) corners with (0, 0) at the frame's corner."""

    label: str
    points: np.ndarray


class Shape(NamedTuple):
    """A label, and the pixels that it covers within its bounding box."""

    label: str
    box: tuple[slice, slice]
    inside: np.ndarray
    area: int

    @classmethod
    def of(cls, label: str, inside: np.ndarray) -> "Shape":
        """Cut a shape out of a whole frame of bool, or of bytes that are 0 or 1."""
        x, y, width, height = cv2.boundingRect(inside.view(np.uint8))
        box = np.s_[y : y + height, x : x + width]
        return cls(label, box, inside[box].astype(bool), int(np.count_nonzero(inside[box])))


def flatten(shapes: Iterable[Shape], size: Size, source: str) -> CodedMask:
    """Draw the shapes so that the order they come in does not matter.

    A shape that lies mostly within larger ones is drawn over them. Where shapes only meet, the
    inner region of a blastocyst wins, or else the smaller shape.
    """
    shapes = sorted(shapes, key=lambda shape: (-shape.area, shape.label))
    labels = in_region_order(["background", *(shape.label for shape in shapes)])
    nesting = np.zeros(size, np.min_scalar_type(len(shapes)))
    layers = []
    for shape in shapes:
        beneath, depth = nesting[shape.box], 1
        while 2 * np.count_nonzero((beneath >= depth) & shape.inside) > shape.area:
            depth += 1
        np.maximum(beneath, shape.inside * nesting.dtype.type(depth), out=beneath)
        inwards = BLASTOCYST_REGIONS.index(shape.label) if shape.label in BLASTOCYST_REGIONS else 0
        layers.append(((depth, inwards), shape))
    mask = np.zeros(size, np.min_scalar_type(len(labels)))
    for _, shape in sorted(layers, key=lambda layer: layer[0]):
        mask[shape.box][shape.inside] = labels.index(shape.label)
    return CodedMask(mask, tuple(labels), source)


def inside_outlines(outlines: Sequence[np.ndarray], size: Size) -> np.ndarray:
    """Mark the pixel centres within an odd number of outlines; (0, 0) is the frame's corner."""
    height, width = size
    starts = np.concatenate(outlines, dtype=float) - 0.5
    ends = np.concatenate([np.roll(outline, -1, axis=0) for outline in outlines], dtype=float) - 0.5
    if not np.isfinite(starts).all():
        raise ValueError("an outline has a point that is not a number")
    centres = np.arange(height)[:, None]
    rows, edges = np.nonzero((starts[:, 1] <= centres) != (ends[:, 1] <= centres))
    (x0, y0), (x1, y1) = starts[edges].T, ends[edges].T
    columns = np.ceil(x0 + (rows - y0) * (x1 - x0) / (y1 - y0)).clip(0, width).astype(int)
    crossings = np.zeros((height, width + 1), bool)
    np.logical_xor.at(crossings, (rows, columns), True)
    return np.logical_xor.accumulate(crossings[:, :-1], axis=1)


def inside_rounded_box(centre: Any, half_sides: Any, radius: Any, size: Size) -> np.ndarray:
    """Mark the pixels within an upright box with corners of ``radius``. Pairs are (x, y)."""
    y, x = np.ogrid[: size[0], : size[1]]
    radii = np.maximum(np.minimum(radius, half_sides), 1e-6)
    a, b = np.subtract(half_sides, radii)
    across, down = (abs(x - centre[0]) - a).clip(0), (abs(y - centre[1]) - b).clip(0)
    return (across / radii[0]) ** 2 + (down / radii[1]) ** 2 <= 1
