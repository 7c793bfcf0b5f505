"""Bringing a true and a predicted map to one coding, by the names of their regions."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from .._specimen import RegionMap
from ..regions import PARENTS, UNLABELLED, merge_regions


def match_regions(
    truth: RegionMap, predicted: RegionMap, ignore_background: bool = False
) -> tuple[tuple[str, ...], np.ndarray, np.ndarray]:
    """The names that the two maps are compared on, and both masks as int16 in that coding.

    True pixels that count in no score are -1.
    """
    for regions in (truth, predicted):
        if not isinstance(regions, RegionMap):
            raise TypeError(
                f"Regions are matched by name, so each mask must be a RegionMap(mask, names), "
                f"such as a specimen's annotation or labels; got {type(regions).__name__}."
            )
    if truth.mask.shape != predicted.mask.shape:
        raise ValueError(f"Masks differ in shape: {truth.mask.shape} and {predicted.mask.shape}.")
    names, true_values, found_values = _coding(truth.names, predicted.names, ignore_background)
    return names, true_values.take(truth.mask), found_values.take(predicted.mask)


@lru_cache(maxsize=32)
def _coding(
    true_names: Sequence[str], found_names: Sequence[str], ignore_background: bool
) -> tuple[tuple[str, ...], np.ndarray, np.ndarray]:
    # A prediction cannot be asked for finer regions than it has.
    coarse = [
        PARENTS[name] if name not in found_names and PARENTS.get(name) in found_names else name
        for name in true_names
    ]
    names = tuple(name for name in dict.fromkeys(coarse) if name != UNLABELLED)
    ignored = (UNLABELLED, "background") if ignore_background else (UNLABELLED,)
    true_values = [-1 if name in ignored else names.index(name) for name in coarse]
    each_value = RegionMap(np.arange(len(found_names))[None], found_names)
    found_values = merge_regions(each_value, names).mask[0].astype(np.int16)
    found_values[found_values == len(names)] = 0  # What a prediction leaves unlabelled, it missed.
    return names, np.array(true_values, np.int16), found_values
