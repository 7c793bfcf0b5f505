"""Running a network whose only stored forms are NumPy weights and an ONNX graph."""

from collections.abc import Callable
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from .backend import keras_lock
from .onnx import open_graph

Run = Callable[[Any], np.ndarray]


class _Runner(NamedTuple):
    weights: Any
    design: Any
    run: Run


# Held outside the estimators, so that no network enters a pickle, a copy or a cache key.
_RUNNERS: WeakKeyDictionary[Any, _Runner] = WeakKeyDictionary()


class NetworkMixin:
    """An estimator that rebuilds its network from ``weights_`` on first use.

    After ``to_onnx``, ``weights_`` is the graph, as bytes.
    """

    weights_: Any

    def _network(self) -> Any:
        """Build a Keras model with the fitted weights."""
        raise NotImplementedError

    def _stored_weights(self) -> Any:
        return self.weights_

    def _is_ready(self) -> bool:
        return hasattr(self, "weights_")

    def _hold(self, weights: Any) -> None:
        self.weights_ = weights

    def _design(self) -> Any:
        """Return whatever shapes the network besides the fitted state."""

    def _run(self, inputs: Any) -> np.ndarray:
        weights, design = self._stored_weights(), self._design()
        with keras_lock():
            runner = _RUNNERS.get(self)
            if runner is None or runner.weights is not weights or runner.design != design:
                is_graph = isinstance(weights, bytes)
                run = open_graph(weights) if is_graph else self._network().predict_on_batch
                runner = _RUNNERS[self] = _Runner(weights, design, run)
            return runner.run(inputs)
