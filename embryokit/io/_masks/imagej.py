"""ImageJ's ``.roi`` files, and zipped sets of them."""

import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import PurePosixPath

import numpy as np
from roifile import ROI_OPTIONS, ROI_SUBTYPE, ROI_TYPE, ImagejRoi

from .._limits import MAX_MASK_BYTES, check_limit
from .names import Legend, clean
from .shapes import Polygon, Shape, Size, inside_outlines, inside_rounded_box

ROI_START, ZIP_START = b"Iout", b"PK"

# Landmarks and measurements, which cover no area.
_MARKS = (ROI_TYPE.POINT, ROI_TYPE.LINE, ROI_TYPE.ANGLE)
# The ROI Manager names an outline by its position, as in 0001-0123-0456.
_AUTOMATIC_NAME = re.compile(r"(\d{4,}(_\d+)+)?")
# How many points follow each command of a path: move, line, two kinds of curve, and close.
_PATH_POINTS = {0: 1, 1: 1, 2: 2, 3: 3, 4: 0}
_CURVE_POINTS = 32


def imagej_shapes(
    data: bytes, size: Size, legend: Legend, unnamed: str, file_stem: str
) -> Iterator[Shape]:
    """Yield the outlines, labelled ``unnamed`` if their name is automatic or only the file's."""
    for name, roi in _rois(data):
        if roi.roitype in _MARKS or roi.subtype == ROI_SUBTYPE.TEXT:
            continue
        label = clean(name)
        has_name = label != clean(file_stem) and not _AUTOMATIC_NAME.fullmatch(label)
        label = legend.without_number(label) if has_name else unnamed
        is_line = roi.roitype in (ROI_TYPE.FREELINE, ROI_TYPE.POLYLINE)
        if not is_line and (shape := Shape.of(label, _draw(roi, size))).area:
            yield shape
        elif not legend.drops(label):
            fault = "is a line, which encloses nothing" if is_line else "covers no pixel"
            raise ValueError(f"{name!r} {fault}. Draw an area within the image")


def encode_imagej(polygons: Sequence[Polygon], colours: Mapping[str, Sequence[int]]) -> bytes:
    """Return a zipped set, as the ROI Manager saves it."""
    uses: Counter[str] = Counter()
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for label, points in polygons:
            roi = ImagejRoi.frompoints(points, name=label)
            roi.roitype, roi.stroke_color = ROI_TYPE.POLYGON, bytes([255, *colours[label]])
            uses[name := clean(label)] += 1
            number = f"-{uses[name]}" if uses[name] > 1 else ""
            # A ZipInfo has a fixed date, so that the same regions give the same bytes.
            archive.writestr(zipfile.ZipInfo(f"{name}{number}.roi"), roi.tobytes())
    return file.getvalue()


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
    if roi.multi_coordinates is not None:
        return inside_outlines(_path_outlines(roi.multi_coordinates), size)
    if roi.roitype in (ROI_TYPE.RECT, ROI_TYPE.OVAL):
        whole = roi.left, roi.top, roi.right - roi.left, roi.bottom - roi.top
        box = np.array((roi.xd, roi.yd, roi.widthd, roi.heightd) if roi.subpixelrect else whole)
        radius = np.inf if roi.roitype == ROI_TYPE.OVAL else roi.rounded_rect_arc_size / 2
        return inside_rounded_box(box[:2] + box[2:] / 2 - 0.5, box[2:] / 2, radius, size)
    points = np.asarray(roi.coordinates(), float)
    return inside_outlines(
        [_spline(points) if roi.options & ROI_OPTIONS.SPLINE_FIT else points], size
    )


def _spline(knots: np.ndarray) -> np.ndarray:
    """Sample ImageJ's closed spline, whose knots lie apart by the root of their distance."""
    from scipy.interpolate import CubicSpline  # slow to import

    closed = np.vstack([knots, knots[:1]])
    steps = np.sqrt(np.hypot(*np.diff(closed, axis=0).T)).clip(1e-3)
    places = np.r_[0, steps.cumsum()]
    curve = CubicSpline(places, closed, bc_type="periodic")
    return curve(np.linspace(0, places[-1], _CURVE_POINTS * len(knots)))


def _path_outlines(path: np.ndarray) -> list[np.ndarray]:
    """Flatten the Java path of a combined selection. roifile refuses one that has curves."""
    from scipy.interpolate import BPoly  # slow to import

    outlines: list[list[np.ndarray]] = []
    values = iter(path.tolist())
    for command in values:
        points = np.reshape(list(islice(values, 2 * _PATH_POINTS[command])), (-1, 2))
        if command == 0:
            outlines.append([])
        elif len(points) > 1:  # a Bézier curve
            controls = np.vstack([outlines[-1][-1], points])
            points = BPoly(controls[:, None], [0, 1])(np.linspace(0, 1, _CURVE_POINTS))
        outlines[-1].extend(points)
    return list(map(np.array, outlines))
