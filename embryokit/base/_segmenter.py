"""The base of stages that find regions."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .._specimen import RegionMap, Specimen
from ..metrics import mean_iou
from ._coercion import like_input
from ._image_stage import ImageStage


class Segmenter(ImageStage):
    """Gives specimens their ``labels``. A subclass implements ``_segment``."""

    _moves_annotation = False

    def _segment(self, specimen: Specimen) -> RegionMap:
        raise NotImplementedError

    def transform(self, X: Any) -> np.ndarray | pd.Series:
        """Return the specimens with their predicted regions as ``labels``."""
        specimens = self._map(self._segment, X, lambda given, found: replace(given, labels=found))
        return like_input(specimens, X)

    def predict(self, X: Any) -> np.ndarray:
        """Return a 1-D object array of integer masks, each the size of its image."""
        return like_input(self._map(self._segment, X, lambda _, found: found.mask), None)

    def score(self, X: Any, y: Any = None) -> float:
        """Return the mean IoU over the regions that the truth names, background aside.

        The truth is ``y``, or else the specimens' ``annotation``. ``y`` holds one RegionMap per
        sample, or one mask with the values that ``predict`` uses; a bool mask is the embryo.
        """
        pairs = self._map(self._segment, X, lambda given, found: (given.annotation, found))
        annotations, predicted = zip(*pairs, strict=True)
        has_masks = y is not None and all(
            isinstance(truth, RegionMap) or np.ndim(truth) == 2 for truth in y
        )
        if has_masks:
            if len(y) != len(predicted):
                raise ValueError(f"There are {len(predicted)} images but {len(y)} masks.")
            annotations = tuple(map(_as_region_map, y, predicted))
        if None in annotations:
            raise ValueError("score needs true masks: pass them as y, or annotate the specimens.")
        return mean_iou(annotations, predicted)


def _as_region_map(truth: Any, predicted: RegionMap) -> RegionMap:
    if isinstance(truth, RegionMap):
        return truth
    is_outline = np.asarray(truth).dtype == bool
    return RegionMap(truth, ("background", "embryo") if is_outline else predicted.names)
