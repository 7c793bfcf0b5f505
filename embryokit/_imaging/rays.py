"""Kernels that sample an image along rays, and find the best closed path through the samples."""

import numpy as np

from .kernels import SLOPE, SMOOTH, YES, filtered, kernel


@kernel
def sample_rays(
    images: np.ndarray,
    centre: np.ndarray,
    radii: np.ndarray,
    outward: np.ndarray,
    scales: np.ndarray,
    outside: float,
    fills: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """Interpolate contiguous images at ``centre + radii[ray] * outward[ray] * scales[k]``.

    Returns the samples, of shape (image, ray, k), and whether each place is in the frame. The
    others are ``outside`` if the call ``fills``, or else as the nearest pixel.
    """
    n_images, height, width = images.shape
    n_rays, n_scales = len(radii), len(scales)
    last_x, last_y = max(width - 1.001, 0.0), max(height - 1.001, 0.0)
    # The places are worked out apart from reading the pixels, since only that vectorizes.
    corner, in_frame = (
        np.empty((n_rays, n_scales), np.int32),
        np.empty((n_rays, n_scales), np.bool_),
    )
    right, down = np.empty(corner.shape, np.float32), np.empty(corner.shape, np.float32)
    centre_x, centre_y = centre[0], centre[1]
    for ray in range(n_rays):
        step_x, step_y = radii[ray] * outward[ray, 0], radii[ray] * outward[ray, 1]
        for k in range(n_scales):
            x, y = centre_x + step_x * scales[k], centre_y + step_y * scales[k]
            in_frame[ray, k] = (x >= 0) & (x < width - 1) & (y >= 0) & (y < height - 1)
            x, y = min(x, last_x) if x > 0 else 0.0, min(y, last_y) if y > 0 else 0.0
            left, top = np.floor(x), np.floor(y)
            corner[ray, k] = np.int32(top * width + left)
            right[ray, k], down[ray, k] = x - left, y - top

    polar = np.empty((n_images, n_rays, n_scales), np.float32)
    column, row = np.uint64(width > 1), np.uint64(width * (height > 1))
    for image in range(n_images):
        pixels = images[image].ravel()
        for ray in range(n_rays):
            for k in range(n_scales):
                if fills and not in_frame[ray, k]:
                    polar[image, ray, k] = outside
                    continue
                i = np.uint64(corner[ray, k])
                above, below = np.float32(pixels[i]), np.float32(pixels[i + row])
                above += (np.float32(pixels[i + column]) - above) * right[ray, k]
                below += (np.float32(pixels[i + row + column]) - below) * right[ray, k]
                polar[image, ray, k] = above + (below - above) * down[ray, k]
    return polar, in_frame


@kernel
def polar_gradient(polar: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return Sobel's gradient of an unrolled image: across the outline, and along it."""
    return filtered(polar, SMOOTH, SLOPE, YES), filtered(polar, SLOPE, SMOOTH, YES)


@kernel
def closed_path(reward: np.ndarray, stiffness: float, skips: bool) -> np.ndarray:
    """Choose a column in each row of ``reward``, the rows forming a ring, for the highest sum.

    Neighbouring rows may differ by one column, or two if the path ``skips``, and pay ``stiffness``
    for each.
    """
    # The middle of two laps has forgotten where they began and ended, so it closes.
    n_rows, n_columns = reward.shape
    step_cost, skip_cost = np.float32(stiffness), np.float32(2 * stiffness if skips else 1e30)
    total = np.empty((2 * n_rows + 1, n_columns + 4), np.float32)  # two barred columns each side
    for column in range(n_columns + 4):
        total[0, column] = 0
    for step in range(2 * n_rows):
        row = step if step < n_rows else step - n_rows
        total[step, 0] = total[step, 1] = total[step, -2] = total[step, -1] = -1e30
        for k in range(n_columns):
            near = max(total[step, k + 1], total[step, k + 3]) - step_cost
            far = max(total[step, k], total[step, k + 4]) - skip_cost
            total[step + 1, k + 2] = max(total[step, k + 2], max(near, far)) + reward[row, k]

    path = np.empty(n_rows, np.int32)
    reach = 2 if skips else 1
    column, low, high, cost = 0, 0, n_columns, 0.0
    for step in range(2 * n_rows - 1, n_rows // 2 - 1, -1):
        after, best = column, -np.inf
        for option in range(low, high):
            value = total[step + 1, option + 2] - cost * abs(option - after)
            if value > best:
                column, best = option, value
        path[step if step < n_rows else step - n_rows] = column
        low, high, cost = max(column - reach, 0), min(column + reach + 1, n_columns), stiffness
    return path
