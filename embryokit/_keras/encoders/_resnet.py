"""ResNet-18 and ResNet-50 (He et al. 2016)."""

from collections.abc import Iterator
from typing import Any

from ..layers import Layers
from ._strides import Strides


def resnet18(layers: Layers, x: Any, output_stride: int) -> Iterator[Any]:
    return _resnet(layers, x, output_stride, (2, 2, 2, 2), ((1, 3), (1, 3)))


def resnet50(layers: Layers, x: Any, output_stride: int) -> Iterator[Any]:
    return _resnet(layers, x, output_stride, (3, 4, 6, 3), ((1, 1), (1, 3), (4, 1)))


def _resnet(
    layers: Layers,
    x: Any,
    output_stride: int,
    repeats: tuple[int, ...],
    block: tuple[tuple[int, int], ...],
) -> Iterator[Any]:
    """Yield each stage's features. ``block`` holds each convolution's widening and size."""
    yield (x := layers.conv_norm(x, 64, 7, stride=2, names=("conv1", "bn1")))
    x = layers.max_pool(x, 3)
    strides = Strides(output_stride, reached=4)
    strided = [size for _, size in block].index(3) + 1
    for stage, count in enumerate(repeats):
        for index in range(count):
            name, shortcut = f"layer{stage + 1}.{index}", x
            halves = 2 if stage and not index else 1
            for number, (widening, size) in enumerate(block, start=1):
                dilation = strides.dilation
                x = layers.conv_norm(
                    x,
                    widening * 64 << stage,
                    size,
                    "relu" if number < len(block) else None,
                    stride=strides.take(halves) if number == strided else 1,
                    dilation=dilation,
                    names=(f"{name}.conv{number}", f"{name}.bn{number}"),
                )
            if shortcut.shape != x.shape:
                names = f"{name}.downsample.0", f"{name}.downsample.1"
                stride = shortcut.shape[1] // x.shape[1]
                shortcut = layers.conv_norm(
                    shortcut, x.shape[-1], 1, None, stride=stride, names=names
                )
            x = layers.activate(layers.add(x, shortcut))
        yield x
