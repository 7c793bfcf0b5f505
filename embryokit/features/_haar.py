"""Texture from the energies of an undecimated wavelet transform."""

from numbers import Integral
from typing import Any

import numba
import numpy as np
import pywt
from sklearn.utils import check_scalar

from .._specimen import Specimen
from ._arithmetic import ratio
from ._patch import Rings, cut_patch
from ._regions import Region, RegionFeatures


def haar_texture_features(
    image: np.ndarray,
    mask: np.ndarray | None = None,
    *,
    levels: int = 3,
    wavelet: str | pywt.Wavelet = "haar",
    average_angles: bool = False,
    rings: Rings = 0,
) -> dict[str, float]:
    """Describe a region's texture by its mean squared wavelet coefficients, with white at 1.

    The coefficients are those of ``pywt.swt2(image, wavelet, levels, norm=True)`` that draw
    only on pixels inside the region. So the image may have any size, and is never padded.

    Parameters
    ----------
    image : ndarray of shape (H, W)
        Grey pixels of any depth.
    mask : ndarray of shape (H, W), optional
        True in the region. By default the whole image.
    levels, wavelet, average_angles, rings
        See :class:`HaarTextureFeatures`.

    Returns
    -------
    dict of str to float

    Examples
    --------
    >>> import numpy as np
    >>> haar_texture_features(np.tile([0.0, 1.0], (5, 3)), levels=1)
    {'a1': 0.25, 'h1': 0.0, 'v1': 0.25, 'd1': 0.0}
    """
    check_scalar(levels, "levels", Integral, min_val=1, max_val=16)
    low, high = _filters(wavelet)
    patch = cut_patch(image, mask, rings)
    smooth = patch.pixels.astype(np.float32)
    # For each zone and level: the sums of squares of A, H, V and D, and how many were summed.
    sums = np.zeros((levels, patch.n_zones, 5))
    for level in range(levels):
        side = (len(low) - 1) * (2 ** (level + 1) - 1) + 1
        if side <= min(smooth.shape):
            _transform_level(smooth, low, high, 2**level, side, patch.interior(side), sums[level])
    sums = patch.with_whole(sums[::-1].swapaxes(0, 1))
    energies = ratio(sums[..., :4], sums[..., 4:] * 255**2)
    approximation, details = energies[:, 0, :1], energies[..., 1:]
    bands = ["h", "v", "d"]
    if average_angles:
        bands, details = ["hv", "d"], details @ [[0.5, 0], [0.5, 0], [0, 1]]
    names = [f"a{levels}", *(f"{band}{level}" for level in range(levels, 0, -1) for band in bands)]
    return patch.named(names, np.hstack([approximation, details.reshape(len(details), -1)]))


def _filters(wavelet: str | pywt.Wavelet) -> np.ndarray:
    bank = pywt.Wavelet(wavelet) if isinstance(wavelet, str) else wavelet
    if not isinstance(bank, pywt.Wavelet):
        raise ValueError(f"wavelet must be a pywt.Wavelet or the name of one; got {wavelet!r}.")
    # Reversed, because the kernel correlates where PyWavelets convolves.
    return np.array([bank.dec_lo[::-1], bank.dec_hi[::-1]] / np.sqrt(2), np.float32)


@numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _transform_level(
    smooth: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    step: int,
    side: int,
    zones: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Filter row by row within the cache, leaving the next approximation in ``smooth``."""
    height, width = smooth.shape
    length = width - side + 1
    rows = np.empty((6, width), np.float32)
    column_low, column_high, a, h, v, d = rows[0], rows[1], rows[2], rows[3], rows[4], rows[5]
    zero = np.float32(0)
    for y in range(height - side + 1):
        rows[:] = 0
        for tap in range(len(low)):
            source, low_tap, high_tap = smooth[y + tap * step], low[tap], high[tap]
            for x in range(width):
                column_low[x] += low_tap * source[x]
                column_high[x] += high_tap * source[x]
        for tap in range(len(low)):
            lows, highs = column_low[tap * step :], column_high[tap * step :]
            low_tap, high_tap = low[tap], high[tap]
            for x in range(length):
                a[x] += low_tap * lows[x]
                v[x] += high_tap * lows[x]
            for x in range(length):
                h[x] += low_tap * highs[x]
                d[x] += high_tap * highs[x]
        target, centres = smooth[y], zones[y + side // 2, side // 2 :]
        for x in range(length):
            target[x] = a[x]
        for zone in range(len(sums)):
            sum_a = sum_h = sum_v = sum_d = count = zero
            number = np.uint8(zone + 1)
            for x in range(length):
                weight = np.float32(centres[x] == number)
                sum_a += weight * a[x] * a[x]
                sum_h += weight * h[x] * h[x]
                sum_v += weight * v[x] * v[x]
                sum_d += weight * d[x] * d[x]
                count += weight
            for band, total in enumerate((sum_a, sum_h, sum_v, sum_d, count)):
                sums[zone, band] += total


class HaarTextureFeatures(RegionFeatures):
    """Energies of a region's undecimated wavelet transform, at any image size.

    The columns are the coarsest approximation, then the horizontal, vertical and diagonal
    detail of each level from coarse to fine: ten in all by default.

    Parameters
    ----------
    region : str, list of str or None, default="embryo"
        The regions to measure; None is the whole image.
    levels : int, default=3
        How many scales. Haar's level ``j`` spans ``2**j`` pixels.
    wavelet : str or pywt.Wavelet, default="haar"
        Any discrete wavelet of PyWavelets.
    average_angles : bool, default=False
        Average the horizontal and the vertical detail, since an embryo has no up.
    rings : int or sequence of float, default=0
        Also measure concentric rings, as in :class:`IntensityFeatures`.
    memory : str, path or joblib.Memory, optional
        Where to cache each image's result.
    n_jobs : int, optional
        How many images to measure at once.

    Examples
    --------
    >>> import numpy as np
    >>> HaarTextureFeatures(region=None).fit_transform([np.eye(21)]).shape
    (1, 10)
    """

    _kind = "haar"

    def __init__(
        self,
        region: Region = "embryo",
        *,
        levels: int = 3,
        wavelet: str | pywt.Wavelet = "haar",
        average_angles: bool = False,
        rings: Rings = 0,
        memory: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.region = region
        self.levels = levels
        self.wavelet = wavelet
        self.average_angles = average_angles
        self.rings = rings
        self.memory = memory
        self.n_jobs = n_jobs

    def _describe(self, specimen: Specimen, mask: np.ndarray | None) -> dict[str, float]:
        return haar_texture_features(
            specimen.image,
            mask,
            levels=self.levels,
            wavelet=self.wavelet,
            average_angles=self.average_angles,
            rings=self.rings,
        )
