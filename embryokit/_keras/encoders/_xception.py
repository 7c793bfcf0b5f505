"""Xception (Chollet 2017), padded throughout so that each stage halves exactly."""

from collections.abc import Iterator
from typing import Any

from ..layers import Layers
from ._strides import Strides

_BLOCKS = ((128, 128), (256, 256), (728, 728), *[(728, 728, 728)] * 8, (728, 1024))


def xception(layers: Layers, x: Any, output_stride: int) -> Iterator[Any]:
    strides = Strides(output_stride, reached=2)

    def separable(x: Any, filters: int, name: str, norm: str, activation: Any = None) -> Any:
        x = layers.conv(
            x, None, 3, None, dilation=strides.dilation, bias=False, name=f"{name}.conv1"
        )
        return layers.conv_norm(x, filters, 1, activation, names=(f"{name}.pointwise", norm))

    x = layers.conv_norm(x, 32, stride=2, names=("conv1", "bn1"))
    x = layers.conv_norm(x, 64, names=("conv2", "bn2"))
    for number, widths in enumerate(_BLOCKS, start=1):
        name, shortcut = f"block{number}", x
        if ends_stage := widths[-1] != x.shape[-1]:
            yield x
        for index, filters in enumerate(widths):
            # The first block has no activation at its start, which shifts its numbering.
            at = 3 * index + (number > 1)
            x = layers.activate(x) if at else x
            x = separable(x, filters, f"{name}.rep.{at}", f"{name}.rep.{at + 1}")
        if ends_stage:
            stride, names = strides.take(2), (f"{name}.skip", f"{name}.skipbn")
            x = layers.max_pool(x, 3, stride, signed=True)
            shortcut = layers.conv_norm(shortcut, widths[-1], 1, None, stride=stride, names=names)
        x = layers.add(x, shortcut)
    x = separable(x, 1536, "conv3", "bn3", "relu")
    yield separable(x, 2048, "conv4", "bn4", "relu")
