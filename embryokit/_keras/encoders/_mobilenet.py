"""MobileNetV2 (Sandler et al. 2018)."""

from collections.abc import Iterator
from typing import Any

from ..layers import Layers
from ._strides import Strides

# Filters, blocks and stride.
_STAGES = ((16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1))


def mobilenetv2(layers: Layers, x: Any, output_stride: int) -> Iterator[Any]:
    x = layers.conv_norm(x, 32, 3, "relu6", stride=2, names=("conv_stem", "bn1"))
    strides = Strides(output_stride, reached=2)
    for stage, (filters, count, stride) in enumerate(_STAGES):
        if stride == 2:
            yield x
        for index in range(count):
            name, shortcut = f"blocks.{stage}.{index}", x
            convolutions = ("conv_pw", "conv_dw", "conv_pwl") if stage else ("conv_dw", "conv_pw")
            names = [(f"{name}.{c}", f"{name}.bn{n}") for n, c in enumerate(convolutions, start=1)]
            if stage:
                x = layers.conv_norm(x, 6 * x.shape[-1], 1, "relu6", names=names[0])
            dilation, step = strides.dilation, strides.take(1 if index else stride)
            x = layers.conv_norm(
                x, None, 3, "relu6", stride=step, dilation=dilation, names=names[-2]
            )
            x = layers.conv_norm(x, filters, 1, None, names=names[-1])
            if index:
                x = layers.add(x, shortcut)
    yield layers.conv_norm(x, 1280, 1, "relu6", names=("conv_head", "bn2"))
