"""Texture from the energies of an undecimated wavelet transform."""

from functools import lru_cache
from itertools import chain
from numbers import Integral

import numpy as np
import pywt
from sklearn.utils import check_scalar

from .._compiling import compiled
from .._typing import Cache
from ._patch import Patch, Recipe, Rings
from ._regions import Region, RegionFeatures

Taps = tuple[np.float32, ...]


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
    return _recipe(levels, wavelet, average_angles, rings).describe(image, mask)


def _recipe(levels: int, wavelet: str | pywt.Wavelet, average_angles: bool, rings: Rings) -> Recipe:
    check_scalar(levels, "levels", Integral, min_val=1, max_val=16)
    if not isinstance(wavelet, str | pywt.Wavelet):
        raise ValueError(f"wavelet must be a pywt.Wavelet or the name of one; got {wavelet!r}.")
    low, high = _filters(wavelet)
    bands = ("hv", "d") if average_angles else ("h", "v", "d")
    names = [f"a{levels}", *(f"{band}{level}" for level in range(levels, 0, -1) for band in bands)]

    def measure(patch: Patch) -> np.ndarray:
        # For each zone and level: the sums of squares of A, H, V and D, and how many were summed.
        sums = np.zeros((patch.n_zones, levels, 5))
        _sum_squares(patch.pixels, patch.zones, low, high, sums)
        return np.array([_energies(row, average_angles) for row in patch.prepend_total(sums)])

    return Recipe(names, measure, rings)


def _energies(sums: np.ndarray, average_angles: bool) -> list[float]:
    """Return the mean squares of the approximation, then of the details from coarse to fine."""
    means = (sums[::-1, :4] / (np.maximum(sums[::-1, 4:], 1) * 255**2)).tolist()
    details = (((h + v) / 2, d) if average_angles else (h, v, d) for _, h, v, d in means)
    return [means[0][0], *chain(*details)]


@lru_cache(maxsize=16)
def _filters(wavelet: str | pywt.Wavelet) -> tuple[Taps, Taps]:
    bank = pywt.Wavelet(wavelet) if isinstance(wavelet, str) else wavelet
    # Reversed, because the kernel correlates where PyWavelets convolves.
    low, high = np.array([bank.dec_lo[::-1], bank.dec_hi[::-1]] / np.sqrt(2), np.float32)
    return tuple(low), tuple(high)


# The taps are tuples so that their loops unroll, and indices unsigned so that the loops over x
# vectorize. Each length of filter compiles once.
@compiled(fastmath={"reassoc", "contract"})
def _sum_squares(
    pixels: np.ndarray, zones: np.ndarray, low: Taps, high: Taps, sums: np.ndarray
) -> None:
    height, width = pixels.shape
    zero, one = np.float32(0), np.float32(1)
    # NaN spreads to just those coefficients that touch the outside.
    smooth = np.empty((height, width), np.float32)
    for y in range(height):
        for x in range(width):
            grey = np.float32(pixels[y, x])
            smooth[y, x] = grey if zones[y, x] else np.float32(np.nan)
    lows, highs = np.empty(width, np.float32), np.empty(width, np.float32)
    for level in range(sums.shape[1]):
        step = 1 << level
        reach = (len(low) - 1) * (2 * step - 1)
        middle = (reach + 1) // 2
        for y in range(height - reach):
            for x in range(width):
                smoothed = detail = -zero
                for tap in range(len(low)):
                    grey = smooth[np.uint64(y + tap * step), x]
                    smoothed += low[tap] * grey
                    detail += high[tap] * grey
                lows[x], highs[x] = smoothed, detail
            target, centres = smooth[y], zones[y + middle, middle:]
            for zone in range(len(sums)):
                sum_a = sum_h = sum_v = sum_d = count = zero
                number = np.uint8(zone + 1)
                for x in range(width - reach):
                    a = h = v = d = -zero
                    for tap in range(len(low)):
                        at = np.uint64(x + tap * step)
                        a += low[tap] * lows[at]
                        v += high[tap] * lows[at]
                        h += low[tap] * highs[at]
                        d += high[tap] * highs[at]
                    target[x] = a
                    counts = (a == a) & (centres[x] == number)
                    sum_a += a * a if counts else zero
                    sum_h += h * h if counts else zero
                    sum_v += v * v if counts else zero
                    sum_d += d * d if counts else zero
                    count += one if counts else zero
                for band, total in enumerate((sum_a, sum_h, sum_v, sum_d, count)):
                    sums[zone, level, band] += total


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
        memory: Cache = None,
        n_jobs: int | None = None,
    ) -> None:
        self.region = region
        self.levels = levels
        self.wavelet = wavelet
        self.average_angles = average_angles
        self.rings = rings
        self.memory = memory
        self.n_jobs = n_jobs

    def _recipe(self) -> Recipe:
        return _recipe(self.levels, self.wavelet, self.average_angles, self.rings)
