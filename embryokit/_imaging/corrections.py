"""Fitting the regions that a user drew to those that a segmenter found."""

import re
from collections.abc import Sequence

import numpy as np

from .._specimen import BLASTOCYST_REGIONS, RegionMap
from ..exceptions import UnusableImageError
from ..regions import OOCYTE_REGIONS

_SCHEMES = (BLASTOCYST_REGIONS, (*BLASTOCYST_REGIONS, "cells"), OOCYTE_REGIONS)
# A correction leaves most pixels as they were; a mask whose values mean other things does not.
_MIN_AGREEMENT = 0.5


def scheme_of(regions: RegionMap) -> Sequence[str]:
    """Return the names of the first scheme that has all of a map's, or else its own."""
    return next((names for names in _SCHEMES if set(regions.names) <= set(names)), regions.names)


def with_names(regions: RegionMap, first: Sequence[str]) -> RegionMap:
    """Renumber a map so that its names begin with ``first``. No region is lost."""
    names = tuple(dict.fromkeys([*first, *regions.names]))
    if names == regions.names:
        return regions
    values = np.array(list(map(names.index, regions.names)), np.min_scalar_type(len(names)))
    return RegionMap(values[regions.mask], names)


def complete_regions(drawn: RegionMap, found: RegionMap) -> RegionMap:
    """Lay the drawn regions over the found ones, so that each is exactly as drawn.

    A pixel that such a region gave up joins the nearest other one, if it is inside the embryo.
    """
    from scipy import ndimage  # slow to import

    over = with_names(drawn, found.names)
    vacated = np.isin(found.mask, list(map(over.names.index, drawn.names[1:])))
    beneath = np.where(vacated, 0, found.mask)
    # Within the new outline the background takes no pixel, so that the embryo gets no holes.
    outline = (over.mask > 0) | (beneath > 0)
    gaps = ndimage.binary_fill_holes(outline) & ~outline
    if gaps.any() and beneath.any():
        rows, columns = ndimage.distance_transform_edt(
            beneath == 0, return_distances=False, return_indices=True
        )
        beneath[gaps] = beneath[rows[gaps], columns[gaps]]
    return RegionMap(np.where(over.mask > 0, over.mask, beneath), over.names)


def has_no_names(regions: RegionMap) -> bool:
    """Check whether the regions are only numbered, as those of a plain index picture are."""
    return all(re.fullmatch(r"region_\d+", name) for name in regions.names[1:])


def name_values(drawn: RegionMap, found: RegionMap) -> RegionMap:
    """Name a numbered mask as the segmenter names its values, if it is a correction of theirs."""
    if set(drawn.names) <= set(found.names):
        return drawn
    either = (drawn.mask > 0) | (found.mask > 0)
    n_same = np.count_nonzero((drawn.mask == found.mask) & either)
    if len(drawn.names) > len(found.names) or n_same < _MIN_AGREEMENT * either.sum():
        raise UnusableImageError(
            "unusable mask: its values have no names, and are not the segmenter's. Name them with "
            "--regions, or names= in Python"
        )
    return RegionMap(drawn.mask, found.names)
