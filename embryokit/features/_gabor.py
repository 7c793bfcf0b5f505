"""Texture from a bank of Gabor filters."""

from collections.abc import Sequence
from numbers import Integral

import cv2
import numpy as np
from sklearn.utils import check_scalar

from .._imaging.gabor import gabor_amplitudes
from .._typing import Cache
from ._arithmetic import divide_or_zero
from ._checks import as_scales
from ._patch import Patch, Recipe, Rings
from ._regions import Region, RegionFeatures

_MIN_WAVELENGTH = 2
_MAX_WAVELENGTH = 1024
# In grey levels. Below this an amplitude is rounding error, which has no direction.
_MIN_AMPLITUDE = 0.01


def gabor_features(
    image: np.ndarray,
    mask: np.ndarray | None = None,
    *,
    wavelengths: float | Sequence[float] = (4, 8, 16),
    n_angles: int = 4,
    average_angles: bool = True,
    rings: Rings = 0,
) -> dict[str, float]:
    """Describe a region's texture by the amplitude of its stripes, in grey levels up to 255.

    The filters are those of ``skimage.filters.gabor`` with a bandwidth of one octave. They see
    only pixels inside the region, less their local mean, so its border is no edge.

    Parameters
    ----------
    image : ndarray of shape (H, W)
        Grey pixels of any depth.
    mask : ndarray of shape (H, W), optional
        True in the region. By default the whole image.
    wavelengths, n_angles, average_angles, rings
        See :class:`GaborFeatures`.

    Returns
    -------
    dict of str to float

    Examples
    --------
    >>> import numpy as np
    >>> stripes = np.tile(np.uint8([100, 120, 100, 80]), (99, 25))
    >>> found = gabor_features(stripes, wavelengths=4, average_angles=False)
    >>> round(found["w4_a0_mean"]), round(found["w4_a90_mean"])
    (20, 0)
    """
    return _recipe(wavelengths, n_angles, average_angles, rings).describe(image, mask)


def _recipe(
    wavelengths: float | Sequence[float], n_angles: int, average_angles: bool, rings: Rings
) -> Recipe:
    scales = as_scales(wavelengths, "wavelengths", whole=False)
    for scale in scales:
        check_scalar(
            float(scale), "wavelengths", float, min_val=_MIN_WAVELENGTH, max_val=_MAX_WAVELENGTH
        )
    check_scalar(n_angles, "n_angles", Integral, min_val=1, max_val=180)
    degrees = [180 * index / n_angles for index in range(n_angles)]
    measures = [f"a{angle:g}_{name}" for angle in degrees for name in ("mean", "std")]
    summarize = _by_angle
    if average_angles:
        measures, summarize = ["mean", "std", "anisotropy"], _over_angles

    def measure(patch: Patch) -> np.ndarray:
        parts = ((patch.zones == ring + 1).view(np.uint8) for ring in range(patch.n_rings))
        zones = [patch.zones, *parts]
        bank = (gabor_amplitudes(patch.pixels, patch.zones, scale, n_angles) for scale in scales)
        return np.hstack([summarize(amplitudes, zones) for amplitudes in bank])

    return Recipe([f"w{scale:g}_{name}" for scale in scales for name in measures], measure, rings)


def _by_angle(amplitudes: np.ndarray, zones: list[np.ndarray]) -> np.ndarray:
    return np.hstack([_mean_and_std(amplitude, zones) for amplitude in amplitudes])


def _over_angles(amplitudes: np.ndarray, zones: list[np.ndarray]) -> np.ndarray:
    weakest, strongest = (
        # No amplitude is negative, and a masked norm is much faster than a masked mean.
        np.array([cv2.norm(extreme, cv2.NORM_L1, zone) for zone in zones])
        for extreme in (amplitudes.min(axis=0), amplitudes.max(axis=0))
    )
    has_direction = strongest > _MIN_AMPLITUDE * np.array([*map(cv2.countNonZero, zones)])
    means = _mean_and_std(amplitudes.sum(axis=0), zones) / len(amplitudes)
    return np.column_stack([means, divide_or_zero(strongest - weakest, strongest) * has_direction])


def _mean_and_std(values: np.ndarray, zones: list[np.ndarray]) -> np.ndarray:
    return np.array([cv2.meanStdDev(values, mask=zone) for zone in zones]).reshape(-1, 2)


class GaborFeatures(RegionFeatures):
    """How strong a region's stripes are at several wavelengths, and how directed.

    For each wavelength, the columns are the ``mean`` and ``std`` of the amplitude averaged over
    angles, and the ``anisotropy``: near 1 for edges and stripes, lower for grain. That makes
    nine by default.

    Parameters
    ----------
    region : str, list of str or None, default="embryo"
        The regions to measure; None is the whole image.
    wavelengths : float or sequence of float, default=(4, 8, 16)
        In pixels, from 2.
    n_angles : int, default=4
        How many evenly spaced directions.
    average_angles : bool, default=True
        Pool the directions, since an embryo has no up. If False, each has its own ``mean`` and
        ``std``, and is named by the degrees anticlockwise from the x axis that its wave runs in.
    rings : int or sequence of float, default=0
        Also measure concentric rings, as in :class:`IntensityFeatures`.
    memory : str, path or joblib.Memory, optional
        Where to cache each image's result.
    n_jobs : int, optional
        How many images to measure at once.

    Examples
    --------
    >>> GaborFeatures("icm", wavelengths=4).get_feature_names_out().tolist()
    ['gabor_icm_w4_mean', 'gabor_icm_w4_std', 'gabor_icm_w4_anisotropy']
    """

    _kind = "gabor"

    def __init__(
        self,
        region: Region = "embryo",
        *,
        wavelengths: float | Sequence[float] = (4, 8, 16),
        n_angles: int = 4,
        average_angles: bool = True,
        rings: Rings = 0,
        memory: Cache = None,
        n_jobs: int | None = None,
    ) -> None:
        self.region = region
        self.wavelengths = wavelengths
        self.n_angles = n_angles
        self.average_angles = average_angles
        self.rings = rings
        self.memory = memory
        self.n_jobs = n_jobs

    def _recipe(self) -> Recipe:
        return _recipe(self.wavelengths, self.n_angles, self.average_angles, self.rings)
