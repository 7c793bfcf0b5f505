"""What the segmentation networks learn from: images and masks at the networks' scale."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np

from .._keras._augmentation import Augmenter
from .._keras._views import fit_within
from .._specimen import RegionMap, Specimen
from ..base._coercion import map_specimens
from ..base._segmenter import true_regions
from ..exceptions import UnusableImageError
from ..regions import PARENTS, UNLABELLED, merge_regions


@dataclass(frozen=True)
class Example:
    """A standardized image, and its mask at up to twice that size with -1 where unlabelled."""

    image: np.ndarray
    mask: np.ndarray


def read_examples(
    X: Any, y: Any, names: Sequence[str] | None, size: int, n_jobs: int | None
) -> tuple[dict[int, Example], tuple[str, ...]]:
    """The samples that have a mask, by their position in X, and the names of the regions."""

    def shrink(specimen: Specimen) -> tuple[np.ndarray, tuple[int, ...], RegionMap | None]:
        if specimen.image.ndim == 3 and len(specimen.image) > 1:
            raise UnusableImageError(f"a stack of {len(specimen.image)} planes: fuse it first")
        shape = specimen.image.shape[-2:]
        return fit_within(specimen.image.reshape(shape), size), shape, specimen.annotation

    samples = map_specimens(shrink, X, n_jobs)
    truths = true_regions([annotation for *_, annotation in samples], y, names)
    annotated = {position: truth for position, truth in enumerate(truths) if truth is not None}
    if not annotated:
        raise ValueError("Training needs true masks: pass them as y, or annotate the specimens.")
    names = _region_names([*annotated.values()], names)
    examples = {}
    for position, truth in annotated.items():
        image, shape, _ = samples[position]
        if truth.mask.shape != shape:
            raise ValueError(f"Image {position} has shape {shape}, its mask {truth.mask.shape}.")
        examples[position] = Example(image, _coded(truth, names, 2 * size))
    return examples, names


def pixel_shares(examples: Sequence[Example], n_regions: int) -> np.ndarray:
    """Each region's share of the labelled pixels."""
    counts = sum(np.bincount(e.mask[e.mask >= 0], minlength=n_regions) for e in examples)
    if np.count_nonzero(counts) < 2:
        raise ValueError("The masks hold only one region, so there is nothing to learn.")
    return counts / np.sum(counts)


def draw_batches(
    examples: Sequence[Example], augment: Augmenter, side: int, batch_size: int, seed: Any
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """One epoch in random order. The last batch is filled from the first, to keep one shape."""
    rng = np.random.default_rng(seed)
    shape = -(-len(examples) // batch_size), batch_size
    for batch in np.resize(rng.permutation(len(examples)), shape):
        pairs = (augment(examples[i].image, examples[i].mask, side, rng) for i in batch)
        images, masks = map(np.stack, zip(*pairs, strict=True))
        yield images[..., None], masks.astype(np.float32)


def _region_names(truths: Sequence[RegionMap], wanted: Sequence[str] | None) -> tuple[str, ...]:
    found = [*dict.fromkeys(name for truth in truths for name in truth.names if name != UNLABELLED)]
    if wanted is None:
        return tuple(found)
    known = {"embryo", *found, *map(PARENTS.get, found)}
    if unknown := [name for name in wanted if name not in known]:
        raise ValueError(f"regions names {unknown}, but the masks have only {', '.join(found)}.")
    return tuple(wanted)


def _coded(truth: RegionMap, names: Sequence[str], longest: int) -> np.ndarray:
    mask = truth.mask.astype(np.int16)
    if (factor := longest / max(mask.shape)) < 1:
        size = [max(round(length * factor), 1) for length in mask.shape[::-1]]
        mask = cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT)
    coded = merge_regions(replace(truth, mask=mask), names).mask.astype(np.int16)
    coded[coded == len(names)] = -1
    return coded
