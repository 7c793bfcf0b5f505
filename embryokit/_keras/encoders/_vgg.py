"""VGG-16 and VGG-19 (Simonyan and Zisserman 2015), up to their last pooling."""

from collections.abc import Iterator
from typing import Any

from ..layers import Layers


def vgg16(layers: Layers, x: Any, output_stride: int) -> Iterator[Any]:
    return _vgg(layers, x, (2, 2, 3, 3, 3))


def vgg19(layers: Layers, x: Any, output_stride: int) -> Iterator[Any]:
    return _vgg(layers, x, (2, 2, 4, 4, 4))


def _vgg(layers: Layers, x: Any, repeats: tuple[int, ...]) -> Iterator[Any]:
    position = 0  # counts activations and poolings too
    for filters, count in zip((64, 128, 256, 512, 512), repeats, strict=True):
        if position:
            x = layers.max_pool(x)
        for _ in range(count):
            x = layers.conv(x, filters, name=f"features.{position}")
            position += 2
        yield x
        position += 1
