"""One level of pyramid fusion, compiled.

It streams through the rows of all planes at once, so no band is ever stored whole and the work
stays in the processor's cache. A pair of rows is held as four phases, each as wide as the
coarser level: the even and the odd columns of the upper row, then those of the lower.
"""

import numpy as np
from numba.extending import register_jitable

from .._compiling import compiled

# These allocate nothing, and counting references to their many slices would take a tenth more.
_row_kernel = register_jitable(fastmath=True, error_model="numpy", _nrt=False)
# Keeps the powers of the weights clear of denormal numbers, which are slow.
_MIN_RATIO = np.float32(1e-3)
_VECTOR_STEP = 32


@compiled(fastmath=True, error_model="numpy")
def blend_level(
    fine: np.ndarray,
    coarse: np.ndarray,
    fused_coarse: np.ndarray,
    high_power: bool,
    rounding: np.float32,
    out: np.ndarray,
) -> None:
    """Fill ``out`` with ``fused_coarse``, enlarged, plus the planes' detail at this level.

    A plane's detail is ``fine`` less ``coarse`` enlarged. Its weight is its energy over 6×6
    pixels to the power 4, or 8 if ``high_power``. The result stays within the range of ``fine``.
    """
    n_planes, height, _ = fine.shape
    _, rows, columns = coarse.shape
    # The last few steps of a loop would take as long as all that fill the vector registers.
    padded = -(-columns // _VECTOR_STEP) * _VECTOR_STEP
    details = np.empty((2, n_planes, 4, padded), np.float32)
    energies = np.empty((3, n_planes, padded), np.float32)
    weights = np.empty((n_planes, padded), np.float32)
    fused = np.empty((4, padded), np.float32)
    scratch = np.empty((2, padded + 2), np.float32)
    line = scratch.reshape(-1)
    limits = np.empty((2, out.shape[1]), out.dtype)
    # The weights of a row need the energy of the next, so blending runs one row behind.
    for ahead in range(rows + 1):
        if ahead < rows:
            _find_details(fine, coarse, ahead, scratch, details[ahead % 2], energies[ahead % 3])
        if ahead == 0:
            continue
        row = ahead - 1
        above, below = energies[max(row - 1, 0) % 3], energies[min(ahead, rows - 1) % 3]
        _plane_weights(above, energies[row % 3], below, high_power, scratch, weights)
        _enlarge(fused_coarse, row, scratch, fused)
        _add_weighted(details[row % 2], weights, fused)
        for half in range(min(2, height - 2 * row)):
            y = 2 * row + half
            _find_limits(fine, y, limits[0], limits[1])
            _store(fused[2 * half], fused[2 * half + 1], limits, rounding, line, out[y])


@_row_kernel
def _find_details(
    fine: np.ndarray,
    coarse: np.ndarray,
    row: int,
    scratch: np.ndarray,
    details: np.ndarray,
    energies: np.ndarray,
) -> None:
    for plane in range(len(fine)):
        detail = details[plane]
        _enlarge(coarse[plane], row, scratch, detail)
        for half in range(2):
            line = fine[plane, min(2 * row + half, fine.shape[1] - 1)]
            _subtract_from(line, detail[2 * half], detail[2 * half + 1])
        _sum_energy(detail, coarse.shape[2], scratch[0], energies[plane])


@_row_kernel
def _enlarge(image: np.ndarray, row: int, scratch: np.ndarray, phases: np.ndarray) -> None:
    """Write the two rows that ``row`` becomes at twice the size, by the binomial kernel."""
    rows, columns = image.shape
    above, level, below = image[max(row - 1, 0)], image[row], image[min(row + 1, rows - 1)]
    upper, lower = scratch[0], scratch[1]
    for x in range(columns):
        a, b, c = np.float32(above[x]), np.float32(level[x]), np.float32(below[x])
        upper[x + 1] = (a + np.float32(6) * b + c) * np.float32(1 / 64)
        lower[x + 1] = (b + c) * np.float32(4 / 64)
    for half in range(2):
        line, even, odd = scratch[half], phases[2 * half], phases[2 * half + 1]
        _repeat_ends(line, columns)
        for x in range(len(even)):
            a, b, c = line[x], line[x + 1], line[x + 2]
            even[x] = a + np.float32(6) * b + c
            odd[x] = np.float32(4) * (b + c)


@_row_kernel
def _repeat_ends(line: np.ndarray, columns: int) -> None:
    """Fill the padding around the values ``line[1 : columns + 1]``."""
    line[0] = line[1]
    line[columns + 1 :] = line[columns]


@_row_kernel
def _subtract_from(line: np.ndarray, even: np.ndarray, odd: np.ndarray) -> None:
    pairs = len(line) // 2
    for x in range(pairs):
        left, right = np.float32(line[2 * x]), np.float32(line[2 * x + 1])
        even[x], odd[x] = left - even[x], right - odd[x]
    if len(line) % 2:
        even[pairs] = odd[pairs] = np.float32(line[2 * pairs]) - even[pairs]


@_row_kernel
def _sum_energy(detail: np.ndarray, columns: int, blocks: np.ndarray, energy: np.ndarray) -> None:
    """Sum the squares over each 2×2 block and its neighbours in the row."""
    for x in range(len(energy)):
        a, b, c, d = detail[0, x], detail[1, x], detail[2, x], detail[3, x]
        blocks[x + 1] = a * a + b * b + c * c + d * d
    _repeat_ends(blocks, columns)
    for x in range(len(energy)):
        energy[x] = blocks[x] + blocks[x + 1] + blocks[x + 2]


@_row_kernel
def _plane_weights(
    above: np.ndarray,
    level: np.ndarray,
    below: np.ndarray,
    high_power: bool,
    scratch: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Turn three rows of energy into weights that sum to 1 over the planes."""
    n_planes, columns = weights.shape
    peak, total = scratch[0], scratch[1]
    for x in range(columns):
        peak[x], total[x] = np.float32(1e-30), np.float32(0)
    for plane in range(n_planes):
        for x in range(columns):
            energy = above[plane, x] + level[plane, x] + below[plane, x]
            weights[plane, x], peak[x] = energy, max(peak[x], energy)
    for x in range(columns):
        peak[x] = np.float32(1) / peak[x]
    for plane in range(n_planes):
        for x in range(columns):
            ratio = max(weights[plane, x] * peak[x], _MIN_RATIO)
            weight = (ratio * ratio) * (ratio * ratio)
            weight = weight * weight if high_power else weight
            weights[plane, x] = weight
            total[x] += weight
    for x in range(columns):
        total[x] = np.float32(1) / total[x]
    for plane in range(n_planes):
        for x in range(columns):
            weights[plane, x] *= total[x]


@_row_kernel
def _add_weighted(details: np.ndarray, weights: np.ndarray, fused: np.ndarray) -> None:
    n_planes, columns = weights.shape
    for plane in range(n_planes):
        for phase in range(4):
            for x in range(columns):
                fused[phase, x] += weights[plane, x] * details[plane, phase, x]


@_row_kernel
def _find_limits(planes: np.ndarray, y: int, low: np.ndarray, high: np.ndarray) -> None:
    for x in range(len(low)):
        low[x] = high[x] = planes[0, y, x]
    for plane in range(1, len(planes)):
        line = planes[plane, y]
        for x in range(len(low)):
            value = line[x]
            low[x], high[x] = min(low[x], value), max(high[x], value)


@_row_kernel
def _store(
    even: np.ndarray,
    odd: np.ndarray,
    limits: np.ndarray,
    rounding: np.float32,
    line: np.ndarray,
    out: np.ndarray,
) -> None:
    for x in range(len(even)):
        line[2 * x], line[2 * x + 1] = even[x], odd[x]
    for x in range(len(out)):
        out[x] = min(max(line[x], np.float32(limits[0, x])), np.float32(limits[1, x])) + rounding
