"""Which plane is in focus, at each pixel or over a region."""

import cv2
import numpy as np

from .._imaging.masks import crop_mask
from .._imaging.stacks import check_stack


def sharpest_plane_map(stack: np.ndarray) -> np.ndarray:
    """Find the plane with the most fine detail around each pixel.

    Parameters
    ----------
    stack : ndarray of shape (planes, H, W)
        Aligned planes.

    Returns
    -------
    integer ndarray of shape (H, W)
        Plane numbers from 0. Where no plane has detail, noise decides.

    Examples
    --------
    >>> import numpy as np
    >>> stack = np.zeros((2, 20, 40))
    >>> stack[0, ::4, :20] = stack[1, ::4, 20:] = 1
    >>> sharpest_plane_map(stack)[10, ::10]
    array([0, 0, 1, 1], dtype=uint8)
    """
    stack = check_stack(stack)
    energies = [cv2.GaussianBlur(_detail(plane) ** 2, (0, 0), 3) for plane in stack]
    return np.argmax(energies, axis=0).astype(np.min_scalar_type(len(stack) - 1))


def sharpest_plane(stack: np.ndarray, mask: np.ndarray | None = None) -> int:
    """Return the index of the plane with the most fine detail.

    Parameters
    ----------
    stack : ndarray of shape (planes, H, W)
        Aligned planes.
    mask : bool ndarray of shape (H, W), optional
        Where to look; by default everywhere.

    Examples
    --------
    >>> import numpy as np
    >>> sharpest_plane(np.stack([np.zeros((9, 9)), np.eye(9)]))
    1
    """
    stack = check_stack(stack)
    inside = np.ones(stack.shape[1:], bool) if mask is None else np.asarray(mask, bool)
    if inside.shape != stack.shape[1:] or not inside.any():
        raise ValueError(f"mask must have shape {stack.shape[1:]} and at least one true pixel.")
    box, weights = crop_mask(inside)
    return int(np.argmax([cv2.norm(_detail(p[box]), mask=weights) for p in stack]))


def _detail(plane: np.ndarray) -> np.ndarray:
    # Smoothed first, because noise is as strong in a blurred plane as in a sharp one.
    smooth = cv2.GaussianBlur(plane.astype(np.float32, order="C"), (5, 5), 1)
    return cv2.Laplacian(smooth, -1)
