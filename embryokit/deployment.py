"""Deep stages that run without TensorFlow."""

import copy
import io
import pickle
from typing import Any, TypeVar

import numpy as np

from ._keras._inference import NetworkMixin
from ._keras._onnx import export, quantized
from ._specimen import Specimen
from .base import as_samples
from .base._segmenter import segment_with_truth
from .segmentation import KerasSegmenter

__all__ = ["to_onnx"]

Model = TypeVar("Model")

_MOST_IMAGES = 16
_LEAST_AGREEMENT = 0.995


def to_onnx(model: Model, X: Any = None) -> Model:
    """A copy of a fitted stage or Pipeline in which every network runs through ONNX Runtime.

    The copy is used and stored as before, and needs only the ``onnx`` extra. Converting needs the
    ``deep`` extra, with TensorFlow as the backend. Fitting the copy again gives a Keras stage.

    Parameters
    ----------
    model : estimator
    X : images, optional
        A few like those that the model will meet. With them a segmenter is computed in 8 bits,
        which is faster and smaller, if that leaves 99.5% of their pixels unchanged. They are not
        stored.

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
                graph = _fastest_faithful(graph, stage, _segmented(model, X))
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


def _segmented(model: Any, X: Any) -> list[Specimen]:
    """Some of X, as they leave the model's segmenter."""
    samples = as_samples(X)
    if len(samples) < 2:
        raise ValueError("X needs at least two images: to set the ranges, and to check them.")
    some = samples[:: -(-len(samples) // _MOST_IMAGES)]
    return segment_with_truth(getattr(model, "best_estimator_", model), some)


def _fastest_faithful(graph: bytes, segmenter: KerasSegmenter, specimens: list[Specimen]) -> bytes:
    setting, checking = specimens[::2], specimens[1::2]
    exact, trial = segmenter.predict(checking), copy.copy(segmenter).set_params(memory=None)
    for candidate in quantized(graph, [x for s in setting for x in segmenter._network_inputs(s)]):
        trial._hold(candidate)
        shares = map(np.mean, map(np.equal, exact, trial.predict(checking)))
        if np.mean(list(shares)) >= _LEAST_AGREEMENT:
            return candidate
    return graph
