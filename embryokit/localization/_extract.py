"""Cropping every oocyte of every frame."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_scalar

from .._detection.oocyte.finder import find_cytoplasms
from .._imaging.geometry import cut
from .._specimen import Specimen
from ..base import like_input, map_specimens
from ..exceptions import SampleError, UnusableImageError
from ._components import locate_components

_COLUMNS = {
    "file": object,
    **dict.fromkeys(("x", "y", "radius"), float),
    **dict.fromkeys(("left", "top", "size"), int),
}
_SIDE_IN_RADII = 3.6
_PAPER_SIDE, _PAPER_RADII = 416, (95, 130)
_MIN_MARGIN = 0.01  # in radii: an outline any nearer to the border may run along it
# A shrunken cytoplasm still lies in a zona as large as its neighbours', up to this ratio.
_MAX_SHRINKAGE = 1.2


def locate_oocytes(image: np.ndarray) -> np.ndarray:
    """Find the oocytes in one grey image, without training.

    Edges vote for circles of every size. The outline near each is traced, and kept if it is that
    of a dark disc, or a membrane with a zona around it. The radius must be at least 8 pixels, and
    about 1.5% of the frame's shorter side.

    Returns
    -------
    ndarray of shape (n_oocytes, 3)
        The centre x, y and the radius, in pixels, of each cytoplasm that is wholly in view.

    Examples
    --------
    >>> import numpy as np
    >>> y, x = np.ogrid[:200, :300]
    >>> locate_oocytes(np.where(np.hypot(x - 90, y - 120) < 30, 40, 200)).round()
    array([[ 90., 120.,  30.]])
    """
    whole = [cell for cell in find_cytoplasms(np.asarray(image)) if cell.margin > _MIN_MARGIN]
    return np.reshape([(*cell.centre, cell.radius) for cell in whole], (-1, 3))


def extract_oocytes(
    frames: Any, localizer: Any = None, *, size: int | None = None, n_jobs: int | None = None
) -> tuple[np.ndarray, pd.DataFrame]:
    """Find none to many oocytes in each frame, and crop them.

    An oocyte whose cytoplasm is cut by the border is skipped. Where only its crop leaves the
    frame, the edge pixels repeat. Files are read one at a time, and only the crops are kept.

    Parameters
    ----------
    frames : images in any form that :func:`~embryokit.base.as_specimens` takes
    localizer : fitted Segmenter, optional
        One that finds the cytoplasm, in either oocyte scheme, or a single region. Its components
        are split where they touch, and dropped if too small; their centres of gravity are the
        oocytes'. By default :func:`locate_oocytes`, which needs no training.
    size : int, optional
        The side of every crop in pixels. By default it is the paper's 416 for oocytes of the
        paper's size (a radius of 95 to 130 pixels), and 3.6 radii for others. Pixels are never
        resampled.
    n_jobs : int, optional
        How many frames to work on at once.

    Returns
    -------
    crops : object array of Specimen
        Frame by frame, from top to bottom, with their frame's regions, scale and source.
    table : DataFrame
        A row for each crop: the position of its ``frame``, the ``file``, the cytoplasm's centre
        ``x``, ``y`` and ``radius``, and the crop's ``left``, ``top`` and ``size``, in the frame's
        pixels. ``frame`` is categorical, so ``table["frame"].value_counts(sort=False)`` counts
        the oocytes of every frame, with 0 for an empty one.

    Raises
    ------
    SampleError
        If any frame cannot be read. A blank frame is no error: it has no oocyte.

    Examples
    --------
    >>> from embryokit.datasets import make_oocyte_frames
    >>> frames, truth = make_oocyte_frames(2, shape=(520, 696), random_state=0)
    >>> crops, table = extract_oocytes(frames)
    >>> len(crops) == len(table) == len(truth)
    True
    """
    if localizer is not None and not hasattr(localizer, "transform"):
        raise TypeError(f"localizer must be a fitted Segmenter or None; got {localizer!r}.")
    if size is not None:
        check_scalar(size, "size", Integral, min_val=8)
    found = map_specimens(lambda frame: _crop_all(frame, localizer, size), frames, n_jobs)
    pairs = [pair for of_frame in found for pair in of_frame]
    table = pd.DataFrame([row for _, row in pairs], columns=list(_COLUMNS)).astype(_COLUMNS)
    positions = np.repeat(np.arange(len(found)), list(map(len, found)))
    table.insert(0, "frame", pd.Categorical(positions, range(len(found)), ordered=True))
    return like_input([crop for crop, _ in pairs], None), table


def _crop_all(frame: Specimen, localizer: Any, size: int | None) -> list[tuple[Specimen, Any]]:
    if frame.image.shape[:-2] == (1,):
        frame = replace(frame, image=frame.image[0])
    circles = locate_oocytes(frame.image) if localizer is None else _segmented(frame, localizer)
    crops = []
    for x, y, radius in circles[np.lexsort(circles.T[:2])].tolist():
        side = size or _side_for(np.clip(np.median(circles[:, 2]), radius, _MAX_SHRINKAGE * radius))
        left, top = (round(centre - (side - 1) / 2) for centre in (x, y))
        row = (frame.source, x, y, radius, left, top, side)
        crops.append((cut(frame, top, left, side, side), row))
    return crops


def _side_for(radius: float) -> int:
    is_as_in_paper = _PAPER_RADII[0] <= radius <= _PAPER_RADII[1]
    return _PAPER_SIDE if is_as_in_paper else round(_SIDE_IN_RADII * radius)


def _segmented(frame: Specimen, localizer: Any) -> np.ndarray:
    if frame.image.min() == frame.image.max():
        return np.empty((0, 3))
    try:
        regions = getattr(localizer.transform([replace(frame, labels=None)])[0], "labels", None)
    except SampleError as error:
        raise UnusableImageError(error.reasons[0]) from error
    if regions is None or regions.mask.shape != frame.image.shape[-2:]:
        raise ValueError("localizer must be a Segmenter that gives regions at the frame's size.")
    return locate_components(regions)
