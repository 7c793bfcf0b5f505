"""The sizes that embryologists report, and a blastocyst's expansion on Gardner's scale."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from .interior import InteriorMaps, trace_interior
from .outline import TracedEmbryo

# The cavity's share of the area less the zona's thickness in radii, at which expansions 3 and 4
# begin. Set on the 109 human blastocysts of Saeedi et al. (2017).
_FULL, _EXPANDED = 0.27, 0.45
# The traced cavity is never small, so an early blastocyst is known by its clear area instead:
# that with half the rim's grain, as a share of the whole.
_CLEAR_GRAIN, _MAX_EARLY_CLEAR_SHARE = math.log(0.5), 0.1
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
    """Measure the ICM and the cavity, and grade the expansion."""
    cavity, icm = trace_interior(embryo, maps)
    icm, shape = icm.within(embryo.cells), embryo.patch.shape
    fluid = np.count_nonzero(cavity.mask(shape) & ~icm.mask(shape))
    cavity_share = fluid / np.count_nonzero(embryo.cells.mask(shape))
    expansion = grade_expansion(cavity_share, embryo.zona.radius / embryo.cells.radius, maps)
    return BlastocystSizes(math.pi * (icm.radius / embryo.factor) ** 2, cavity_share, expansion)


def grade_expansion(
    cavity_share: float, zona_ratio: float, maps: InteriorMaps | None = None
) -> int:
    """Grade a blastocyst's expansion from 1 to 4, given its zona's outer radius over its cells'.

    The cavity takes under half of the embryo at 1, over half at 2 and all of it at 3. At 4 it has
    thinned the zona. Hatching is not seen, so 5 and 6 come out as 4. Without ``maps``,
    ``cavity_share`` is taken to be exact, as in a mask that a user drew.
    """
    filling = cavity_share - (zona_ratio - 1)
    if filling >= _FULL:
        return 4 if filling >= _EXPANDED else 3
    is_early = cavity_share < 0.5 if maps is None else _clear_share(maps) < _MAX_EARLY_CLEAR_SHARE
    return 1 if is_early else 2


def _clear_share(maps: InteriorMaps) -> float:
    rim = np.quantile(maps.grain[(maps.depth > _RIM[0]) & (maps.depth < _RIM[1])], 0.75)
    return float(np.mean(cv2.blur(maps.grain, (7, 7))[maps.depth > 0] < rim + _CLEAR_GRAIN))
