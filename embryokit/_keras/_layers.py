"""Layers that depend on neither Keras's global seed nor its global settings."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ._backend import import_keras

_PRECISION = {"dtype": "float32"}
_IMAGES = {"data_format": "channels_last", **_PRECISION}


class Layers:
    """Applies new layers to symbolic tensors, seeding each one from ``seed``."""

    def __init__(self, seed: int) -> None:
        self.keras = import_keras()
        self._seeds = np.random.default_rng(seed)

    def input(self, *shape: int | None) -> Any:
        return self.keras.Input(shape, **_PRECISION)

    def conv(self, x: Any, filters: int, size: int = 3, activation: Any = "relu") -> Any:
        return self.keras.layers.Conv2D(
            filters, size, padding="same", activation=activation, **self._seeded(), **_IMAGES
        )(x)

    def head(self, x: Any, filters: int) -> Any:
        """A linear 1×1 convolution that starts at zero."""
        return self.keras.layers.Conv2D(filters, 1, kernel_initializer="zeros", **_IMAGES)(x)

    def up_conv(self, x: Any, filters: int) -> Any:
        return self.keras.layers.Conv2DTranspose(
            filters, 2, strides=2, activation="relu", **self._seeded(), **_IMAGES
        )(x)

    def max_pool(self, x: Any) -> Any:
        return self.keras.layers.MaxPooling2D(**_IMAGES)(x)

    def enlarge(self, x: Any, factor: int = 2, interpolation: str = "nearest") -> Any:
        return self.keras.layers.UpSampling2D(factor, interpolation=interpolation, **_IMAGES)(x)

    def concatenate(self, *tensors: Any) -> Any:
        return self.keras.layers.Concatenate(**_PRECISION)(list(tensors))

    def dropout(self, x: Any, rate: float) -> Any:
        return self.keras.layers.Dropout(rate, seed=self._next_seed(), **_PRECISION)(x)

    def apply(self, function: Callable[..., Any], *tensors: Any, shape: tuple[Any, ...]) -> Any:
        """``function(keras.ops, *tensors)``, whose result has ``shape`` after its first axis."""
        ops = self.keras.ops
        layer = self.keras.layers.Lambda(lambda x: function(ops, *x), shape, **_PRECISION)
        return layer(list(tensors))

    def _seeded(self) -> dict[str, Any]:
        return {"kernel_initializer": self.keras.initializers.HeNormal(self._next_seed())}

    def _next_seed(self) -> int:
        return int(self._seeds.integers(2**30))
