"""The fusion paper's network: planes in as channels, grey levels out."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ..._keras.layers import Layers


@dataclass(frozen=True)
class PaperUNet:
    """The original U-Net, with padded convolutions and dropout in the bottleneck."""

    filters: tuple[int, ...] = (64, 128, 256, 512, 1024)
    learning_rate: ClassVar[float] = 3e-4
    loss: ClassVar[str] = "mean_squared_error"
    takes_any_planes: ClassVar[bool] = False

    @property
    def multiple(self) -> int:
        """The number that the sides of an input must be divisible by."""
        return 2 ** (len(self.filters) - 1)

    def prepare(self, stacks: np.ndarray) -> np.ndarray:
        """Turn standardized stacks (batch, planes, H, W) into the network's input."""
        return np.ascontiguousarray(np.moveaxis(stacks, 1, -1))

    def build(self, n_planes: int | None, seed: int) -> Any:
        """Build a Keras model that gives images (batch, H, W, 1)."""
        layers = Layers(seed)

        def convolve_twice(x: Any, filters: int) -> Any:
            return layers.conv(layers.conv(x, filters), filters)

        x = planes = layers.input(None, None, n_planes)
        skips = []
        for filters in self.filters[:-1]:
            skips.append(convolve_twice(x, filters))
            x = layers.max_pool(skips[-1])
        x = layers.dropout(convolve_twice(x, self.filters[-1]), 0.5)
        for filters in reversed(self.filters[:-1]):
            x = convolve_twice(layers.concatenate(skips.pop(), layers.up_conv(x, filters)), filters)
        return layers.keras.Model(planes, layers.head(x, 1))
