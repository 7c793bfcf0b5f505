"""Shape and shading from Zernike moments."""

from numbers import Integral

import cv2
import numpy as np
from sklearn.utils import check_scalar

from .._typing import Cache
from ._patch import Patch, Recipe
from ._regions import Region, RegionFeatures

# mahotas holds a power of every pixel for each degree, so larger regions are shrunk to this side.
# That leaves five pixels for each ripple of the highest degree.
_MAX_SIDE = 128
_MAX_DEGREE = 24


def zernike_features(
    image: np.ndarray, mask: np.ndarray | None = None, *, degree: int = 8
) -> dict[str, float]:
    """Describe how brightness is laid out in a region by the magnitudes of its Zernike moments.

    Parameters
    ----------
    image : ndarray of shape (H, W)
        Grey pixels of any depth.
    mask : ndarray of shape (H, W), optional
        True in the region. By default the whole image.
    degree : int, default=8
        See :class:`ZernikeFeatures`.

    Returns
    -------
    dict of str to float

    Examples
    --------
    >>> import numpy as np
    >>> found = zernike_features(np.ones((9, 30)), degree=2)
    >>> list(found), found["n2_m2"] > 0.1
    (['n0_m0', 'n1_m1', 'n2_m0', 'n2_m2'], True)
    """
    return _recipe(degree).describe(image, mask)


def _recipe(degree: int) -> Recipe:
    check_scalar(degree, "degree", Integral, min_val=1, max_val=_MAX_DEGREE)
    names = [f"n{n}_m{m}" for n in range(degree + 1) for m in range(n % 2, n + 1, 2)]

    def measure(patch: Patch) -> np.ndarray:
        from mahotas.features import zernike_moments

        pixels = patch.pixels * patch.zones.astype(np.float32)
        if not pixels.any():
            return np.zeros(len(names))
        points = np.argwhere(patch.zones)
        centre = points.mean(axis=0)
        radius = np.hypot(*(points - centre).T).max() + 0.5
        if (side := max(pixels.shape)) > _MAX_SIDE:
            # Square, so that both axes shrink by the same factor.
            square = np.pad(pixels, [(0, side - length) for length in pixels.shape])
            pixels = cv2.resize(square, (_MAX_SIDE, _MAX_SIDE), interpolation=cv2.INTER_AREA)
            centre, radius = (centre + 0.5) * _MAX_SIDE / side - 0.5, radius * _MAX_SIDE / side
        return zernike_moments(pixels, radius, degree, cm=centre)

    return Recipe(names, measure)


class ZernikeFeatures(RegionFeatures):
    """Magnitudes of a region's Zernike moments, which describe its shape and coarse shading.

    They are mahotas's moments of the region's greys, in the smallest disc about its centroid that
    holds it. Position, rotation, size and exposure leave them nearly unchanged. Column ``n4_m2``
    has radial degree 4 and repeats twice in a turn. The first, ``n0_m0``, is always 1/π.

    Parameters
    ----------
    region : str, list of str or None, default="embryo"
        The regions to measure; None is the whole image.
    degree : int, default=8
        The highest radial degree, from 1 to 24. The default gives 25 columns.
    memory : str, path or joblib.Memory, optional
        Where to cache each image's result.
    n_jobs : int, optional
        How many images to measure at once.

    Examples
    --------
    >>> ZernikeFeatures("icm").get_feature_names_out()[[1, -1]].tolist()
    ['zernike_icm_n1_m1', 'zernike_icm_n8_m8']
    """

    _kind = "zernike"

    def __init__(
        self,
        region: Region = "embryo",
        *,
        degree: int = 8,
        memory: Cache = None,
        n_jobs: int | None = None,
    ) -> None:
        self.region = region
        self.degree = degree
        self.memory = memory
        self.n_jobs = n_jobs

    def _recipe(self) -> Recipe:
        return _recipe(self.degree)
