"""The structure tensor, which tells lines from texture."""

import numpy as np

from .._compiling import compiled

# A slope of 1 gives this sum of squares.
UNIT_ENERGY = 4 * 3.2**2


@compiled(fastmath=True)
def gradient_products(image: np.ndarray) -> np.ndarray:
    """Return dx², dy² and dx·dy by Scharr's operator, summed over blocks of 2×2 pixels."""
    height, width = image.shape
    products = np.zeros((3, height // 2, width // 2), np.float32)
    dx, dy = np.zeros(width, np.float32), np.zeros(width, np.float32)
    side = np.float32(0.3)
    for y in range(1, height - 1):
        above, level, below = image[y - 1], image[y], image[y + 1]
        for x in range(width - 2):
            falling, rising = below[x + 2] - above[x], above[x + 2] - below[x]
            dx[x + 1] = level[x + 2] - level[x] + side * (falling + rising)
            dy[x + 1] = below[x + 1] - above[x + 1] + side * (falling - rising)
        for index, (u, v) in enumerate(((dx, dx), (dy, dy), (dx, dy))):
            sums = products[index, y // 2]
            for x in range(width // 2):
                sums[x] += u[2 * x] * v[2 * x] + u[2 * x + 1] * v[2 * x + 1]
    return products
