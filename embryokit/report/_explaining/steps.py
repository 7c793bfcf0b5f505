"""A small picture of what each image stage made of a specimen."""

import math
from typing import Any, NamedTuple

import cv2
import numpy as np

from ..._imaging.contrast import stretch, to_8_bits
from ..._imaging.resize import shrink_quickly
from ..._specimen import RegionMap, Specimen
from ...fusion import Fuser
from ...plotting import draw_overlay, region_colours
from ...preprocessing import EmbryoCropper, ImageStandardizer, StackAligner

# The space left around the embryo in a close-up, as a share of its size.
_MARGIN = 0.08
# The share of pixels that may become black or white, as in an overlay.
CLIPPED_SHARE = 0.002
_TITLES = {
    Fuser: "Planes fused",
    StackAligner: "Planes aligned",
    ImageStandardizer: "Standardized",
    EmbryoCropper: "Cropped",
}


class Step(NamedTuple):
    """A grey or RGB uint8 picture, and the RGB colour of each region that is drawn on it."""

    title: str
    picture: np.ndarray
    colours: dict[str, tuple[int, int, int]]


def first_step(specimen: Specimen, side: int) -> Step:
    """Draw the specimen as it was given."""
    n_planes = len(specimen.image) if specimen.image.ndim == 3 else 1
    title = "As given" if n_planes == 1 else f"As given: {n_planes} planes"
    return Step(title, _montage(specimen.image, side), {})


def steps_of_stage(stage: Any, before: Specimen, after: Specimen, side: int) -> list[Step]:
    """Draw a stage's new image, or the embryo and its regions, or nothing if it changed neither."""
    if not np.array_equal(before.image.squeeze(), after.image.squeeze()):
        titles = (title for kind, title in _TITLES.items() if isinstance(stage, kind))
        return [Step(next(titles, type(stage).__name__), _montage(after.image, side), {})]
    if after.labels is None or after.labels is before.labels:
        return []
    image, regions = _close_up(after.image, after.labels, side)
    colours = {k: rgb for k, rgb in region_colours(regions).items() if regions.region(k).any()}
    located = Step("Located", stretch(image, CLIPPED_SHARE), {})
    return [located, Step("Regions", draw_overlay(image, regions), colours)]


def _montage(image: np.ndarray, side: int) -> np.ndarray:
    """Return a small copy of the image, or of its planes laid out in rows."""
    planes = to_8_bits(image).reshape(-1, *image.shape[-2:])
    columns = math.ceil(math.sqrt(len(planes)))
    tiles = [_thumbnail(plane, side // columns) for plane in planes]
    tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % columns)
    return np.vstack([np.hstack(tiles[i : i + columns]) for i in range(0, len(tiles), columns)])


def _close_up(image: np.ndarray, regions: RegionMap, side: int) -> tuple[np.ndarray, RegionMap]:
    """Crop and shrink the image and its regions to the embryo, if there is one."""
    left, top, width, height = cv2.boundingRect(regions.region("embryo").view(np.uint8))
    margin = math.ceil(_MARGIN * max(width, height)) or max(image.shape)
    box = np.s_[
        max(0, top - margin) : top + height + margin, max(0, left - margin) : left + width + margin
    ]
    small = _thumbnail(to_8_bits(image.reshape(-1, *regions.mask.shape)[0][box]), side)
    mask = regions.mask[box]
    mask = mask if mask.dtype == np.uint8 else mask.astype(np.int32)
    mask = cv2.resize(mask, small.shape[::-1], interpolation=cv2.INTER_NEAREST)
    return small, RegionMap(mask, regions.names)


def _thumbnail(image: np.ndarray, side: int) -> np.ndarray:
    """Shrink to ``side`` at most. Always copy, since a view would keep the whole image alive."""
    factor = max(side / max(image.shape), 1 / min(image.shape))
    return shrink_quickly(image, factor) if factor < 1 else image.copy()
