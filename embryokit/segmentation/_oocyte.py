"""The classical oocyte segmenter."""

import numpy as np

from .._detection.oocyte.regions import oocyte_regions
from .._specimen import RegionMap, Specimen
from .._typing import Cache
from ..base import Segmenter


def segment_oocyte(image: np.ndarray) -> RegionMap:
    """Divide one grey image into background, zona, cytoplasm, polar body and cumulus.

    Raises
    ------
    UnusableImageError
        Unless the image shows exactly one whole oocyte.
    """
    return oocyte_regions(image)


class OocyteSegmenter(Segmenter):
    """Find an oocyte's cytoplasm, zona, polar body and cumulus, without training.

    The cytoplasm's membrane and the zona's outer face are the best closed paths around the
    oocyte; ``zona`` includes the space between them. Polar bodies are dark outlines in that
    space, and cumulus is coarse texture on the zona. These two are much less reliable: on real
    images, debris passes for either. Parts of neighbouring oocytes are background, and an image
    with several whole ones is declined; see :func:`~embryokit.localization.extract_oocytes`.

    Parameters
    ----------
    memory : str, Path or joblib.Memory, optional
        Where to cache the result for each image.
    n_jobs : int, optional
        How many images to work on at once.

    Examples
    --------
    >>> from embryokit.datasets import make_oocytes
    >>> specimens, _ = make_oocytes(1, random_state=0)
    >>> OocyteSegmenter().transform(specimens)[0].labels.names
    ('background', 'zona', 'cytoplasm', 'polar_body', 'cumulus')
    """

    def __init__(self, *, memory: Cache = None, n_jobs: int | None = None):
        self.memory = memory
        self.n_jobs = n_jobs

    def _segment(self, specimen: Specimen) -> RegionMap:
        return segment_oocyte(specimen.image)
