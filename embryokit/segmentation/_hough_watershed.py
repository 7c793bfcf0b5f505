"""The classical blastocyst segmenter."""

import numpy as np

from .._detection.embryo.interior import paint_regions, trace_interior
from .._detection.embryo.outline import trace_embryo
from .._imaging.basins import largest_basin
from .._pixels import as_uint8
from .._specimen import RegionMap, Specimen
from .._typing import Cache
from .._validation import check_option
from ..base import Segmenter

_ICM_RULES = ("dense", "largest_basin")


def segment_blastocyst(image: np.ndarray, *, icm: str = "dense") -> RegionMap:
    """Divide one grey image into background, zona, TE, cavity and ICM.

    See :class:`HoughWatershedSegmenter` for ``icm``.

    Raises
    ------
    UnusableImageError
        If the image is blank or shows no embryo.
    """
    check_option(icm, "icm", _ICM_RULES)
    embryo = trace_embryo(image, taut=True)
    cavity, cell_mass = trace_interior(embryo)
    if icm == "dense":
        return paint_regions(image.shape, embryo, cavity, cell_mass)
    regions = paint_regions(image.shape, embryo, cavity, None)
    regions.mask[largest_basin(as_uint8(image), regions.mask > 0)] = regions.names.index("icm")
    return regions


class HoughWatershedSegmenter(Segmenter):
    """Find the embryo, and within it the zona, TE, cavity and ICM, without training.

    By default no watershed looks for the ICM, because the largest basin is often the cavity.
    Set ``icm="largest_basin"`` for the watershed method of Rocha et al. (2017).

    Hough votes propose round objects, and texture tells the embryo from a well's rim. Each
    border is then the best closed path around it, so it need not be a circle. The image may
    have any size and contrast; the embryo's cells need a radius of 16 px and of 3% of the frame.

    Parameters
    ----------
    icm : {"dense", "largest_basin"}, default="dense"
        ``"dense"`` takes the compact mass that is grainiest, or in an opaque embryo darkest.
        ``"largest_basin"`` takes the largest watershed basin, as Rocha et al. (2017) do.
    memory : str, Path or joblib.Memory, optional
        Where to cache the result for each image.
    n_jobs : int, optional
        How many images to work on at once.

    Examples
    --------
    >>> from embryokit.datasets import make_blastocysts
    >>> specimens, _ = make_blastocysts(2, random_state=0)
    >>> HoughWatershedSegmenter().transform(specimens)[0].labels.names
    ('background', 'zona', 'te', 'cavity', 'icm')
    """

    def __init__(self, icm: str = "dense", *, memory: Cache = None, n_jobs: int | None = None):
        self.icm = icm
        self.memory = memory
        self.n_jobs = n_jobs

    def _check_params(self) -> None:
        check_option(self.icm, "icm", _ICM_RULES)

    def _segment(self, specimen: Specimen) -> RegionMap:
        return segment_blastocyst(specimen.image, icm=self.icm)
