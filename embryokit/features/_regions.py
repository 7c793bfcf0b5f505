"""The base of extractors that measure named regions."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from .._detection.embryo.outline import embryo_mask
from .._specimen import RegionMap, Specimen
from .._typing import Images
from ..base import FeatureExtractor
from ._patch import Recipe

Region = str | Sequence[str | None] | None


def region_mask(specimen: Specimen, name: str | None) -> np.ndarray | None:
    """Return an array that is 0 outside a region. Only the embryo needs no segmenter."""
    if name is None:
        return None
    return labels_of(specimen).mask if name == "embryo" else specimen.region(name)


def labels_of(specimen: Specimen) -> RegionMap:
    """Return the predicted regions, or without a segmenter the embryo's outline alone."""
    return specimen.labels or RegionMap(embryo_mask(specimen.image), ("background", "embryo"))


class RegionFeatures(FeatureExtractor):
    """Apply one recipe to each region. A subclass sets ``_kind`` and implements ``_recipe``."""

    region: Region
    _kind: ClassVar[str]

    def transform(self, X: Images) -> np.ndarray:
        """Return an array of shape (n_samples, n_features)."""
        # Once for the batch, since checking settings takes as long as measuring a small image.
        recipe, regions = self._recipe(), self._regions()

        def measure(specimen: Specimen) -> list[np.ndarray]:
            masks = (region_mask(specimen, name) for name in regions)
            return [recipe.values(specimen.image, mask, specimen.um_per_pixel) for mask in masks]

        rows = np.array(self._map(measure, X), np.float64)
        return rows.reshape(len(rows), len(regions) * len(recipe.names))

    def _recipe(self) -> Recipe:
        raise NotImplementedError

    def _feature_names(self) -> list[str]:
        measures = self._recipe().names
        return [f"{self._kind}_{name or 'image'}_{m}" for name in self._regions() for m in measures]

    def _check_params(self) -> None:
        self._recipe()
        self._regions()

    def _regions(self) -> list[str | None]:
        names = np.atleast_1d(np.array(self.region, dtype=object)).tolist()
        are_names = all(name is None or isinstance(name, str) for name in names)
        if not names or not are_names or len(set(names)) < len(names):
            raise ValueError(
                "region must be a name, a list of different names, or None for the whole image; "
                f"got {self.region!r}."
            )
        return names
