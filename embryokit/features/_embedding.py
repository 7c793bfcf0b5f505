"""Features from a trained network."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted

from .._keras.encoders import ENCODERS, PATCH, dinov2, load_published
from .._keras.inference import NetworkMixin
from .._keras.layers import Layers
from .._keras.padding import round_up
from .._keras.views import VIEW_COUNTS, fit_within, views_of
from .._specimen import Specimen, check_not_blank
from .._typing import Cache, Images, Targets
from .._validation import check_option
from ..base import FeatureExtractor

_WIDTHS = {"resnet18": 512, "resnet50": 2048, "dinov2": 768}


class KerasEmbeddingFeatures(NetworkMixin, FeatureExtractor):
    """The deepest features of a trained network, averaged over the image and its rotations.

    Needs the ``deep`` extra. The network sees the whole image, so put ``EmbryoCropper`` before it.
    Nothing is learned from X; ``fit`` copies the weights in, so that a stored model needs no
    download.

    Parameters
    ----------
    encoder : {"resnet18", "resnet50", "dinov2"} or a fitted Keras segmenter, default="resnet18"
        DINOv2-small gives its class token and the mean of its patch tokens. A segmenter gives what
        its encoder has learned, and stays fitted when this stage is cloned.
    weights : "imagenet" or path, default="imagenet"
        For a named encoder: its published weights, or a copy of their ``model.safetensors``.
    size : int, default=224
        The longer side at which the network sees an image.
    rotations : {1, 2, 4, 8}, default=4
        How many quarter turns are averaged. 8 adds their mirror images.
    memory : str, Path or joblib.Memory, optional
        Where to cache the result for each image.
    n_jobs : int, optional
        How many images to read at once. The network itself uses all cores.

    Examples
    --------
    >>> KerasEmbeddingFeatures("dinov2").get_feature_names_out()[[0, -1]].tolist()
    ['dinov2_0', 'dinov2_767']
    """

    def __init__(
        self,
        encoder: Any = "resnet18",
        *,
        weights: Any = "imagenet",
        size: int = 224,
        rotations: int = 4,
        memory: Cache = None,
        n_jobs: int | None = None,
    ) -> None:
        self.encoder = encoder
        self.weights = weights
        self.size = size
        self.rotations = rotations
        self.memory = memory
        self.n_jobs = n_jobs

    def fit(self, X: Images, y: Targets = None) -> Self:
        """Copy the encoder's weights in."""
        super().fit(X, y)
        self._hold(self._source_weights())
        return self

    def _check_params(self) -> None:
        if isinstance(self.encoder, str) or not hasattr(self.encoder, "_as_fitted"):
            check_option(self.encoder, "encoder", _WIDTHS)
        else:
            check_is_fitted(self.encoder, "design_")
        check_option(self.rotations, "rotations", VIEW_COUNTS)
        check_scalar(self.size, "size", Integral, min_val=32, max_val=2048)

    def _design(self) -> tuple[Any, ...]:
        return getattr(self.encoder, "history_", self.encoder), str(self.weights), self.size

    def _is_ready(self) -> bool:
        return True

    def _hold(self, weights: Any) -> None:
        self.weights_, self.design_ = weights, self._design()

    def _stored_weights(self) -> Any:
        # This stage works unfitted too, so its parameters may have changed since fit.
        return self.weights_ if getattr(self, "design_", None) == self._design() else None

    def _source_weights(self) -> dict[str, np.ndarray]:
        if isinstance(self.encoder, str):
            return load_published(self.encoder, self.weights)
        if isinstance(self.encoder.weights_, bytes):
            raise ValueError("encoder runs through ONNX: give the segmenter as it was before.")
        return self.encoder.weights_

    @property
    def _side(self) -> int:
        return round_up(self.size, PATCH if self.encoder == "dinov2" else 32)

    def _network(self) -> Any:
        weights = self._stored_weights() or self._source_weights()
        layers = Layers(fitted=weights)
        image = layers.input(self._side, self._side, 1)
        if self.encoder == "dinov2":
            embedding = dinov2(layers, image, weights)
        elif isinstance(self.encoder, str):
            embedding = layers.average([*ENCODERS[self.encoder](layers, image, 32)][-1])
        else:
            embedding = layers.average(self.encoder._as_fitted()._encode(layers, image)[-1])
        return layers.keras.Model(image, embedding)

    def _measure(self, specimen: Specimen) -> np.ndarray:
        check_not_blank(specimen.image)
        views = views_of(fit_within(specimen.image, self.size), self._side, self.rotations)
        return self._run(views).mean(axis=0).ravel()

    def _feature_names(self) -> list[str]:
        if isinstance(self.encoder, str):
            return [f"{self.encoder}_{index}" for index in range(_WIDTHS[self.encoder])]
        return [f"encoder_{index}" for index in range(self.encoder.encoder_width_)]

    def __sklearn_clone__(self) -> Self:
        cloned = super().__sklearn_clone__()
        cloned.encoder = self.encoder
        return cloned
