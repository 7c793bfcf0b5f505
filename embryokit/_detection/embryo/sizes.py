"""The sizes that embryologists report, and a blastocyst's expansion on Gardner's scale."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from .interior import InteriorMaps, trace_interior
from .outline import TracedEmbryo

# The cavity's share of the area less the zona's thickness in radii, at which expansions 3 and 4
# begin. Set on the 109 human blastocysts of Saeedi et al. (2017).
_FULL, _EXPANDED = 0.24, 0.43
# The traced cavity is never small, so an early blastocyst is known by its clear area instead:
# that with half the rim's grain, as a share of the whole.
_CLEAR_GRAIN, _MAX_EARLY_CLEAR_SHARE = math.log(0.5), 0.15
_RIM = (0.06, 0.2)  # in depth


class BlastocystSizes(NamedTuple):
    """What is measured only in a blastocyst."""

    icm_area: float  # in the image's pixels
    cavity_share: float  # of the area within the zona
    expansion: int


def measure_diameter(embryo: TracedEmbryo) -> float:
    """Return the diameter of the disc with the area of the embryo and its zona, in image pixels."""
    return 2 * embryo.zona.radius / embryo.factor


def measure_blastocyst(embryo: TracedEmbryo, maps: InteriorMaps) -> BlastocystSizes:
    """Measure the ICM and the cavity, and grade the expansion from 1 to 4.

    The cavity takes under half of the embryo at 1, over half at 2 and all of it at 3. At 4 it has
    thinned the zona. Hatching is not seen, so 5 and 6 come out as 4.
    """
    cavity, icm = trace_interior(embryo, maps)
    icm, shape = icm.within(embryo.cells), embryo.patch.shape
    fluid = np.count_nonzero(cavity.mask(shape) & ~icm.mask(shape))
    cavity_share = fluid / np.count_nonzero(embryo.cells.mask(shape))
    filling = cavity_share - (embryo.zona.radius / embryo.cells.radius - 1)
    if filling >= _EXPANDED:
        expansion = 4
    elif filling >= _FULL:
        expansion = 3
    else:
        expansion = 2 if _clear_share(maps) > _MAX_EARLY_CLEAR_SHARE else 1
    return BlastocystSizes(math.pi * (icm.radius / embryo.factor) ** 2, cavity_share, expansion)


def _clear_share(maps: InteriorMaps) -> float:
    rim = np.quantile(maps.grain[(maps.depth > _RIM[0]) & (maps.depth < _RIM[1])], 0.75)
    return float(np.mean(cv2.blur(maps.grain, (7, 7))[maps.depth > 0] < rim + _CLEAR_GRAIN))
