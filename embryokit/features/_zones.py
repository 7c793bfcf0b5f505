"""Shade and texture at several scales, pooled over overlapping zones with soft edges."""

import numpy as np

from .._arrays._contrast import magnitude
from .._arrays._resize import halve
from ._view import SHAPE, View, blur, distance_within, gradient, named

_TINY = 1e-6


def zone_measures(view: View) -> dict[str, float]:
    zones = _zones(view)
    weights = np.stack([zone.ravel() for zone in zones.values()], dtype=np.float32)
    # An empty zone stands for the cells as a whole.
    weights += np.float32(_TINY) * view.cells.ravel()
    weights /= weights.sum(axis=1, keepdims=True)

    def pool(values: np.ndarray) -> np.ndarray:
        return weights @ (values if values.shape == SHAPE else halve(values)).ravel()

    shade = blur(view.image, 1.5)
    variance = np.maximum(pool(shade * shade) - pool(shade) ** 2, 0)
    columns = {"shade": pool(view.image), "blotchiness": np.log(variance + 1e-4) / 2}

    smooth = [blur(view.image, sigma) for sigma in (0.8, 1.6, 3.2)]
    finest = blur(view.fine, 0.8)
    bands = zip([view.fine, halve(finest), *smooth[:-1]], [finest, *smooth], strict=True)
    for scale, (sharper, smoother) in enumerate(bands, start=1):
        detail = sharper - smoother
        size = np.abs(detail)
        mean, power = pool(size) + 1e-3, pool(detail * detail) + _TINY
        columns[f"texture{scale}"] = np.log(mean)
        if scale > 1:
            columns[f"coarseness{scale}"] = np.log(mean) - columns[f"texture{scale - 1}"]
        columns[f"sparseness{scale}"] = np.log(np.sqrt(power) / mean)
        columns[f"polarity{scale}"] = pool(detail * size) / power
    for scale, image, reach in ((1, view.image, 1), (3, smooth[1], 3)):
        dx, dy = gradient(image)
        xx, yy, xy = (blur(product, reach) for product in (dx * dx, dy * dy, dx * dy))
        columns[f"linearity{scale}"] = pool(magnitude(xx - yy, 2 * xy) / (xx + yy + _TINY))
    return named("{}_{}", list(zones), columns)


def _zones(view: View) -> dict[str, np.ndarray]:
    depth, icm = view.depth, view.region("icm")
    from_icm = distance_within(~icm) - distance_within(icm)
    clear_of_icm = _ramp(from_icm, 0.1, 0.4)
    return {
        "zona": view.region("zona"),
        "surface": view.cells * _peak(depth, 0, 0.08),
        "te": _peak(depth, 0.1, 0.08) * clear_of_icm,
        "lining": _peak(depth, 0.24, 0.14) * clear_of_icm,
        "cavity": _ramp(depth, 0.25, 0.45) * clear_of_icm,
        "icm": _ramp(from_icm, 0, -0.08),
        "icm_edge": _peak(from_icm, 0, 0.07) * (depth > 0.12),
        "near_icm": _peak(from_icm, 0.18, 0.14) * (depth > 0.15),
        "polar_te": _peak(from_icm, 0.12, 0.2) * _peak(depth, 0.1, 0.1),
    }


def _ramp(values: np.ndarray, start: float, end: float) -> np.ndarray:
    return ((values - start) / (end - start)).clip(0, 1)


def _peak(values: np.ndarray, middle: float, reach: float) -> np.ndarray:
    return np.maximum(1 - np.abs(values - middle) / reach, 0)
