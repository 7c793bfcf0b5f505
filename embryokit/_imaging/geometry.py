"""Cutting and resizing an image or a stack, and keeping a specimen's regions and scale in step."""

from dataclasses import replace
from typing import Literal, NamedTuple

import cv2
import numpy as np

from .._specimen import RegionMap, Specimen, check_finite, check_grey
from .resize import resize
from .stacks import NATIVE_TYPES


class Box(NamedTuple):
    """A rectangle, which may reach beyond the frame."""

    top: int
    left: int
    height: int
    width: int

    def cut(self, image: np.ndarray, beyond: Literal["edge", "constant"] = "edge") -> np.ndarray:
        """Return the box's content: a view, unless it has to be padded."""
        top, left, height, width = self
        inside = image[..., max(top, 0) : top + height, max(left, 0) : left + width]
        if inside.shape[-2:] == (height, width):
            return inside
        padding = [
            (max(-top, 0), max(top + height - image.shape[-2], 0)),
            (max(-left, 0), max(left + width - image.shape[-1], 0)),
        ]
        return np.pad(inside, [(0, 0)] * (image.ndim - 2) + padding, mode=beyond)

    def cut_mask(self, mask: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """Cut the box out of an integer mask, with 0 beyond the frame, and resize it."""
        content = self.cut(mask, "constant")
        known = content if mask.dtype == np.uint8 else content.astype(np.int32)
        resized = cv2.resize(known, shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        return resized.astype(mask.dtype, copy=False)


def cut(specimen: Specimen, top: int, left: int, height: int, width: int) -> Specimen:
    """Cut out a box. Beyond the frame, edge pixels repeat and regions are background."""
    box = Box(top, left, height, width)
    return replace_image(specimen, box.cut(specimen.image).copy(), box)


def replace_image(specimen: Specimen, image: np.ndarray, box: Box) -> Specimen:
    """Give a specimen ``image``, which shows ``box`` at any size. Its regions and scale follow."""
    shape = image.shape[-2:]
    if box == (0, 0, *shape) and shape == specimen.image.shape[-2:]:
        return replace(specimen, image=image)
    labels, annotation = (
        regions and RegionMap(box.cut_mask(regions.mask, shape), regions.names)
        for regions in (specimen.labels, specimen.annotation)
    )
    if labels and specimen.labels and specimen.labels.is_predicted:
        labels = labels.as_predicted(specimen.labels.notes)
    factor = max(shape) / max(box.height, box.width)
    scale = specimen.um_per_pixel and specimen.um_per_pixel / factor
    return replace(specimen, image=image, labels=labels, annotation=annotation, um_per_pixel=scale)


def scale_to(image: np.ndarray, size: int) -> np.ndarray:
    """Resize so that the longer side is ``size``, keeping the proportions."""
    factor = size / max(image.shape[-2:])
    height, width = (max(round(side * factor), 1) for side in image.shape[-2:])
    if image.dtype not in NATIVE_TYPES:
        image = image.astype(np.float32)
    planes = [resize(plane, height, width) for plane in image.reshape(-1, *image.shape[-2:])]
    return planes[0] if image.ndim == 2 else np.stack(planes)


def check_image(image: np.ndarray) -> np.ndarray:
    """Return an image or stack as an array, checked as an estimator's input is."""
    image = np.asarray(image)
    check_grey(image)
    check_finite(image)
    return image


def check_mask(mask: np.ndarray, image: np.ndarray) -> np.ndarray:
    """Return a mask as bools, after checking its shape against ``image``."""
    if np.shape(mask) != image.shape[-2:]:
        raise ValueError(f"mask has shape {np.shape(mask)}, but the image {image.shape[-2:]}.")
    return np.ascontiguousarray(mask, bool)
