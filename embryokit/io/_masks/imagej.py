"""ImageJ's ``.roi`` files, and zipped sets of them."""

import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import PurePosixPath

import numpy as np
from roifile import ROI_SUBTYPE, ROI_TYPE, ImagejRoi

from .._limits import MAX_MASK_BYTES, check_limit
from .names import Legend, clean
from .shapes import Shape, Size, inside_ellipse, inside_outlines

ROI_START, ZIP_START = b"Iout", b"PK"

# Landmarks and measurements, which cover no area.
_MARKS = (ROI_TYPE.POINT, ROI_TYPE.LINE, ROI_TYPE.ANGLE)
# The ROI Manager names an outline by its position, as in 0001-0123-0456.
_AUTOMATIC_NAME = re.compile(r"(\d{4,}(_\d+)+)?")


def imagej_shapes(
    data: bytes, size: Size, legend: Legend, unnamed: str, file_stem: str
) -> Iterator[Shape]:
    """The outlines, labelled ``unnamed`` if their name is automatic or only the file's."""
    for name, roi in _rois(data):
        if roi.roitype in _MARKS or roi.subtype == ROI_SUBTYPE.TEXT:
            continue
        if roi.roitype in (ROI_TYPE.FREELINE, ROI_TYPE.POLYLINE):
            raise ValueError(f"{name!r} is a line, which encloses nothing. Draw an area")
        label = clean(name)
        has_name = label != clean(file_stem) and not _AUTOMATIC_NAME.fullmatch(label)
        shape = Shape.of(legend.without_number(label) if has_name else unnamed, _draw(roi, size))
        if not shape.area:
            raise ValueError(f"{name!r} covers no pixel of the image")
        yield shape


def _rois(data: bytes) -> Iterator[tuple[str, ImagejRoi]]:
    if data.startswith(ROI_START):
        roi = ImagejRoi.frombytes(data)
        yield roi.name, roi
        return
    # Not roifile's own reader, which stops at the hidden files that macOS adds to an archive.
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        paths = {member: PurePosixPath(member.filename) for member in archive.infolist()}
        members = [m for m, p in paths.items() if p.suffix.lower() == ".roi" and p.name[0] != "."]
        if not members:
            raise ValueError("it holds no ImageJ outlines")
        check_limit(sum(member.file_size for member in members), MAX_MASK_BYTES, "bytes unpacked")
        for member in members:
            roi = ImagejRoi.frombytes(archive.read(member))
            yield roi.name or paths[member].stem, roi


def _draw(roi: ImagejRoi, size: Size) -> np.ndarray:
    if roi.roitype == ROI_TYPE.OVAL:
        corners = np.array([[roi.left, roi.top], [roi.right, roi.bottom]])
        return inside_ellipse(corners.mean(axis=0) - 0.5, (corners[1] - corners[0]) / 2, size)
    return inside_outlines(list(roi.coordinates(multi=True)), size)
