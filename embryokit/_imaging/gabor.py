"""A bank of Gabor filters that sees only the pixels of one region."""

from functools import lru_cache

import numpy as np
from numba.extending import register_jitable

from .._compiling import compiled

# The envelope's standard deviation in wavelengths, for a bandwidth of one octave.
SIGMA_PER_WAVELENGTH = 3 / np.pi * np.sqrt(np.log(2) / 2)


def gabor_amplitudes(
    pixels: np.ndarray, inside: np.ndarray, wavelength: float, n_angles: int
) -> np.ndarray:
    """Return the local amplitude of stripes in grey levels, of shape (n_angles, H, W).

    Wave ``i`` runs ``i / n_angles`` of a half turn anticlockwise from the x axis. The filters
    see the region less its local mean, and their answers are divided by the share of the envelope
    that it fills. So a region's border is no edge, and a thin one is measured too. Outside it
    the result is 0.
    """
    envelope = _taps(wavelength, 0.0)
    reach, (height, width) = envelope.shape[1] - 1, pixels.shape
    padded = np.zeros((height + 2 * reach, width), np.float32)
    middle, blurred = padded[reach:-reach], np.empty(pixels.shape, np.float32)

    middle[:] = weight = inside > 0
    _blur(padded.ravel(), envelope, blurred)
    per_cover = weight / (blurred + 1e-12)
    middle *= pixels
    _blur(padded.ravel(), envelope, blurred)
    blurred *= per_cover
    middle -= blurred

    amplitudes = np.empty((n_angles, *pixels.shape), np.float32)
    for index in range(n_angles // 2 + 1):
        angle = np.pi * index / n_angles
        along_x, along_y = (_taps(wavelength, project(angle)) for project in (np.cos, np.sin))
        _filter_pair(
            padded.ravel(), along_x, along_y, per_cover, amplitudes[index], amplitudes[-index]
        )
    return amplitudes


@lru_cache(maxsize=256)
def _taps(wavelength: float, fraction: float) -> np.ndarray:
    """Return the cosine and sine taps along an axis with ``fraction`` of the wave's frequency.

    They run from the centre outwards, with a zero if that completes a pair.
    """
    sigma = SIGMA_PER_WAVELENGTH * wavelength
    offsets = np.arange(-np.ceil(3 * sigma), np.ceil(3 * sigma) + 1)
    envelope = np.exp(-0.5 * (offsets / sigma) ** 2)
    wave = envelope / envelope.sum() * np.exp(2j * np.pi * fraction * offsets / wavelength)
    reach = len(wave) // 2
    half = np.pad(wave[reach:], (0, reach % 2))
    return np.array([half.real, half.imag], np.float32)


@compiled(fastmath=True)
def _blur(padded: np.ndarray, envelope: np.ndarray, out: np.ndarray) -> None:
    """Blur as ``cv2.sepFilter2D`` does, which is slower for long filters."""
    height, width = out.shape
    reach = envelope.shape[1] - 1
    row, unused = np.zeros(width + 2 * reach, np.float32), np.zeros(width, np.float32)
    for y in range(height):
        _filter(padded, (y + reach) * width, width, envelope, row[reach:], unused, width)
        _filter(row, reach, 1, envelope, out[y], unused, width)


# A round envelope makes the filter separable, and a wave and its mirror image share all four
# products. Each loop over x takes both sides of the centre at once, and vectorizes.
@compiled(fastmath=True)
def _filter_pair(
    padded: np.ndarray,
    along_x: np.ndarray,
    along_y: np.ndarray,
    gain: np.ndarray,
    rising: np.ndarray,
    falling: np.ndarray,
) -> None:
    height, width = gain.shape
    reach = along_x.shape[1] - 1
    even, odd = np.zeros(width + 2 * reach, np.float32), np.zeros(width + 2 * reach, np.float32)
    products = np.zeros((4, width), np.float32)
    cc, sc, cs, ss = products[0], products[1], products[2], products[3]
    for y in range(height):
        _filter(padded, (y + reach) * width, width, along_y, even[reach:], odd[reach:], width)
        _filter(even, reach, 1, along_x, cc, sc, width)
        if along_y[1, 1]:
            _filter(odd, reach, 1, along_x, cs, ss, width)
        for x in range(width):
            # A real wave has half of its amplitude at the opposite frequency.
            twice = gain[y, x] + gain[y, x]
            a, b, p, q = cc[x] + ss[x], sc[x] - cs[x], cc[x] - ss[x], sc[x] + cs[x]
            falling[y, x] = twice * np.sqrt(p * p + q * q)
            rising[y, x] = twice * np.sqrt(a * a + b * b)


@register_jitable(fastmath=True)
def _filter(
    values: np.ndarray,
    start: int,
    step: int,
    taps: np.ndarray,
    cosines: np.ndarray,
    sines: np.ndarray,
    n: int,
) -> None:
    """Filter ``n`` values from ``start``, whose neighbours lie ``step`` apart."""
    for x in range(n):
        cosines[x], sines[x] = taps[0, 0] * values[np.uint64(start + x)], 0
    # Two taps a pass halve the traffic to the sums. With four, the loop no longer vectorizes.
    for k in range(1, taps.shape[1], 2):
        after, before = values[start + k * step :], values[start - k * step :]
        far_after, far_before = values[start + (k + 1) * step :], values[start - (k + 1) * step :]
        c, s, far_c, far_s = taps[0, k], taps[1, k], taps[0, k + 1], taps[1, k + 1]
        for x in range(n):
            a, b, far_a, far_b = after[x], before[x], far_after[x], far_before[x]
            cosines[x] += c * (a + b) + far_c * (far_a + far_b)
            sines[x] += s * (a - b) + far_s * (far_a - far_b)
