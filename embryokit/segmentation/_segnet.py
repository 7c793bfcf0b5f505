"""SegNet."""

from dataclasses import KW_ONLY
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_scalar

from .._keras.layers import Layers
from ._keras_segmenter import KerasSegmenter, estimator


@estimator
class KerasSegNetSegmenter(KerasSegmenter):
    """SegNet (Badrinarayanan et al. 2017): a decoder that unpools to where VGG's maxima were.

    See :class:`KerasSegmenter` for the other parameters.

    Parameters
    ----------
    encoder : {"vgg16", "vgg19"}, default="vgg16"
    filters : int, default=16
        The width within the finest level of the decoder, doubled at each of the next three. The
        published network has 64.
    kernel_size : int or (int, int), default=3
        Of the decoder's convolutions.

    Examples
    --------
    >>> KerasSegNetSegmenter(kernel_size=(3, 7))
    KerasSegNetSegmenter(kernel_size=(3, 7))
    """

    encoder: Any = "vgg16"
    _: KW_ONLY
    frozen_stages: int = 5
    size: int = 128
    filters: int = 16
    kernel_size: Any = 3

    _encoders = ("vgg16", "vgg19")
    _shaping = (*KerasSegmenter._shaping, "kernel_size")
    _budget = 2800

    def _check_params(self) -> None:
        super()._check_params()
        for length in np.broadcast_to(self.kernel_size, 2):
            check_scalar(length, "kernel_size", Integral, min_val=1)

    def _decode(self, layers: Layers, features: list[Any], n_regions: int) -> Any:
        x = layers.max_pool(features[-1])
        for level, before in reversed(list(enumerate(features))):
            if x.shape[-1] != before.shape[-1]:
                x = layers.conv_norm(x, before.shape[-1], 1)
            x = unpool(layers, x, before)
            for _ in range(2):
                x = layers.conv_norm(x, self.filters << min(level, 3), self.kernel_size)
        return layers.conv(x, n_regions, 1, None)


def unpool(layers: Layers, x: Any, before: Any) -> Any:
    """Put each value of ``x`` where its 2×2 window of ``before`` has its first maximum."""

    def is_greatest(values: Any) -> Any:
        greatest = layers.enlarge(layers.max_pool(values))
        return layers.apply(lambda ops, a, b: ops.cast(a >= b, "float32"), values, greatest)

    half = before.shape[1] // 2
    precedence = np.tile(np.array([[4, 3], [2, 1]], np.float32), (half, half))[..., None]
    chosen = is_greatest(layers.apply(lambda _, tied: tied * precedence, is_greatest(before)))
    return layers.apply(lambda _, values, where: values * where, layers.enlarge(x), chosen)
