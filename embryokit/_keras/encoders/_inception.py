"""Inception-ResNet-v2 (Szegedy et al. 2017), padded so that each stage halves exactly."""

from collections.abc import Iterator, Sequence
from typing import Any

from ..layers import Layers, Size
from ._strides import Strides

# Each branch is a chain of convolutions, given by their filters and size.
Branch = Sequence[tuple[int, Size]]

_MIXED_5 = [[(96, 1)], [(48, 1), (64, 5)], [(64, 1), (96, 3), (96, 3)]]
_BLOCK_35 = [[(32, 1)], [(32, 1), (32, 3)], [(32, 1), (48, 3), (64, 3)]]
_MIXED_6 = [[(384, 3)], [(256, 1), (256, 3), (384, 3)]]
_BLOCK_17: list[Branch] = [[(192, 1)], [(128, 1), (160, (1, 7)), (192, (7, 1))]]
_MIXED_7 = [[(256, 1), (384, 3)], [(256, 1), (288, 3)], [(256, 1), (288, 3), (320, 3)]]
_BLOCK_8: list[Branch] = [[(192, 1)], [(192, 1), (224, (1, 3)), (256, (3, 1))]]


def inception_resnet_v2(layers: Layers, x: Any, output_stride: int) -> Iterator[Any]:
    strides = Strides(output_stride, reached=8)

    def conv(x: Any, filters: int, size: Size, name: str, stride: int = 1) -> Any:
        names, dilation = (f"{name}.conv", f"{name}.bn"), strides.dilation
        return layers.conv_norm(
            x, filters, size, stride=stride, dilation=dilation, names=names, epsilon=1e-3
        )

    def branch_out(x: Any, branches: Sequence[Branch], name: str, stride: int = 1) -> list[Any]:
        ends = []
        for number, branch in enumerate(branches):
            end = x
            for index, (filters, size) in enumerate(branch):
                path = f"{name}.branch{number}" + (f".{index}" if len(branch) > 1 else "")
                end = conv(end, filters, size, path, stride if index == len(branch) - 1 else 1)
            ends.append(end)
        return ends

    def residual(x: Any, branches: Sequence[Branch], name: str, scale: float) -> Any:
        mixed = layers.concatenate(*branch_out(x, branches, name))
        change = layers.conv(mixed, x.shape[-1], 1, None, name=f"{name}.conv2d")
        return layers.apply(lambda _, x, change: x + scale * change, x, change)

    def repeat(x: Any, branches: Sequence[Branch], name: str, count: int, scale: float) -> Any:
        for index in range(count):
            x = layers.activate(residual(x, branches, f"{name}.{index}", scale))
        return x

    def reduce(x: Any, branches: Sequence[Branch], name: str) -> Any:
        stride = 2 if strides.reached < strides.limit else 1
        ends = branch_out(x, branches, name, stride)
        return layers.concatenate(*ends, layers.max_pool(x, 3, strides.take(2)))

    x = conv(conv(x, 32, 3, "conv2d_1a", 2), 32, 3, "conv2d_2a")
    yield (x := conv(x, 64, 3, "conv2d_2b"))
    yield (x := conv(conv(layers.max_pool(x, 3), 80, 1, "conv2d_3b"), 192, 3, "conv2d_4a"))
    x = layers.max_pool(x, 3)
    pooled = conv(layers.smooth(x), 64, 1, "mixed_5b.branch3.1")
    x = layers.concatenate(*branch_out(x, _MIXED_5, "mixed_5b"), pooled)
    yield (x := repeat(x, _BLOCK_35, "repeat", 10, 0.17))
    yield (x := repeat(reduce(x, _MIXED_6, "mixed_6a"), _BLOCK_17, "repeat_1", 20, 0.1))
    x = repeat(reduce(x, _MIXED_7, "mixed_7a"), _BLOCK_8, "repeat_2", 9, 0.2)
    yield conv(residual(x, _BLOCK_8, "block8", 1.0), 1536, 1, "conv2d_7b")
