"""LabelMe's JSON files."""

import base64
import json
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

import cv2
import numpy as np

from ..._imaging.contrast import stretch
from ..._typing import PathLike
from .._image import decode_image
from .names import Legend, clean
from .shapes import Polygon, Shape, Size, inside_outlines, inside_rounded_box

# Landmarks and measurements, which cover no area.
_MARKS = ("point", "points", "line")
# Marks our files, in which a polygon holds the pixels whose centres it encloses, as in ImageJ and
# QuPath. LabelMe's own scripts add those that it touches. LabelMe keeps the key when it saves.
_EXACT = "embryokit_exact_polygons"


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
            yield Shape.of(label or "embryo", _draw(shape, size, _EXACT in record))


def encode_labelme(polygons: Sequence[Polygon], size: Size, image: PathLike | np.ndarray) -> bytes:
    """Return a file that names the picture at a path, or holds its pixels."""
    if isinstance(image, np.ndarray):
        grey = image if image.dtype == np.uint8 else stretch(image, 0.002)
        name, data = "", base64.b64encode(cv2.imencode(".jpg", grey)[1].tobytes()).decode()
    else:
        name, data = Path(image).as_posix(), None
    common: dict[str, Any] = {
        "group_id": None,
        "description": "",
        "shape_type": "polygon",
        "flags": {},
    }
    record: dict[str, Any] = {
        "version": "5.0.0",
        "flags": {},
        "shapes": [{"label": p.label, "points": p.points.tolist(), **common} for p in polygons],
        "imagePath": name,
        "imageData": data,
        "imageHeight": size[0],
        "imageWidth": size[1],
        _EXACT: True,
    }
    return json.dumps(record).encode()


def _draw(shape: dict[str, Any], size: Size, is_exact: bool) -> np.ndarray:
    kind, points = shape.get("shape_type") or "polygon", np.array(shape["points"], float)
    if points.shape[1:] != (2,) or not (np.abs(points) < 1e6).all():
        raise ValueError(f"the points of {shape['label']!r} are not places in an image")
    if kind == "polygon" and is_exact:
        return inside_outlines([points], size)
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
