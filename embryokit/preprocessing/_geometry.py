"""Cutting and resizing a specimen, with its regions and scale kept in step."""

from dataclasses import replace

import cv2
import numpy as np

from .._arrays._resize import resize
from .._arrays._stacks import NATIVE_TYPES
from .._specimen import RegionMap, Specimen


def cut(specimen: Specimen, top: int, left: int, height: int, width: int) -> Specimen:
    """Cut out a box. Beyond the frame, edge pixels repeat and regions are background."""
    frame_height, frame_width = specimen.image.shape[-2:]
    inside = np.s_[..., max(top, 0) : top + height, max(left, 0) : left + width]
    padding = [
        (max(-top, 0), max(top + height - frame_height, 0)),
        (max(-left, 0), max(left + width - frame_width, 0)),
    ]
    planes = [(0, 0)] * (specimen.image.ndim - 2)
    image = np.pad(specimen.image[inside], planes + padding, mode="edge")
    labels, annotation = (
        regions and RegionMap(np.pad(regions.mask[inside], padding), regions.names)
        for regions in (specimen.labels, specimen.annotation)
    )
    return replace(specimen, image=image, labels=labels, annotation=annotation)


def scale_to(specimen: Specimen, size: int) -> Specimen:
    """Resize so that the longer side is ``size``, keeping the proportions."""
    image = specimen.image
    factor = size / max(image.shape[-2:])
    height, width = (max(round(side * factor), 1) for side in image.shape[-2:])
    if image.dtype not in NATIVE_TYPES:
        image = image.astype(np.float32)
    planes = [resize(plane, height, width) for plane in image.reshape(-1, *image.shape[-2:])]
    labels, annotation = (
        regions and RegionMap(_resize_mask(regions.mask, height, width), regions.names)
        for regions in (specimen.labels, specimen.annotation)
    )
    return replace(
        specimen,
        image=planes[0] if image.ndim == 2 else np.stack(planes),
        labels=labels,
        annotation=annotation,
        um_per_pixel=specimen.um_per_pixel and specimen.um_per_pixel / factor,
    )


def _resize_mask(mask: np.ndarray, height: int, width: int) -> np.ndarray:
    known = mask if mask.dtype == np.uint8 else mask.astype(np.int32)
    resized = cv2.resize(known, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    return resized.astype(mask.dtype, copy=False)
