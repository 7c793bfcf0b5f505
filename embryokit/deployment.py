"""Deep stages that run without TensorFlow."""

import copy
import io
import pickle
from typing import Any, TypeVar

import numpy as np

from ._keras._inference import NetworkMixin
from ._keras._onnx import export, open_graph, quantize
from .base import as_samples
from .base._segmenter import segment_with_truth
from .segmentation import KerasSegmenter

__all__ = ["to_onnx"]

Model = TypeVar("Model")

_MOST_IMAGES = 16
_LEAST_AGREEMENT = 0.996
_SHARES = (1.0, 0.7, 0.45, 0.2)


def to_onnx(model: Model, X: Any = None) -> Model:
    """A copy of a fitted stage or Pipeline in which every network runs through ONNX Runtime.

    The copy is used and stored as before, and needs only the ``onnx`` extra. Converting needs the
    ``deep`` extra, with TensorFlow as the backend. Fitting the copy again gives a Keras stage.

    Parameters
    ----------
    model : estimator
    X : images, optional
        A few like those that the model will meet. With them, as much of a segmenter is computed in
        8 bits as leaves 99.6% of their pixels unchanged, which is faster and smaller. They are
        not stored.

    Examples
    --------
    >>> from embryokit.pipelines import load_model
    >>> type(to_onnx(load_model("unet-fuser")).weights_)  # doctest: +SKIP
    <class 'bytes'>
    """
    replacements = {}
    for stage in _networks_in(model):
        twin = replacements[id(stage)] = copy.copy(stage)
        weights = stage._stored_weights()
        if weights is None or (weights and not isinstance(weights, bytes)):
            graph = export(stage._network())
            if X is not None and isinstance(stage, KerasSegmenter):
                graph = _smallest_faithful(graph, _inputs_of(stage, model, X))
            twin._hold(graph)
    return copy.deepcopy(model, replacements)


def _networks_in(model: Any) -> list[Any]:
    """Those that a stored copy of the model would hold, however they are wrapped."""
    found = {}

    class Finder(pickle.Pickler):
        def persistent_id(self, value: Any) -> Any:
            if isinstance(value, NetworkMixin):
                found[id(value)] = value
                return id(value)
            return None

    Finder(io.BytesIO()).dump(model)
    # A search keeps its unfitted estimator beside the fitted one.
    fitted = [stage for stage in found.values() if stage._is_ready()]
    if not fitted:
        raise ValueError(f"{model!r} holds no fitted Keras stage, so there is nothing to convert.")
    return fitted


def _inputs_of(segmenter: KerasSegmenter, model: Any, X: Any) -> list[np.ndarray]:
    """What the network is given when the model runs on some of X."""
    samples = as_samples(X)
    if len(samples) < 2:
        raise ValueError("X needs at least two images: to set the ranges, and to check them.")
    some = samples[:: -(-len(samples) // _MOST_IMAGES)]
    return [
        batch
        for specimen in segment_with_truth(getattr(model, "best_estimator_", model), some)
        for batch in segmenter._network_inputs(specimen)
    ]


def _smallest_faithful(graph: bytes, batches: list[np.ndarray]) -> bytes:
    setting, checking = batches[: len(batches) // 2], batches[len(batches) // 2 :]

    def masks(graph: bytes) -> np.ndarray:
        return np.array([logits.argmax(axis=-1) for logits in map(open_graph(graph), checking)])

    exact = masks(graph)
    candidates = (quantize(graph, setting, share) for share in _SHARES)
    return next((c for c in candidates if np.mean(masks(c) == exact) >= _LEAST_AGREEMENT), graph)
