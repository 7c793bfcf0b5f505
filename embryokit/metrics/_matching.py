"""Bringing a true and a predicted map to one coding, by the names of their regions."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from .._compiling import compiled
from .._specimen import RegionMap
from ..regions import PARENTS, UNLABELLED, merge_regions


class Match(NamedTuple):
    """Two masks, and for each a table from its values to positions in ``names``.

    True values that count in no score become -1.
    """

    names: tuple[str, ...]
    true_codes: np.ndarray
    found_codes: np.ndarray
    true: np.ndarray
    found: np.ndarray

    def masks(self) -> tuple[np.ndarray, np.ndarray]:
        """Both masks as int16, in the common coding."""
        return _recoded(self.true, self.true_codes), _recoded(self.found, self.found_codes)

    def confusion(self) -> np.ndarray:
        """Pixel counts, with the truth in rows."""
        codes = self.true_codes, self.found_codes
        return _count_pixels(self.true.ravel(), self.found.ravel(), *codes, len(self.names))


def match_regions(truth: RegionMap, predicted: RegionMap, ignore_background: bool = False) -> Match:
    """The names that the two maps are compared on, and the way from each mask to them."""
    for regions in (truth, predicted):
        if not isinstance(regions, RegionMap):
            raise TypeError(
                f"Regions are matched by name, so each mask must be a RegionMap(mask, names), "
                f"such as a specimen's annotation or labels; got {type(regions).__name__}."
            )
    if truth.mask.shape != predicted.mask.shape:
        raise ValueError(f"Masks differ in shape: {truth.mask.shape} and {predicted.mask.shape}.")
    coding = _coding(truth.names, predicted.names, ignore_background)
    return Match(*coding, truth.mask, predicted.mask)


@compiled()
def _count_pixels(
    true: np.ndarray, found: np.ndarray, true_codes: np.ndarray, found_codes: np.ndarray, size: int
) -> np.ndarray:
    """Masks have few runs, whose ends are marked with vector instructions and sought by words."""
    # The spare last row takes the pixels that are -1.
    counts = np.zeros((size + 1, size), np.int64)
    words = np.zeros(len(true) // 8 + 1, np.uint64)
    ends, next_true, next_found = words.view(np.uint8), true[1:], found[1:]
    for i in range(len(true) - 1):
        ends[i] = (true[i] != next_true[i]) | (found[i] != next_found[i])
    ends[len(true) - 1] = 1
    previous = -1
    for word in range(len(words)):
        if words[word]:
            for i in range(8 * word, min(8 * word + 8, len(true))):
                if ends[i]:
                    counts[true_codes[true[i]], found_codes[found[i]]] += i - previous
                    previous = i
    return counts[:-1]


def _recoded(mask: np.ndarray, codes: np.ndarray) -> np.ndarray:
    # NumPy would first widen the mask to 64 bits.
    return cv2.LUT(mask, np.resize(codes, 256)) if mask.dtype == np.uint8 else codes.take(mask)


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
