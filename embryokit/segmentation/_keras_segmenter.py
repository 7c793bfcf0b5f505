"""The base of the trainable segmenters."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import reduce
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import cv2
import numpy as np
from sklearn.utils import Tags, check_scalar

from .._keras.augmentation import AUGMENTERS
from .._keras.backend import import_keras
from .._keras.encoders import ENCODERS, load_published
from .._keras.inference import NetworkMixin, Run
from .._keras.layers import Layers
from .._keras.losses import LOSSES
from .._keras.padding import round_up
from .._keras.views import (
    VIEW_COUNTS,
    centred,
    fit_within,
    turned_back,
    views_of,
    window_around,
)
from .._specimen import RegionMap, Specimen, check_not_blank
from .._typing import Cache, Images, Seed, Targets
from .._validation import check_option
from ..base import Segmenter
from ._training.fitting import fit_network
from ._training.neighbours import cut_neighbours

_POSITIVE_IF_GIVEN = {
    "epochs": Integral,
    "patience": Integral,
    "learning_rate": Real,
    "rate_drop": Real,
    "normalization": Real,
}

# Makes the constructor, with the parameters of the base class after each architecture's own.
estimator = dataclass(eq=False, repr=False)


@estimator
class KerasSegmenter(NetworkMixin, Segmenter):
    """A segmentation network. A subclass lists its ``_encoders`` and implements ``_decode``.

    Needs the ``deep`` extra. Each image is scaled to ``size`` and standardized, and its mask is
    given at its own size again.

    Parameters
    ----------
    encoder : str
    weights : "imagenet", "random" or path, default="imagenet"
        What the encoder starts from. ImageNet weights are fetched once from huggingface.co; a
        path is a copy of such a ``model.safetensors``. Missing weights are an error.
    frozen_stages : int
        How many of the encoder's five stages keep those weights, which saves time. After a
        random start, all are trained.
    size : int
        The longer side at which the network sees an image.
    close_up : bool, default=True
        Whether the network takes a second look at a square around what it found in the whole
        frame, so that an embryo gets the same detail however much room is around it.
    filters : int
        The width of the decoder.
    regions : sequence of str, optional
        The regions to learn, starting with ``"background"``; others are merged as
        :func:`~embryokit.regions.merge_regions` does. Also names the values of plain masks.
    loss : {"combined", "cross_entropy", "dice"}, default="combined"
        ``"combined"`` is the sum of the other two.
    class_weight : "paper" or dict, optional
        Weights of the cross-entropy, by region name. ``"paper"`` is ln(K / (f × f_max)), with f
        in percent of the labelled pixels.
    normalization : float, default=45000
        That K.
    optimizer : {"adam", "sgd"}, default="adam"
    learning_rate : float, optional
        By default 0.01, or 0.0003 where VGG is trained, since it has no normalisation.
    rate_drop : float, optional
        Multiply the rate by this every five epochs. By default it warms up, then falls as a cosine.
    momentum : float, default=0.9
    l2 : float, default=0
    epochs : int, optional
        By default as many as keep training within about twelve minutes on two cores, with the
        default network, and at most 100.
    batch_size : int
    augmentation : {"default", "oocyte-segmentation", "oocyte-potential", None}
    validation_fraction : float, default=0
        The share of the images, or of the ``groups`` given to ``fit``, that is held out and scored
        after each epoch.
    patience : int, optional
        Stop after this many epochs without a lower validation loss, and keep the best weights.
    warm_start : bool, default=False
        Whether ``fit`` goes on from the fitted weights.
    checkpoint : path, optional
        A folder in which each epoch is saved until training ends. Fitting again with the same
        data and parameters resumes, and gives the same model.
    views : {1, 2, 4, 8}, default=4
        Average the prediction over this many turns and mirror images. It can change after ``fit``.
    random_state : int or RandomState, optional
    verbose : bool, default=False
        Whether to show a progress bar while training.
    memory : str or joblib.Memory, optional
        Where to cache the result of each image.
    n_jobs : int, optional
        How many images to read and scale at once, after ``fit``. The network itself uses all cores.

    Attributes
    ----------
    regions_ : tuple of str
    weights_ : dict of ndarray
    history_ : list of dict
        Each epoch's ``loss``, and its ``validation_loss`` and ``validation_iou`` if there are any.
    drops_neighbours_ : bool
        Whether the masks left out other embryos that reach into the frame, so that predictions do.
    encoder_width_ : int
        How many features ``KerasEmbeddingFeatures`` gets from the encoder.
    design_ : dict
        The parameters that shaped the network.
    """

    encoder: Any = "resnet18"
    _: KW_ONLY
    weights: Any = "imagenet"
    frozen_stages: int = 2
    size: int = 224
    close_up: bool = True
    filters: int = 32
    regions: Sequence[str] | None = None
    loss: str = "combined"
    class_weight: Any = None
    normalization: float = 45000
    optimizer: str = "adam"
    learning_rate: float | None = None
    rate_drop: float | None = None
    momentum: float = 0.9
    l2: float = 0.0
    epochs: int | None = None
    batch_size: int = 4
    augmentation: str | None = "default"
    validation_fraction: float = 0.0
    patience: int | None = None
    warm_start: bool = False
    checkpoint: Any = None
    views: int = 4
    random_state: Seed = None
    verbose: bool = False
    memory: Cache = None
    n_jobs: int | None = None

    regions_: tuple[str, ...] = field(init=False)
    design_: dict[str, Any] = field(init=False)
    drops_neighbours_: bool = field(init=False)

    _encoders: ClassVar[tuple[str | None, ...]]
    _shaping: ClassVar[tuple[str, ...]] = ("encoder", "size", "close_up", "filters")
    #: How many images training is shown in all, if ``epochs`` is not given.
    _budget: ClassVar[int]

    def _encode(self, layers: Layers, image: Any) -> list[Any]:
        return [*ENCODERS[self.encoder](layers, image, 32)]

    def _decode(self, layers: Layers, features: list[Any], n_regions: int) -> Any:
        """Return logits at the image's size or a whole fraction of it."""
        raise NotImplementedError

    def fit(self, X: Images, y: Targets = None, groups: Any = None) -> Self:
        """Train on the images that have a mask.

        Parameters
        ----------
        X : images in any form that :func:`~embryokit.base.as_specimens` takes
        y : masks, RegionMaps or mask files, optional
            Any other y, such as grades, is ignored, and the specimens' ``annotation`` is used.
        groups : array-like of shape (n_samples,), optional
            Such as patients. None of them is split by ``validation_fraction``.
        """
        self._check_params()
        import_keras()
        design = {name: getattr(self, name) for name in self._shaping}
        is_warm = self.warm_start and hasattr(self, "design_")
        if is_warm and design != self.design_:
            raise ValueError(f"warm_start needs the fitted network, which has {self.design_}.")
        if is_warm and isinstance(self.weights_, bytes):
            raise ValueError("warm_start needs the segmenter as it was before to_onnx.")
        self.__dict__.update(fit_network(self, X, y, groups, is_warm), design_=design)
        return self

    def _check_params(self) -> None:
        check_option(self.encoder, "encoder", self._encoders)
        check_option(self.loss, "loss", LOSSES)
        check_option(self.optimizer, "optimizer", ("adam", "sgd"))
        check_option(self.augmentation, "augmentation", AUGMENTERS)
        check_option(self.views, "views", VIEW_COUNTS)
        if not isinstance(self.class_weight, Mapping):
            check_option(self.class_weight, "class_weight", (None, "paper"))
        if self.weights is None:
            raise ValueError('weights must be "imagenet", "random" or a file; got None.')
        if self.regions is not None:
            RegionMap(np.zeros((1, 1), int), self.regions)
        check_scalar(self.frozen_stages, "frozen_stages", Integral, min_val=0, max_val=5)
        check_scalar(self.size, "size", Integral, min_val=32, max_val=2048)
        for name in ("filters", "batch_size"):
            check_scalar(getattr(self, name), name, Integral, min_val=1)
        for name, kind in _POSITIVE_IF_GIVEN.items():
            if (value := getattr(self, name)) is not None:
                check_scalar(value, name, kind, min_val=0, include_boundaries="neither")
        for name in ("momentum", "l2", "validation_fraction"):
            value = getattr(self, name)
            check_scalar(value, name, Real, min_val=0, max_val=1, include_boundaries="left")
        if self.patience and not self.validation_fraction:
            raise ValueError("patience needs a validation_fraction above 0.")

    @property
    def _side(self) -> int:
        return round_up(self.size, 32)

    @property
    def _n_frozen(self) -> int:
        return 0 if self.weights == "random" or self.encoder is None else self.frozen_stages

    @property
    def _rate(self) -> float:
        trains_vgg = str(self.encoder).startswith("vgg") and self._n_frozen < 5
        return self.learning_rate or (3e-4 if trains_vgg else 1e-2)

    def _build(self, layers: Layers, n_regions: int, start: Any = "random") -> Any:
        image = layers.input(self._side, self._side, 1)
        features = self._encode(layers, image)
        if start != "random" and self.encoder is not None:
            layers.set_weights(load_published(self.encoder, start))
        if self._n_frozen:
            layers.keras.Model(image, features[: self._n_frozen][-1]).trainable = False
        logits = self._decode(layers, features, n_regions)
        logits = layers.enlarge(logits, self._side // logits.shape[1], "bilinear")
        network = layers.keras.Model(image, logits)
        network.encoder_width = features[-1].shape[-1]
        return network

    def _as_fitted(self) -> Self:
        """Return an estimator of the fitted design, whatever ``set_params`` has changed since."""
        return type(self)(**self.design_)

    def _network(self) -> Any:
        return self._as_fitted()._build(Layers(fitted=self.weights_), len(self.regions_))

    def _segment(self, specimen: Specimen) -> RegionMap:
        return RegionMap(self._find_mask(specimen.image, self._run), self.regions_)

    def _find_mask(self, image: np.ndarray, run: Run) -> np.ndarray:
        check_not_blank(image)
        looks = self._logits_by_view(image, run)
        first, window = next(looks), None
        if self.design_["close_up"]:
            window = window_around(self._mask_of(first, image) > 0, self.design_["size"])
        if window is None:
            return self._mask_of(reduce(np.add, looks, first), image)
        logits = reduce(np.add, self._logits_by_view(image[window], run))
        part = self._mask_of(logits, image[window])
        mask = np.zeros(image.shape, part.dtype)
        mask[window] = part
        return mask

    def _logits_by_view(self, image: np.ndarray, run: Run) -> Iterator[np.ndarray]:
        """Yield each view's logits in turn. A batch is no faster, and would be traced anew."""
        small, side = fit_within(image, self.design_["size"]), round_up(self.design_["size"], 32)
        outputs = (run(view[None])[0] for view in views_of(small, side, self.views))
        return (logits[centred(small.shape, side)] for logits in turned_back(outputs))

    def _mask_of(self, logits: np.ndarray, image: np.ndarray) -> np.ndarray:
        mask = _argmax_mask(logits, image.shape)
        if self.drops_neighbours_ and (neighbours := cut_neighbours(mask > 0)) is not None:
            mask[neighbours] = 0
        return mask

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = True
        return tags


def _argmax_mask(logits: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Enlarge the logits rather than the mask, whose outlines would be steps."""
    kind = np.min_scalar_type(logits.shape[-1])
    values = np.flatnonzero(np.bincount(logits.argmax(axis=-1).ravel())).astype(kind)
    planes = (cv2.resize(np.ascontiguousarray(logits[..., v]), shape[::-1]) for v in values)
    mask, best = np.full(shape, values[0]), next(planes)
    for value, plane in zip(values[1:], planes, strict=True):
        # The values rise, so the latest winner is the greatest.
        np.maximum(mask, (plane > best) * value, out=mask)
        np.maximum(best, plane, out=best)
    return mask
