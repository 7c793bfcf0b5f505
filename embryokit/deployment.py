"""Deep stages that run without TensorFlow."""

import copy
from typing import Any, TypeVar

import numpy as np

from ._keras.inference import NetworkMixin, Run
from ._keras.onnx import export, open_graph, quantized
from ._pixels import single_plane
from ._specimen import Specimen
from ._steps import estimators_in, steps_of
from ._typing import Images
from .base import Segmenter, as_samples, as_specimens, map_specimens
from .segmentation import KerasSegmenter

__all__ = ["to_onnx"]

Model = TypeVar("Model")

_MAX_IMAGES = 16
_MIN_AGREEMENT = 0.995


def to_onnx(model: Model, X: Images = None) -> Model:
    """Copy a fitted stage or Pipeline so that every network in it runs through ONNX Runtime.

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
    # A search keeps its unfitted estimator beside the fitted one.
    stages = [e for e in estimators_in(model) if isinstance(e, NetworkMixin) and e._is_ready()]
    if not stages:
        raise ValueError(f"{model!r} holds no fitted Keras stage, so there is nothing to convert.")
    replacements = {}
    for stage in stages:
        twin = replacements[id(stage)] = copy.copy(stage)
        weights = stage._stored_weights()
        if weights is None or (weights and not isinstance(weights, bytes)):
            graph = export(stage._network())
            if X is not None and isinstance(stage, KerasSegmenter):
                graph = _quantize_if_accurate(graph, stage, _segmenter_inputs(model, X))
            twin._hold(graph)
    return copy.deepcopy(model, replacements)


def _segmenter_inputs(model: Any, X: Images) -> list[Specimen]:
    """Return some of X, as they reach the model's first segmenter."""
    samples = as_samples(X)
    if len(samples) < 2:
        raise ValueError("X needs at least two images: to set the ranges, and to check them.")
    some = samples[:: -(-len(samples) // _MAX_IMAGES)]
    for stage in steps_of(model):
        if isinstance(stage, Segmenter):
            return as_specimens(some)
        if not hasattr(stage, "transform"):
            break
        some = stage.transform(some)
    raise TypeError(f"With X, the segmenter must be a step of the Pipeline; got {model!r}.")


def _quantize_if_accurate(
    graph: bytes, segmenter: KerasSegmenter, specimens: list[Specimen]
) -> bytes:
    """Return the graph in 8 bits if, set on half of the specimens, it keeps the others' masks."""
    exact, shown = open_graph(graph), []

    def recording(view: np.ndarray) -> np.ndarray:
        shown.append(view)
        return exact(view)

    def masks(segmenter: KerasSegmenter, some: list[Specimen], run: Run) -> list[np.ndarray]:
        return map_specimens(lambda s: segmenter._find_mask(single_plane(s.image), run), some, 1)

    masks(copy.copy(segmenter).set_params(views=1), specimens[::2], recording)
    rounded = quantized(graph, shown)
    before, after = (masks(segmenter, specimens[1::2], run) for run in (exact, open_graph(rounded)))
    agreement = np.mean([np.mean(a == b) for a, b in zip(before, after, strict=True)])
    return rounded if agreement >= _MIN_AGREEMENT else graph
