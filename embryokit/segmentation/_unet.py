"""U-Net."""

from dataclasses import KW_ONLY
from itertools import islice
from typing import Any

from .._keras.encoders import ENCODERS
from .._keras.layers import Layers
from .._validation import check_option
from ._keras_segmenter import KerasSegmenter, estimator


@estimator
class KerasUNetSegmenter(KerasSegmenter):
    """U-Net (Ronneberger et al. 2015): a decoder that takes in features of every scale.

    See :class:`KerasSegmenter` for the other parameters.

    Parameters
    ----------
    encoder : {"resnet18", "resnet50", "mobilenetv2", None}, default="resnet18"
        None is the plain U-Net, which has no published weights and starts at random.
    depth : {2, 3, 4, 5}, default=4
        How many of the encoder's five stages are used. The last holds most of its weights, and
        takes a third of the training time or more.
    filters : int, default=24
        Those of the finest level. Each coarser one has twice as many.

    Examples
    --------
    >>> from embryokit.datasets import make_blastocysts
    >>> specimens, _ = make_blastocysts(8, random_state=0)
    >>> KerasUNetSegmenter(epochs=1).fit(specimens).regions_  # doctest: +SKIP
    ('background', 'zona', 'te', 'cavity', 'icm')
    """

    _: KW_ONLY
    depth: int = 4
    filters: int = 24

    _encoders = ("resnet18", "resnet50", "mobilenetv2", None)
    _shaping = (*KerasSegmenter._shaping, "depth")
    _budget = 5500

    def _check_params(self) -> None:
        super()._check_params()
        check_option(self.depth, "depth", range(2, 6))

    def _encode(self, layers: Layers, image: Any) -> list[Any]:
        if self.encoder is not None:
            return [*islice(ENCODERS[self.encoder](layers, image, 32), self.depth)]
        features = [self._convolve_twice(layers, image, 0)]
        for level in range(1, self.depth):
            features.append(self._convolve_twice(layers, layers.max_pool(features[-1]), level))
        return features

    def _decode(self, layers: Layers, features: list[Any], n_regions: int) -> Any:
        *skips, x = features
        for level, skip in reversed(list(enumerate(skips))):
            width = self.filters << level
            # Narrowing both first leaves the 3×3 convolutions a fraction of the work.
            x = layers.enlarge(layers.conv_norm(x, width, 1))
            if skip.shape[-1] > width:
                skip = layers.conv_norm(skip, width, 1)
            x = self._convolve_twice(layers, layers.concatenate(x, skip), level)
        return layers.conv(x, n_regions, 1, None)

    def _convolve_twice(self, layers: Layers, x: Any, level: int) -> Any:
        return layers.conv_norm(layers.conv_norm(x, self.filters << level), self.filters << level)
