"""LabelMe's JSON files."""

import base64
from collections.abc import Iterator
from pathlib import PureWindowsPath
from typing import Any

import cv2
import numpy as np

from .._image import decode_image
from .names import Legend, clean
from .shapes import Shape, Size, inside_rounded_box

# Landmarks and measurements, which cover no area.
_MARKS = ("point", "points", "line")


def stated_image(record: dict[str, Any]) -> str:
    """Return the name that the image had when it was annotated. Its folder is often stale."""
    return PureWindowsPath(record.get("imagePath") or "").name


def labelme_size(record: dict[str, Any], image_size: Size | None) -> Size:
    """Return the size that the shapes were drawn at. The embedded picture is the last resort."""
    if record.get("imageHeight") and record.get("imageWidth"):
        return int(record["imageHeight"]), int(record["imageWidth"])
    if image_size:
        return image_size
    if not record.get("imageData"):
        raise ValueError("it does not hold its size, and no image is beside it")
    height, width = decode_image(base64.b64decode(record["imageData"])).shape[-2:]
    return height, width


def labelme_shapes(record: dict[str, Any], size: Size, legend: Legend) -> Iterator[Shape]:
    for shape in record["shapes"]:
        kind = shape.get("shape_type")
        label = legend.without_number(clean(str(shape["label"])))
        if kind not in _MARKS and not (kind == "linestrip" and legend.drops(label)):
            yield Shape.of(label or "embryo", _draw(shape, size))


def _draw(shape: dict[str, Any], size: Size) -> np.ndarray:
    kind, points = shape.get("shape_type") or "polygon", np.array(shape["points"], float)
    if points.shape[1:] != (2,) or not (np.abs(points) < 1e6).all():
        raise ValueError(f"the points of {shape['label']!r} are not places in an image")
    if kind == "circle":
        return inside_rounded_box(points[0], [np.hypot(*(points[1] - points[0]))] * 2, np.inf, size)
    canvas, corners = np.zeros(size, np.uint8), np.rint(points).astype(np.int32)
    if kind in ("polygon", "oriented_rectangle"):
        return cv2.fillPoly(canvas, [corners], 1)
    if kind == "rectangle":
        return cv2.rectangle(canvas, corners.min(0).tolist(), corners.max(0).tolist(), 1, -1)
    if kind == "mask":
        patch = (decode_image(base64.b64decode(shape["mask"])) > 0).view(np.uint8)
        shift = np.c_[np.eye(2), np.trunc(points.min(axis=0))]
        return cv2.warpAffine(patch, shift, size[::-1], flags=cv2.INTER_NEAREST)
    raise ValueError(f"{shape['label']!r} is a {kind}, which encloses nothing. Draw a polygon")
