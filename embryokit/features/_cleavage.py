"""The stage, and the cells of an embryo before the blastocyst."""

import cv2
import numpy as np

from .._detection.embryo.blastomeres import MAX_CELLS, Blastomeres, find_blastomeres
from .._detection.embryo.cleavage import measure_compaction, measure_evenness, measure_fragmentation
from .._detection.embryo.outline import TracedEmbryo, trace_embryo
from .._detection.embryo.patches import cut_patch
from .._detection.embryo.stage import call_stage, early_stages
from .._detection.embryo.walls import N_ANGLES, WORKING_RADIUS
from .._imaging.contrast import to_8_bits
from .._imaging.polar import Outline
from .._specimen import RegionMap, Specimen
from .._typing import Cache
from ..base import FeatureExtractor
from ..exceptions import UnusableImageError
from ..regions import STAGES

_NAMES = ("stage", "n_cells", "evenness", "fragmentation", "compaction")
_UNCOUNTED = MAX_CELLS + 1
_MIN_RADIUS = 4  # in pixels, of a region that can be measured


def cleavage_features(image: np.ndarray, regions: RegionMap | None = None) -> dict[str, float]:
    """Measure the stage and the cells of one embryo. See :class:`CleavageFeatures`.

    Parameters
    ----------
    image : ndarray of shape (H, W)
        Grey pixels of any depth.
    regions : RegionMap, optional
        With a region named ``cells``, it says where they are, and that the embryo is a blastocyst
        if that region is empty. Otherwise the embryo and its stage are found.

    Returns
    -------
    dict of str to float

    Examples
    --------
    >>> from embryokit.datasets import make_embryos
    >>> cleavage_features(make_embryos(1, stage=4, random_state=0)[0][0].image)["n_cells"]
    4.0
    """
    cells = _find_cells(Specimen(image, regions))
    if cells is None:
        values: tuple[float, ...] = STAGES.index("blastocyst"), _UNCOUNTED, 1, 0, 1
    else:
        stage = int(early_stages(cells).argmax())
        is_morula = STAGES[stage] == "morula"
        values = (
            stage,
            _UNCOUNTED if is_morula else len(cells),
            1 if is_morula else measure_evenness(cells),
            measure_fragmentation(cells),
            0 if STAGES[stage] == "one-cell" else measure_compaction(cells),
        )
    return dict(zip(_NAMES, map(float, values), strict=True))


def _find_cells(specimen: Specimen) -> Blastomeres | None:
    """Return the embryo's cells, or None for a blastocyst."""
    regions = specimen.labels
    if regions is None or "cells" not in regions.names:
        call = call_stage(trace_embryo(specimen.image))
        return None if call.stage == "blastocyst" else call.blastomeres
    if regions.notes.get("blastocyst", 0) > 0.5:  # quicker than searching the mask
        return None
    mask = regions.region("cells")
    if not mask.any() and regions.mask.any():
        return None
    return find_blastomeres(_cut_out(specimen.image, mask))


def _cut_out(image: np.ndarray, mask: np.ndarray) -> TracedEmbryo:
    """Cut out the cells that a mask shows, as the finder would."""
    if np.count_nonzero(mask) < np.pi * _MIN_RADIUS**2:
        raise UnusableImageError("no embryo found")
    pieces, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    border = np.concatenate(pieces)[:, 0]
    outline = Outline.through(border, border.mean(axis=0), N_ANGLES)
    if len(pieces) > 1:  # cells that were drawn one by one
        outline = Outline.through(cv2.convexHull(border)[:, 0], outline.centre, N_ANGLES)
    reach, factor = 1.5 * outline.radii.max(), WORKING_RADIUS / outline.radius
    patch = cut_patch(to_8_bits(image), outline.centre, reach, factor)
    cells = patch.from_image(outline)
    return TracedEmbryo(patch.pixels, cells, cells, patch.origin, patch.factor)


class CleavageFeatures(FeatureExtractor):
    """The stage, and what embryologists score before the blastocyst.

    The columns begin with ``cleavage_``:

    - ``stage`` is 0 for one cell, 1 for cleavage, 2 for a morula and 3 for a blastocyst.
    - ``n_cells`` is 1 to 9, and 10 for a morula or a blastocyst, whose cells cannot be counted.
    - ``evenness`` is the smallest cell's diameter over the largest's, and 1 if none are counted.
    - ``fragmentation`` is the share of the cells' area that is fragments, and 0 in a blastocyst.
    - ``compaction`` runs from 0, for one cell or loose ones, to 1, where no borders are left.

    A segmenter's region ``cells`` is used if there is one. Otherwise the embryo is found.

    Parameters
    ----------
    memory : str, path or joblib.Memory, optional
        Where to cache each image's result.
    n_jobs : int, optional
        How many images to measure at once.

    Examples
    --------
    >>> from embryokit.datasets import make_embryos
    >>> specimens, _ = make_embryos(4, random_state=0)
    >>> CleavageFeatures().transform(specimens)[:, 0]
    array([0., 1., 2., 3.])
    """

    def __init__(self, *, memory: Cache = None, n_jobs: int | None = None) -> None:
        self.memory = memory
        self.n_jobs = n_jobs

    def _measure(self, specimen: Specimen) -> np.ndarray:
        return np.array(list(cleavage_features(specimen.image, specimen.labels).values()))

    def _feature_names(self) -> list[str]:
        return [f"cleavage_{name}" for name in _NAMES]
