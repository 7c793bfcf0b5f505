"""Statistics of the grey levels."""

from typing import Any

import numpy as np

from .._specimen import Specimen
from ._arithmetic import entropy, ratio, shares
from ._patch import Rings, cut_patch
from ._regions import Region, RegionFeatures

_GREYS = np.arange(256.0)
_PERCENTILES = {"p5": 5, "p25": 25, "median": 50, "p75": 75, "p95": 95}
_DARK_UP_TO = 25
_BRIGHT_FROM = 230
_NEAR_MEAN = 10


def intensity_features(
    image: np.ndarray, mask: np.ndarray | None = None, *, rings: Rings = 0
) -> dict[str, float]:
    """Describe the distribution of grey levels in a region, on a scale of 0 to 255.

    Parameters
    ----------
    image : ndarray of shape (H, W)
        Grey pixels of any depth.
    mask : ndarray of shape (H, W), optional
        True in the region. By default the whole image.
    rings : int or sequence of float, default=0
        See :class:`IntensityFeatures`.

    Returns
    -------
    dict of str to float

    Examples
    --------
    >>> import numpy as np
    >>> found = intensity_features(np.array([[0, 100, 255]], np.uint8), [[True, True, False]])
    >>> found["mean"], found["dark"]
    (50.0, 0.5)
    """
    patch = cut_patch(image, mask, rings)
    counts = patch.histograms(patch.pixels, 256, patch.zones)
    p = shares(counts)
    # From whole counts, so that a flat region has exactly no spread.
    mean = ratio(counts @ _GREYS, counts.sum(axis=1))
    offset = _GREYS - mean[:, None]
    squares = p * offset**2
    variance = squares.sum(axis=1)
    below = 100 * counts.cumsum(axis=1)
    total = counts.sum(axis=1, keepdims=True)
    statistics = {
        "mean": mean,
        "std": np.sqrt(variance),
        "skewness": ratio((squares * offset).sum(axis=1), variance**1.5),
        "kurtosis": ratio((squares * offset**2).sum(axis=1) - 3 * variance**2, variance**2),
        "entropy": entropy(p),
        **{name: np.argmax(below >= q * total, axis=1) for name, q in _PERCENTILES.items()},
        "mode": np.argmax(counts, axis=1),
        "dark": p[:, : _DARK_UP_TO + 1].sum(axis=1),
        "near_mean": (p * (np.abs(offset) <= _NEAR_MEAN)).sum(axis=1),
        "bright": p[:, _BRIGHT_FROM:].sum(axis=1),
    }
    return patch.named(list(statistics), np.array(list(statistics.values())).T)


class IntensityFeatures(RegionFeatures):
    """Moments, entropy, percentiles and dark and bright shares of a region's grey levels.

    Parameters
    ----------
    region : str, list of str or None, default="embryo"
        The regions to measure; None is the whole image. Any but ``"embryo"`` needs a segmenter
        earlier in the pipeline.
    rings : int or sequence of float, default=0
        Also measure this many rings of equal width, which follow the region's outline; ring 1
        is the outermost. A sequence gives the depths at which rings meet, from 0 at the edge to
        1 at the deepest point.
    memory : str, path or joblib.Memory, optional
        Where to cache each image's result.
    n_jobs : int, optional
        How many images to measure at once.

    Examples
    --------
    >>> import numpy as np
    >>> extractor = IntensityFeatures(region=None, rings=2)
    >>> extractor.fit_transform([np.full((20, 20), 7, np.uint8)])[:, :2]
    array([[7., 0.]])
    >>> extractor.get_feature_names_out()[[0, -1]].tolist()
    ['intensity_image_mean', 'intensity_image_ring2_bright']
    """

    _kind = "intensity"

    def __init__(
        self,
        region: Region = "embryo",
        *,
        rings: Rings = 0,
        memory: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.region = region
        self.rings = rings
        self.memory = memory
        self.n_jobs = n_jobs

    def _describe(self, specimen: Specimen, mask: np.ndarray | None) -> dict[str, float]:
        return intensity_features(specimen.image, mask, rings=self.rings)
