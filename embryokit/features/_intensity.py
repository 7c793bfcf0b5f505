"""Statistics of the grey levels."""

import numpy as np
from scipy.special import entr

from .._typing import Cache
from ._patch import Patch, Recipe, Rings
from ._regions import Region, RegionFeatures

_MEASURES = (
    *("mean", "std", "skewness", "kurtosis", "entropy"),
    *("p5", "p25", "median", "p75", "p95"),
    *("mode", "dark", "near_mean", "bright"),
)
_PERCENTILES = np.array([5, 25, 50, 75, 95])
# In grey levels, as in Rocha et al. (2017).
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
    return Recipe(_MEASURES, _measure, rings).describe(image, mask)


def _measure(patch: Patch) -> np.ndarray:
    return np.array([_summarize(row) for row in patch.histograms(patch.pixels, 256, patch.zones)])


def _summarize(counts: np.ndarray) -> np.ndarray:
    if not counts.any():
        return np.zeros(len(_MEASURES))
    greys, p = np.arange(256), counts / counts.sum()
    mean = p @ greys
    offsets = greys - mean
    std = np.sqrt(p @ offsets**2)
    shape = (p @ (offsets / std) ** 3, p @ (offsets / std) ** 4 - 3) if std else (0, 0)
    percentiles = np.searchsorted(100 * counts.cumsum(), _PERCENTILES * counts.sum())
    shares = [greys <= _DARK_UP_TO, abs(offsets) <= _NEAR_MEAN, greys >= _BRIGHT_FROM] @ p
    return np.array(
        [mean, std, *shape, entr(p).sum() / np.log(2), *percentiles, p.argmax(), *shares]
    )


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
        memory: Cache = None,
        n_jobs: int | None = None,
    ) -> None:
        self.region = region
        self.rings = rings
        self.memory = memory
        self.n_jobs = n_jobs

    def _recipe(self) -> Recipe:
        return Recipe(_MEASURES, _measure, self.rings)
