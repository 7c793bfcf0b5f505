"""The names of regions and stages, and merging fine ones into coarse ones."""

from collections.abc import Mapping, Sequence

import numpy as np

from ._specimen import BLASTOCYST_REGIONS, RegionMap

__all__ = [
    "BLASTOCYST_REGIONS",
    "EMBRYO_REGIONS",
    "OOCYTE_REGIONS",
    "OOCYTE_STRUCTURES",
    "PARENTS",
    "STAGES",
    "UNLABELLED",
    "merge_regions",
]

#: The stages of an embryo, in order. An oocyte or a zygote is one cell.
STAGES = ("one-cell", "cleavage", "morula", "blastocyst")

#: The regions at any stage. Before the blastocyst, only ``zona`` and ``cells`` have pixels.
EMBRYO_REGIONS = (*BLASTOCYST_REGIONS, "cells")

#: Pixels of a region with this name count neither in training nor in any score.
UNLABELLED = "unlabelled"

#: The coarse region that each fine one is part of.
PARENTS = {
    "clear_cytoplasm": "cytoplasm",
    "granular_cytoplasm": "cytoplasm",
    "granular_area": "cytoplasm",
    "ser_cluster": "cytoplasm",
    "dark_cytoplasm": "cytoplasm",
    "vacuole": "cytoplasm",
    "germinal_vesicle": "cytoplasm",
    "first_polar_body": "polar_body",
    "fragmented_polar_body": "polar_body",
    "multiple_polar_bodies": "polar_body",
    "perivitelline_space": "zona",
    "zona": "zona",
    "cumulus": "cumulus",
}
OOCYTE_STRUCTURES = ("background", *PARENTS)
OOCYTE_REGIONS = ("background", "zona", "cytoplasm", "polar_body", "cumulus")


def merge_regions(
    regions: RegionMap, names: Sequence[str], parents: Mapping[str, str] = PARENTS
) -> RegionMap:
    """Redraw a map with the regions ``names``.

    A region keeps its pixels if it is among them, or else gives them to its parent, to
    ``"embryo"`` or to the background: the first of these that is. Unlabelled pixels stay so.

    Examples
    --------
    >>> fine = RegionMap([[0, 1, 2, 3]], ["background", "vacuole", "zona", "dark_cytoplasm"])
    >>> merge_regions(fine, OOCYTE_REGIONS).mask
    array([[0, 2, 1, 2]], dtype=uint8)
    """
    names = list(names)
    if UNLABELLED in regions.names and UNLABELLED not in names:
        names.append(UNLABELLED)
    values = [
        next(names.index(n) for n in (name, parents.get(name), "embryo", names[0]) if n in names)
        for name in regions.names
    ]
    return RegionMap(np.array(values, np.min_scalar_type(len(names)))[regions.mask], names)
