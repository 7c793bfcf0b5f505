"""The default network: a small U-Net that rates each plane, and a blend by those ratings.

Drawing grey levels takes many filters at full size. Saying which plane to trust takes few, at a
quarter of the size, and the same filters serve any number of planes.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import cv2
import numpy as np

from ..._keras.layers import Layers

# The U-Net sees each band in square patches of this side.
_PATCH = 4
# In units of the stack's variance. Fainter detail is not amplified.
_MIN_ENERGY = 1e-5


@dataclass(frozen=True)
class SlimUNet:
    """Each level of the U-Net reads one band of a Laplacian pyramid, and weighs that band."""

    filters: tuple[int, ...] = (8, 16, 16, 16)
    learning_rate: ClassVar[float] = 1e-2
    loss: ClassVar[str] = "mean_absolute_error"
    takes_any_planes: ClassVar[bool] = True

    @property
    def multiple(self) -> int:
        """The number that the sides of an input must be divisible by."""
        return _PATCH * 2 ** (len(self.filters) - 1)

    def prepare(self, stacks: np.ndarray) -> list[np.ndarray]:
        """Split standardized stacks (batch, planes, H, W) into bands and their mean base."""
        bands = []
        for _ in self.filters:
            *leading, height, width = stacks.shape
            band = np.empty(stacks.shape, np.float32)
            coarse = np.empty((*leading, height // 2, width // 2), np.float32)
            for plane in np.ndindex(*leading):
                cv2.pyrDown(stacks[plane], coarse[plane])
                cv2.subtract(stacks[plane], cv2.pyrUp(coarse[plane]), band[plane])
            bands.append(band)
            stacks = coarse
        return [*bands, stacks.mean(axis=1)[..., None]]

    def build(self, n_planes: int | None, seed: int) -> Any:
        """Build a Keras model that gives images (batch, H, W, 1)."""
        layers = Layers(seed)
        bands = [layers.input(None, None, None) for _ in self.filters]
        fused = base = layers.input(None, None, 1)

        skips: list[Any] = []
        for band, filters in zip(bands, self.filters, strict=True):
            patches = layers.apply(_relative_patches, band, shape=(None, None, _PATCH**2))
            # A magnitude, because detail counts the same whichever its sign.
            x = layers.conv(patches, _PATCH**2, 1, layers.keras.ops.abs)
            x = layers.conv(x, filters, 1)
            if skips:
                x = layers.concatenate(x, layers.max_pool(skips[-1]))
            skips.append(layers.conv(x, filters))

        x = None
        for band, filters, skip in reversed(list(zip(bands, self.filters, skips, strict=True))):
            if x is not None:
                skip = layers.concatenate(skip, layers.enlarge(layers.conv(x, filters, 1)))
            x = layers.conv(skip, filters)
            weights = layers.apply(
                _softmax_over_planes, layers.head(x, 1), band, shape=(None, None, 1)
            )
            weights = layers.enlarge(weights, _PATCH, "bilinear")
            fused = layers.apply(_add_band, fused, band, weights, shape=(None, None, 1))
        return layers.keras.Model([*bands, base], fused)


def _relative_patches(ops: Any, band: Any) -> Any:
    """Cut patches (batch × planes, h, w, pixels), in units of all planes' detail nearby."""
    _, n_planes, height, width = ops.shape(band)
    rows, columns = height // _PATCH, width // _PATCH
    patches = ops.transpose(ops.reshape(band, (-1, _PATCH, columns, _PATCH)), (0, 2, 1, 3))
    patches = ops.reshape(patches, (-1, n_planes, rows, columns, _PATCH**2))
    energy = ops.mean(ops.mean(ops.square(patches), axis=1), axis=-1, keepdims=True)
    energy = ops.average_pool(energy, 3, 1, "same", "channels_last")
    patches = patches * ops.expand_dims(ops.rsqrt(energy + _MIN_ENERGY), 1)
    return ops.reshape(patches, (-1, rows, columns, _PATCH**2))


def _softmax_over_planes(ops: Any, ratings: Any, band: Any) -> Any:
    """Turn ratings into weights that sum to 1 over the planes of each stack."""
    _, rows, columns, _ = ops.shape(ratings)
    by_stack = ops.reshape(ratings, (-1, ops.shape(band)[1], rows * columns))
    odds = ops.exp(by_stack - ops.stop_gradient(ops.max(by_stack, axis=1, keepdims=True)))
    return ops.reshape(odds / ops.sum(odds, axis=1, keepdims=True), (-1, rows, columns, 1))


def _add_band(ops: Any, coarse: Any, band: Any, weights: Any) -> Any:
    detail = ops.sum(band * ops.reshape(weights, ops.shape(band)), axis=1)
    enlarged = coarse[..., 0]
    for _ in range(2):
        enlarged = _double_rows(ops, ops.transpose(enlarged, (0, 2, 1)))
    return ops.expand_dims(enlarged + detail, -1)


def _double_rows(ops: Any, images: Any) -> Any:
    """Enlarge one axis as ``cv2.pyrUp`` does, borders included, in a form that has a gradient."""
    _, height, width = ops.shape(images)
    above = ops.concatenate([images[:, 1:2], images[:, :-1]], axis=1)
    below = ops.concatenate([images[:, 1:], images[:, -1:]], axis=1)
    # No chain of additions: TensorFlow reorders one only in the graph for the first shape that
    # it meets, and the rounding would then depend on which other stacks came before.
    rows = ops.concatenate([(above + below) / 8 + 0.75 * images, (images + below) / 2], axis=2)
    return ops.reshape(rows, (-1, 2 * height, width))
