"""A bank of Gabor filters that sees only the pixels of one region."""

from functools import lru_cache, partial

import cv2
import numba
import numpy as np

# The envelope's standard deviation in wavelengths, for a bandwidth of one octave.
SIGMA_PER_WAVELENGTH = 3 / np.pi * np.sqrt(np.log(2) / 2)


def gabor_amplitudes(
    pixels: np.ndarray, inside: np.ndarray, wavelength: float, n_angles: int
) -> np.ndarray:
    """The local amplitude of stripes, in grey levels, of shape (n_angles, H, W).

    Wave ``i`` runs ``i / n_angles`` of a half turn anticlockwise from the x axis. The filters
    see the region less its local mean, and their answers are divided by the share of the envelope
    that it fills. So a region's border is no edge, and a thin one is measured too. Outside it
    the result is 0.
    """
    envelope = _taps(wavelength, 0.0)[0]
    weight = (inside > 0).astype(np.float32)
    greys = pixels * weight
    blur = partial(
        cv2.sepFilter2D,
        ddepth=-1,
        kernelX=envelope,
        kernelY=envelope,
        borderType=cv2.BORDER_CONSTANT,
    )
    per_cover = weight / (blur(weight) + 1e-12)
    greys -= blur(greys) * per_cover
    reach = len(envelope) // 2
    padded = cv2.copyMakeBorder(greys, reach, reach, 0, 0, cv2.BORDER_CONSTANT, value=0)

    amplitudes = np.empty((n_angles, *pixels.shape), np.float32)
    for index in range(n_angles // 2 + 1):
        angle = np.pi * index / n_angles
        along_x, along_y = (_taps(wavelength, share) for share in (np.cos(angle), np.sin(angle)))
        _filter_pair(padded, along_x, along_y, per_cover, amplitudes[index], amplitudes[-index])
    return amplitudes


@lru_cache(maxsize=256)
def _taps(wavelength: float, share: float) -> np.ndarray:
    """The cosine and sine factors along an axis that has ``share`` of the wave's frequency."""
    sigma = SIGMA_PER_WAVELENGTH * wavelength
    offsets = np.arange(-np.ceil(3 * sigma), np.ceil(3 * sigma) + 1)
    envelope = np.exp(-0.5 * (offsets / sigma) ** 2)
    wave = envelope / envelope.sum() * np.exp(2j * np.pi * share * offsets / wavelength)
    return np.array([wave.real, wave.imag], np.float32)


# A round envelope makes the filter separable, and a wave and its mirror image share all four
# products. Each loop over x takes both sides of the centre at once, and vectorizes.
@numba.njit(cache=True, nogil=True, fastmath=True)
def _filter_pair(
    padded: np.ndarray,
    along_x: np.ndarray,
    along_y: np.ndarray,
    gain: np.ndarray,
    rising: np.ndarray,
    falling: np.ndarray,
) -> None:
    height, width = gain.shape
    reach = along_x.shape[1] // 2
    even, odd = np.zeros(width + 2 * reach, np.float32), np.zeros(width + 2 * reach, np.float32)
    products = np.empty((4, width), np.float32)
    cc, sc, cs, ss = products[0], products[1], products[2], products[3]
    for y in range(height):
        cosines, sines = even[reach:], odd[reach:]
        _start(padded[y + reach], along_y[0, reach], cosines, sines, width)
        for k in range(1, reach + 1):
            c, s = along_y[0, reach + k], along_y[1, reach + k]
            _add(padded[y + reach + k], padded[y + reach - k], c, s, cosines, sines, width)
        for row, by_cosine, by_sine in ((even, cc, sc), (odd, cs, ss)):
            _start(row[reach:], along_x[0, reach], by_cosine, by_sine, width)
            for k in range(1, reach + 1):
                c, s = along_x[0, reach + k], along_x[1, reach + k]
                _add(row[reach + k :], row[reach - k :], c, s, by_cosine, by_sine, width)
        for x in range(width):
            # A real wave has half of its amplitude at the opposite frequency.
            twice = gain[y, x] + gain[y, x]
            a, b, p, q = cc[x] + ss[x], sc[x] - cs[x], cc[x] - ss[x], sc[x] + cs[x]
            falling[y, x] = twice * np.sqrt(p * p + q * q)
            rising[y, x] = twice * np.sqrt(a * a + b * b)


@numba.njit(inline="always")
def _start(centre: np.ndarray, c: float, cosines: np.ndarray, sines: np.ndarray, n: int) -> None:
    for x in range(n):
        cosines[x], sines[x] = c * centre[x], 0


@numba.njit(inline="always")
def _add(
    after: np.ndarray,
    before: np.ndarray,
    c: float,
    s: float,
    cosines: np.ndarray,
    sines: np.ndarray,
    n: int,
) -> None:
    for x in range(n):
        later, earlier = after[x], before[x]
        cosines[x] += c * (later + earlier)
        sines[x] += s * (later - earlier)
