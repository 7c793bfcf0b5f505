"""Refining the shift between two focal planes to a fraction of a pixel.

Where things at several depths overlap, a change of focus looks like a move, and correlation is
off by up to a tenth of a pixel. Here each patch may grow sharper or softer as well as move, and
counts by how well that explains it.
"""

import numpy as np
from numba.extending import register_jitable

from .._compiling import compiled

_BLOCK = 4
# The slopes down and across, the difference between the planes, and the curvature.
_DOWN, _ACROSS, _CHANGE, _CURVATURE = range(4)
# No patch counts for much more than a usual one, however well it fits.
_MIN_MISFIT = 0.1
# Patches with less trust than this are skipped.
_MIN_WEIGHT = 0.01
# Central differences understate the slope of fine detail.
_DAMPING = 0.9
_TINY = 1e-12


@compiled(fastmath=True, error_model="numpy")
def refine_shift(
    anchor: np.ndarray, plane: np.ndarray, trust: np.ndarray, y: float, x: float
) -> tuple[float, float]:
    """Improve a shift by one step of weighted least squares.

    The planes must fade to 0 at their borders. ``trust`` has a weight for each block of 4×4.
    """
    blocks = _block_products(_resample(anchor, 0.0, 0.0), _resample(plane, y, x))
    rows, columns = blocks.shape[0] - 1, blocks.shape[1] - 1
    patches, sums = np.zeros((rows * columns, 7)), np.empty((4, 4))
    count, total, level = 0, _TINY, 0.0
    for row in range(rows):
        for column in range(columns):
            weight = min(trust[row, column], trust[row + 1, column + 1])
            if weight < _MIN_WEIGHT:
                continue
            for i in range(4):
                for j in range(i + 1):
                    sums[i, j] = blocks[row, column, i, j] + blocks[row, column + 1, i, j]
                    sums[i, j] += blocks[row + 1, column, i, j] + blocks[row + 1, column + 1, i, j]
            # What a change of focus explains is taken out of the rest.
            k, inverse = 0, 1 / (sums[_CURVATURE, _CURVATURE] + _TINY)
            for i in range(3):
                for j in range(i + 1):
                    explained = sums[_CURVATURE, i] * sums[_CURVATURE, j] * inverse
                    patches[count, k] = sums[i, j] - explained
                    k += 1
            patches[count, 6] = weight
            level += weight * np.log(max(patches[count, 5], _TINY))
            count, total = count + 1, total + weight

    min_misfit = _MIN_MISFIT * np.exp(level / total)
    yy = xy = xx = ry = rx = 0.0
    for patch in patches[:count]:
        weight = patch[6] / (max(patch[5], 0) + min_misfit)
        yy, xy, xx = yy + weight * patch[0], xy + weight * patch[1], xx + weight * patch[2]
        ry, rx = ry + weight * patch[3], rx + weight * patch[4]
    scale = _DAMPING / (yy * xx - xy * xy + _TINY)
    down, across = scale * (xx * ry - xy * rx), scale * (yy * rx - xy * ry)
    return y + min(max(down, -0.5), 0.5), x + min(max(across, -0.5), 0.5)


@register_jitable(fastmath=True, error_model="numpy")
def _resample(image: np.ndarray, y: float, x: float) -> np.ndarray:
    """Shift by a cubic B-spline, which softens alike at every fraction. The borders wrap around."""
    height, width = image.shape
    top, left = int(np.floor(y)), int(np.floor(x))
    moved, line = np.empty_like(image), np.empty(2 * width + 3, np.float32)
    down, across = _taps(y - top), _taps(x - left)
    window = line[(left - 1) % width :]
    for row in range(height):
        a, b = image[(row + top - 1) % height], image[(row + top) % height]
        c, d = image[(row + top + 1) % height], image[(row + top + 2) % height]
        for i in range(width):
            line[i] = down[0] * a[i] + down[1] * b[i] + down[2] * c[i] + down[3] * d[i]
        again = line[width:]
        for i in range(width + 3):
            again[i] = line[i]
        for i in range(width):
            near = across[0] * window[i] + across[1] * window[i + 1]
            moved[row, i] = near + across[2] * window[i + 2] + across[3] * window[i + 3]
    return moved


@register_jitable(fastmath=True, error_model="numpy")
def _taps(t: float) -> tuple[np.float32, ...]:
    s = 1 - t
    return (
        np.float32(s * s * s / 6),
        np.float32(2 / 3 - t * t * (1 - t / 2)),
        np.float32(2 / 3 - s * s * (1 - s / 2)),
        np.float32(t * t * t / 6),
    )


@register_jitable(fastmath=True, error_model="numpy")
def _block_products(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Sum the products of the four terms over each block, into a lower triangle."""
    height, width = a.shape
    blocks = np.empty((height // _BLOCK, width // _BLOCK, 4, 4), np.float32)
    terms, line = np.zeros((4, _BLOCK, width), np.float32), np.empty(width, np.float32)
    both = a + b
    for row in range(len(blocks)):
        for k in range(_BLOCK):
            y = row * _BLOCK + k
            above, level, below = both[max(y - 1, 0)], both[y], both[min(y + 1, height - 1)]
            for x in range(width - 2):
                terms[_DOWN, k, x] = below[x + 1] - above[x + 1]
            for x in range(width - 2):
                terms[_ACROSS, k, x] = level[x + 2] - level[x]
            for x in range(width - 2):
                terms[_CHANGE, k, x] = np.float32(4) * (a[y, x + 1] - b[y, x + 1])
            for x in range(width - 2):
                around = below[x + 1] + above[x + 1] + level[x + 2] + level[x]
                terms[_CURVATURE, k, x] = around - np.float32(4) * level[x + 1]
        for i in range(4):
            for j in range(i + 1):
                u, v = terms[i], terms[j]
                for x in range(width):
                    line[x] = (
                        u[0, x] * v[0, x]
                        + u[1, x] * v[1, x]
                        + u[2, x] * v[2, x]
                        + u[3, x] * v[3, x]
                    )
                for x in range(width // _BLOCK):
                    blocks[row, x, i, j] = (
                        line[4 * x] + line[4 * x + 1] + line[4 * x + 2] + line[4 * x + 3]
                    )
    return blocks
