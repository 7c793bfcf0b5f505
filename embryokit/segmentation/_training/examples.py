"""What the segmentation networks learn from: images and masks at the networks' scale."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from ..._keras.augmentation import Augmenter
from ..._keras.views import fit_within, shape_within, window_around
from ..._specimen import RegionMap, check_not_blank
from ..._typing import Targets
from ...base import load_sample, source_of, true_regions
from ...exceptions import SampleError, UnusableImageError
from ...regions import PARENTS, UNLABELLED, merge_regions

_CLOSE_UP_SHARE = 0.8


@dataclass(frozen=True)
class View:
    """A standardized image, and its mask at up to twice that size with -1 where unlabelled."""

    image: np.ndarray
    mask: np.ndarray


@dataclass(frozen=True)
class Example:
    whole: View
    close_up: View


def read_examples(
    samples: list[Any], y: Targets, names: Sequence[str] | None, model: Any
) -> tuple[dict[int, Example], tuple[str, ...]]:
    """Return the samples that have a mask, by their position, and the names of the regions."""
    truths = true_regions([getattr(sample, "annotation", None) for sample in samples], y, names)
    annotated = {position: truth for position, truth in enumerate(truths) if truth is not None}
    if not annotated:
        raise ValueError("Training needs true masks: pass them as y, or annotate the specimens.")
    names = _region_names([*annotated.values()], names)
    examples, failed = {}, {}
    for position, truth in annotated.items():
        try:
            image = load_sample(samples[position]).image
            examples[position] = _example(image, truth, names, model.size, model.close_up)
        except UnusableImageError as error:
            failed[position] = str(error)
    if failed:
        raise SampleError(failed.keys(), failed.values(), (source_of(samples[i]) for i in failed))
    return examples, names


def pixel_shares(examples: Sequence[Example], n_regions: int) -> np.ndarray:
    """Return each region's share of the labelled pixels."""
    masks = (example.close_up.mask for example in examples)
    counts = np.sum([np.bincount(mask[mask >= 0], minlength=n_regions) for mask in masks], axis=0)
    if np.count_nonzero(counts) < 2:
        raise ValueError("The masks hold only one region, so there is nothing to learn.")
    return counts / np.sum(counts)


def draw_batches(
    examples: Sequence[Example], augment: Augmenter, side: int, batch_size: int, seed: Any
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield one epoch in random order. The first batch fills the last, to keep one shape."""
    rng = np.random.default_rng(seed)
    views = [e.close_up if rng.random() < _CLOSE_UP_SHARE else e.whole for e in examples]
    shape = -(-len(views) // batch_size), batch_size
    for batch in np.resize(rng.permutation(len(views)), shape):
        yield as_batch([views[index] for index in batch], augment, side, rng)


def as_batch(
    views: Sequence[View], augment: Augmenter, side: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    pairs = (augment(view.image, view.mask, side, rng) for view in views)
    images, masks = map(np.stack, zip(*pairs, strict=True))
    return images[..., None], masks.astype(np.float32)


def _region_names(truths: Sequence[RegionMap], wanted: Sequence[str] | None) -> tuple[str, ...]:
    found = [*dict.fromkeys(name for truth in truths for name in truth.names if name != UNLABELLED)]
    if wanted is None:
        return tuple(found)
    known = {"embryo", *found, *map(PARENTS.get, found)}
    if unknown := [name for name in wanted if name not in known]:
        raise ValueError(f"regions names {unknown}, but the masks have only {', '.join(found)}.")
    return tuple(wanted)


def _example(
    image: np.ndarray, truth: RegionMap, names: Sequence[str], size: int, close_up: bool
) -> Example:
    if image.ndim == 3 and len(image) > 1:
        raise UnusableImageError(f"a stack of {len(image)} planes: fuse it first")
    image = image.reshape(image.shape[-2:])
    if truth.mask.shape != image.shape:
        raise UnusableImageError(f"its mask has shape {truth.mask.shape}, not {image.shape}")
    check_not_blank(image)
    mask = merge_regions(truth, names).mask.astype(np.int16)
    mask[mask == len(names)] = -1
    whole = _view(image, mask, size)
    window = window_around(mask > 0, size) if close_up else None
    return Example(whole, _view(image[window], mask[window], size) if window else whole)


def _view(image: np.ndarray, mask: np.ndarray, size: int) -> View:
    shape = shape_within(mask.shape, min(2 * size, max(mask.shape)))
    return View(
        fit_within(image, size),
        cv2.resize(mask, shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT),
    )
