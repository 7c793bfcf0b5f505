"""Finding a time-lapse's own embryo in one frame, and telling its state."""

from typing import NamedTuple

import numpy as np

from .._detection.embryo.outline import TracedEmbryo, trace_embryo
from .._detection.embryo.stage import call_stage
from ..exceptions import UnusableImageError

#: States 1 to 8 are so many cells, and state 9 is more. These two follow.
MORULA, BLASTOCYST = 10, 11


class Sighting(NamedTuple):
    """An embryo that was traced in full. Lengths are in the frame's pixels."""

    centre: np.ndarray  # (x, y) of the cells
    radius: float  # of the cells
    diameter: float  # of the zona
    state: int
    is_alone: bool


def trace_own_embryo(image: np.ndarray) -> TracedEmbryo:
    """Trace the embryo, unless it is a neighbour that the frame of an empty well cuts."""
    embryo = trace_embryo(image)
    zona = embryo.in_image(embryo.zona)
    is_central = np.hypot(*(zona.centre - np.array(image.shape[::-1]) / 2)) < zona.radius
    if not (embryo.is_whole or is_central):
        raise UnusableImageError("no embryo found")
    return embryo


def sight_embryo(image: np.ndarray) -> Sighting:
    embryo = trace_own_embryo(image)
    cells, zona = (embryo.in_image(o).recentred(len(o.radii)) for o in (embryo.cells, embryo.zona))
    call = call_stage(embryo)
    state = call.n_cells or (MORULA if call.stage == "morula" else BLASTOCYST)
    return Sighting(cells.centre, cells.radius, 2 * zona.radius, state, embryo.is_alone)
