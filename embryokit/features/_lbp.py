"""Texture from local binary patterns."""

import math
from collections.abc import Sequence
from numbers import Integral

import cv2
import numpy as np
from sklearn.utils import check_scalar

from .._typing import Cache
from ._arithmetic import divide_or_zero
from ._checks import as_scales
from ._patch import Patch, Recipe, Rings
from ._regions import Region, RegionFeatures

# Interpolating in whole 256ths is exact in float32, so that equal greys always tie. In
# scikit-image rounding decides, and a flat area gets patterns that depend on where it lies.
_SUBPIXELS = 256


def lbp_features(
    image: np.ndarray,
    mask: np.ndarray | None = None,
    *,
    radii: float | Sequence[float] = (1,),
    points: int = 8,
    rings: Rings = 0,
) -> dict[str, float]:
    """Describe a region's texture by the shares of its rotation-invariant uniform patterns.

    Parameters
    ----------
    image : ndarray of shape (H, W)
        Grey pixels of any depth.
    mask : ndarray of shape (H, W), optional
        True in the region. By default the whole image.
    radii, points, rings
        See :class:`LBPFeatures`.

    Returns
    -------
    dict of str to float

    Examples
    --------
    >>> import numpy as np
    >>> lbp_features(np.pad([[1.0]], 1))["r1_u0"]
    1.0
    """
    return _recipe(radii, points, rings).describe(image, mask)


def _recipe(radii: float | Sequence[float], points: int, rings: Rings) -> Recipe:
    scales = as_scales(radii, "radii", whole=False)
    check_scalar(points, "points", Integral, min_val=2, max_val=254)
    patterns = [*(f"u{brighter}" for brighter in range(points + 1)), "nonuniform"]
    return Recipe(
        [f"r{radius:g}_{pattern}" for radius in scales for pattern in patterns],
        lambda patch: np.hstack([_pattern_shares(patch, radius, points) for radius in scales]),
        rings,
    )


def _pattern_shares(patch: Patch, radius: float, points: int) -> np.ndarray:
    reach = math.ceil(radius)
    if 2 * reach >= min(patch.pixels.shape):
        return np.zeros((patch.n_rings + 1, points + 2))
    pixels = patch.pixels.astype(np.float32)
    angles = (2 * math.pi * point / points for point in range(points))
    steps = [(-radius * math.sin(angle), radius * math.cos(angle)) for angle in angles]
    centres = _sample(pixels, 0, 0, reach)
    bits = [(_sample(pixels, *step, reach) >= centres).view(np.uint8) for step in steps]
    brighter = sum(bits)
    changes = sum(bit ^ bits[point - 1] for point, bit in enumerate(bits))
    patterns = np.maximum(brighter, (changes > 2) * np.uint8(points + 1))
    zones = patch.interior(2 * reach + 1)[reach:-reach, reach:-reach]
    counts = patch.histograms(patterns, points + 2, zones)
    return divide_or_zero(counts, counts.sum(axis=1, keepdims=True))


def _sample(pixels: np.ndarray, down: float, right: float, reach: int) -> np.ndarray:
    """Return the grey at an offset from each pixel ``reach`` or more inside the frame."""
    row, below = divmod(round(down * _SUBPIXELS), _SUBPIXELS)
    column, beside = divmod(round(right * _SUBPIXELS), _SUBPIXELS)
    if below or beside:
        weights = np.outer([_SUBPIXELS - below, below], [_SUBPIXELS - beside, beside])
        pixels = cv2.filter2D(pixels, -1, np.float32(weights / _SUBPIXELS**2), anchor=(0, 0))
    height, width = pixels.shape
    return pixels[reach + row : height - reach + row, reach + column : width - reach + column]


class LBPFeatures(RegionFeatures):
    """Shares of the rotation-invariant uniform local binary patterns in a region.

    Each pixel is compared with points on a circle around it. If those at least as bright form
    one arc, its pattern is their number; otherwise it is non-uniform. That makes ``points + 2``
    columns for each radius.

    Parameters
    ----------
    region : str, list of str or None, default="embryo"
        The regions to measure; None is the whole image.
    radii : float or sequence of float, default=(1,)
        The circles' radii in pixels.
    points : int, default=8
        How many points lie on each circle.
    rings : int or sequence of float, default=0
        Also measure concentric rings, as in :class:`IntensityFeatures`.
    memory : str, path or joblib.Memory, optional
        Where to cache each image's result.
    n_jobs : int, optional
        How many images to measure at once.

    Examples
    --------
    >>> import numpy as np
    >>> LBPFeatures(region=None, points=4).fit_transform([np.ones((5, 5))])
    array([[0., 0., 0., 0., 1., 0.]])
    """

    _kind = "lbp"

    def __init__(
        self,
        region: Region = "embryo",
        *,
        radii: float | Sequence[float] = (1,),
        points: int = 8,
        rings: Rings = 0,
        memory: Cache = None,
        n_jobs: int | None = None,
    ) -> None:
        self.region = region
        self.radii = radii
        self.points = points
        self.rings = rings
        self.memory = memory
        self.n_jobs = n_jobs

    def _recipe(self) -> Recipe:
        return _recipe(self.radii, self.points, self.rings)
