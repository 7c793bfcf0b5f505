"""Focal stacks in the few forms that the compiled routines take."""

import numpy as np

from .._specimen import check_finite, check_grey

NATIVE_TYPES = (np.dtype(np.uint8), np.dtype(np.uint16), np.dtype(np.float32))


def check_stack(stack: np.ndarray) -> np.ndarray:
    """Return finite grey pixels as an array (planes, H, W). A single image becomes one plane."""
    stack = np.asarray(stack)
    check_grey(stack)
    check_finite(stack)
    return stack[None] if stack.ndim == 2 else stack


def as_native(pixels: np.ndarray) -> np.ndarray:
    """Return a contiguous, read-only uint8, uint16 or float32 array, copied only if need be."""
    dtype = pixels.dtype if pixels.dtype in NATIVE_TYPES else np.float32
    view = np.ascontiguousarray(pixels, dtype).view()
    # Numba compiles read-only and writable arguments separately.
    view.flags.writeable = False
    return view


def restore_type(pixels: np.ndarray, stack: np.ndarray) -> np.ndarray:
    """Convert moved or fused planes back to the type of ``stack``, clipped to its range."""
    if pixels.dtype == stack.dtype:
        return pixels
    whole = pixels if stack.dtype.kind == "f" else np.rint(pixels)
    axis = 0 if pixels.ndim == 2 else None
    return whole.astype(np.float64).clip(stack.min(axis), stack.max(axis)).astype(stack.dtype)


def rounding_offset(pixels: np.ndarray) -> np.float32:
    """Return what to add to a value so that storing it in ``pixels`` rounds it to the nearest."""
    return np.float32(0 if pixels.dtype.kind == "f" else 0.5)


def mean_plane(stack: np.ndarray) -> np.ndarray:
    """Return the average of the planes, in their type."""
    if stack.dtype not in NATIVE_TYPES:
        return restore_type(stack.mean(axis=0, dtype=np.float64), stack)
    return (stack.mean(axis=0, dtype=np.float32) + rounding_offset(stack)).astype(stack.dtype)
