"""The base of stages that find regions, and where their true regions come from."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .._imaging.corrections import (
    complete_regions,
    has_no_names,
    name_values,
    scheme_of,
    with_names,
)
from .._specimen import RegionMap, Specimen
from .._steps import steps_of
from .._typing import Images, Targets
from ..io import MASK_SUFFIXES, MaskedImage
from ..metrics import mean_iou
from ._coercion import as_samples, as_specimens, like_input
from ._image_stage import ImageStage


class Segmenter(ImageStage):
    """Gives specimens their ``labels``. A subclass implements ``_segment``.

    It replaces another segmenter's labels, and keeps yours. If yours name only part of the embryo,
    such as the ICM, it finds the rest.
    """

    _moves_annotation = False

    def _segment(self, specimen: Specimen) -> RegionMap:
        raise NotImplementedError

    def _label(self, specimen: Specimen) -> RegionMap:
        """Return the user's labels, completed if need be, or else the predicted ones."""
        drawn = specimen.labels
        if drawn is None or drawn.is_predicted:
            return self._segment(specimen).as_predicted()
        if drawn.is_partial:
            return complete_regions(drawn, self._segment(specimen))
        if has_no_names(drawn):
            return name_values(drawn, self._segment(specimen))
        # A region that the user left out is empty, so that extractors can still ask for it.
        return with_names(drawn, [*drawn.names, *scheme_of(drawn)])

    def _mask(self, specimen: Specimen, labels: RegionMap) -> np.ndarray:
        """Return the mask in this segmenter's values, whatever values the user drew in."""
        if labels.is_predicted:
            return labels.mask
        return with_names(labels, getattr(self, "regions_", None) or scheme_of(labels)).mask

    def transform(self, X: Images) -> np.ndarray | pd.Series:
        """Return the specimens with their regions as ``labels``."""
        specimens = self._map(self._label, X, lambda given, found: replace(given, labels=found))
        return like_input(specimens, X)

    def predict(self, X: Images) -> np.ndarray:
        """Return a 1-D object array of integer masks, each the size of its image."""
        return like_input(self._map(self._label, X, self._mask), None)

    def score(self, X: Images, y: Targets = None) -> float:
        """Return the mean IoU over the regions that the truth names, background aside.

        The truth is ``y``, or else the specimens' ``annotation``. ``y`` holds one RegionMap or
        mask file per sample, or one mask with the values that ``predict`` uses; a bool mask is
        the embryo. The segmenter is scored on its own work: your corrections are left aside.
        """
        return mean_iou(*truth_and_prediction(self, X, y))


def true_regions(
    annotations: Sequence[RegionMap | None], y: Targets, names: Sequence[str] | None
) -> list[RegionMap | None]:
    """Return each sample's true regions: its mask in ``y``, or else its annotation.

    ``y`` may hold RegionMaps, arrays and mask files. Anything else, such as grades, is ignored.
    ``names`` say what the values of plain masks mean; without them these are ``region_1`` and so
    on. Masks of bools, or of 0 and 255, are the embryo unless ``names`` has just one region.
    Files that name their regions keep these. All arrays and files get the same coding.
    """
    masks = _masks_in(y)
    if not masks:
        return list(annotations)
    if len(y) != len(annotations):
        raise ValueError(f"There are {len(annotations)} images but {len(y)} masks.")
    from ..io import name_masks  # with every mask format's library

    plain = {i: mask for i, mask in masks.items() if not isinstance(mask, RegionMap)}
    masks |= zip(plain, name_masks(list(plain.values()), names), strict=True)
    return [masks.get(i, annotation) for i, annotation in enumerate(annotations)]


def segment_with_truth(estimator: Any, X: Images, y: Targets = None) -> list[Specimen]:
    """Run the estimator up to its last segmenter, and annotate the specimens with the truth."""
    stages = steps_of(estimator)
    while stages and not isinstance(stages[-1], Segmenter):
        stages.pop()
    if not stages:
        raise TypeError(f"A segmenter, or a Pipeline that holds one, is needed; got {estimator!r}.")

    X = list(map(_without_correction, as_samples(X)))

    def run(specimens: Any) -> list[Specimen]:
        for stage in stages:
            specimens = stage.transform(specimens)
        return list(specimens)

    def annotate(specimens: list[Specimen], segmented: list[Specimen]) -> list[Specimen]:
        names = next((s.labels.names for s in segmented if s.labels), None)
        truth = true_regions([specimen.annotation for specimen in specimens], y, names)
        return [replace(s, annotation=true) for s, true in zip(specimens, truth, strict=True)]

    if len(stages) > 1 and _masks_in(y):
        # The masks must travel with the images, which an earlier stage may crop or resize.
        specimens = as_specimens(X)
        return run(annotate(specimens, run(specimens[:1])))
    segmented = run(X)
    return annotate(segmented, segmented)


def truth_and_prediction(
    estimator: Any, X: Images, y: Targets = None
) -> tuple[list[RegionMap], list[RegionMap]]:
    """Return each sample's true and predicted regions. See :func:`segment_with_truth`."""
    specimens = segment_with_truth(estimator, X, y)
    truth = [specimen.annotation for specimen in specimens if specimen.annotation]
    if len(truth) < len(specimens):
        raise ValueError("score needs true masks: pass them as y, or annotate the specimens.")
    return truth, [specimen.labels for specimen in specimens if specimen.labels]


def _without_correction(sample: Any) -> Any:
    if isinstance(sample, MaskedImage):
        sample = sample.image
    is_corrected = isinstance(sample, Specimen) and sample.labels and not sample.labels.is_predicted
    return replace(sample, labels=None) if is_corrected else sample


def _masks_in(y: Targets) -> dict[int, Any]:
    """Return the entries of y that are masks, by position."""
    if isinstance(y, pd.DataFrame):
        y = y.iloc[:, 0] if y.shape[1] == 1 else None
    entries = enumerate(() if y is None else y)
    return {i: entry for i, entry in entries if _is_mask(entry)}


def _is_mask(entry: Any) -> bool:
    if isinstance(entry, str | os.PathLike):
        return os.path.splitext(entry)[1].lower() in MASK_SUFFIXES
    return isinstance(entry, RegionMap) or np.ndim(entry) == 2
