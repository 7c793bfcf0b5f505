"""The base of extractors that measure named regions."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from .._arrays._embryo import embryo_mask
from .._specimen import RegionMap, Specimen
from ..base import FeatureExtractor

Region = str | Sequence[str | None] | None


def region_mask(specimen: Specimen, name: str) -> np.ndarray:
    """The bool mask of a region. Only the embryo can be found without a segmenter."""
    if name == "embryo" and specimen.labels is None:
        return embryo_mask(specimen.image)
    return specimen.region(name)


def labels_of(specimen: Specimen) -> RegionMap:
    """The predicted regions, or without a segmenter the embryo's outline alone."""
    return specimen.labels or RegionMap(embryo_mask(specimen.image), ("background", "embryo"))


class RegionFeatures(FeatureExtractor):
    """Runs one function on each region. A subclass sets ``_kind`` and implements ``_describe``."""

    region: Region
    _kind: ClassVar[str]

    def _describe(self, specimen: Specimen, mask: np.ndarray | None) -> dict[str, float]:
        raise NotImplementedError

    def _measure(self, specimen: Specimen) -> np.ndarray:
        masks = (None if name is None else region_mask(specimen, name) for name in self._regions())
        return np.array([v for mask in masks for v in self._describe(specimen, mask).values()])

    def _feature_names(self) -> list[str]:
        # Asking the function itself means that names and values cannot fall out of step.
        measures = self._describe(Specimen(np.zeros((1, 1), np.uint8), um_per_pixel=1.0), None)
        return [f"{self._kind}_{name or 'image'}_{m}" for name in self._regions() for m in measures]

    def _check_params(self) -> None:
        self._feature_names()

    def _regions(self) -> list[str | None]:
        names = np.atleast_1d(np.array(self.region, dtype=object)).tolist()
        are_names = all(name is None or isinstance(name, str) for name in names)
        if not names or not are_names or len(set(names)) < len(names):
            raise ValueError(
                "region must be a name, a list of different names, or None for the whole image; "
                f"got {self.region!r}."
            )
        return names
