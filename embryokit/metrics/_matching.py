"""Bringing a true and a predicted map to one coding, by the names of their regions."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from .._specimen import RegionMap
from ..regions import PARENTS, UNLABELLED, merge_regions


class Match(NamedTuple):
    """Two masks whose values are positions in ``names``. True pixels that don't count are -1."""

    names: tuple[str, ...]
    true: np.ndarray
    found: np.ndarray

    def confusion(self) -> pd.DataFrame:
        """Return the pixel counts, with the truth in rows."""
        size = len(self.names)
        cells = (self.true * size + self.found)[self.true >= 0]
        counts = np.bincount(cells, minlength=size**2).reshape(size, size)
        return pd.DataFrame(counts, self.names, self.names)


def match_regions(truth: RegionMap, predicted: RegionMap, ignore_background: bool = False) -> Match:
    """Recode both masks to the names that they are compared on."""
    for regions in (truth, predicted):
        if not isinstance(regions, RegionMap):
            raise TypeError(
                "Regions are matched by name, so each mask must be a RegionMap(mask, names), "
                f"such as a specimen's annotation or labels; got {type(regions).__name__}."
            )
    if truth.mask.shape != predicted.mask.shape:
        raise ValueError(f"Masks differ in shape: {truth.mask.shape} and {predicted.mask.shape}.")
    # A prediction cannot be asked for finer regions than it has.
    coarse = [
        PARENTS[name]
        if name not in predicted.names and PARENTS.get(name) in predicted.names
        else name
        for name in truth.names
    ]
    names = tuple(name for name in dict.fromkeys(coarse) if name != UNLABELLED)
    ignored = (UNLABELLED, "background") if ignore_background else (UNLABELLED,)
    true_codes = np.array([-1 if name in ignored else names.index(name) for name in coarse])
    found = merge_regions(predicted, names).mask
    # What a prediction leaves unlabelled, it missed.
    return Match(names, true_codes[truth.mask], np.where(found < len(names), found, 0))
